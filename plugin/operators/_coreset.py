"""The operators that spend a budget, and that check what one buys."""

from __future__ import annotations

from typing import Any

import fiftyone as fo
from fiftyone.operators import types

from sc_estimators import CoresetSelector

from .._coreset import check_budget, select_coreset
from ..runs import AnalysisResults
from ._forms import arguments, ask_for_run, flag
from ._measure import Measure


def read_budget(text: Any) -> float:
    """A share from "10%", or a count from "5,000". A number stays as it is."""
    if not isinstance(text, str):
        return text
    try:
        number = text.strip()
        budget = float(number[:-1]) / 100 if number.endswith("%") else int(number.replace(",", ""))
        CoresetSelector(budget).check_params()
    except ValueError:
        raise ValueError("Give a number of samples, as in 500, or a share, as in 10%.") from None
    return budget


class SelectCoreset(Measure):
    """Calls `select_coreset`."""

    naming = (
        "select_coreset",
        "Select samples for a budget",
        "Rank the samples, so that the first ones train a better model than random ones",
        "filter_alt",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs, needs_labels=False)
        budget = inputs.str(
            "budget",
            default=f"{CoresetSelector().budget:.0%}",
            label="Budget",
            description="How many samples you can afford, as in 500 or 10%",
        )
        flag(budget, ctx.params.get("budget"), read_budget)

    def measure(self, ctx: Any) -> AnalysisResults:
        given = arguments(ctx, "budget")
        if "budget" in given:
            given["budget"] = read_budget(given["budget"])
        return select_coreset(**given)

    def view(self, results: AnalysisResults) -> fo.DatasetView:
        return results.coreset_view()


class CheckBudget(Measure):
    """Calls `check_budget`."""

    naming = (
        "check_budget",
        "Check accuracy against budget",
        "Train on selected samples and on random ones, and compare held-out accuracy",
        "stacked_line_chart",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs)

    def measure(self, ctx: Any) -> AnalysisResults:
        return check_budget(**arguments(ctx))
