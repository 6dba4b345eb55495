"""The operator that brings a run up to date."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._updating import update_run
from ..runs import AnalysisResults
from ._forms import ask_which_run, lacks_vectors
from ._measure import Measure


class UpdateRun(Measure):
    """Calls `update_run`."""

    naming = (
        "update_run",
        "Update a sample complexity run",
        "Take in samples that were added, deleted or relabelled, and keep the clusters' numbers",
        "update",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        hint = "Its ε stays. If its samples have changed, measures such as capacity are dropped"
        ask_which_run(ctx, inputs, hint, lacks_vectors)

    def measure(self, ctx: Any) -> AnalysisResults:
        return update_run(ctx.dataset, ctx.params.get("run"))
