"""The one-click operator."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from sc_estimators import EpsilonClusterer
from sc_estimators._validation import check_radius

from .._analysis import analyze
from .._keys import choose_key
from ..runs import AnalysisResults
from ._forms import arguments, ask_for_sources, flag, uses_labels
from ._measure import Measure


class Analyze(Measure):
    """Calls `analyze` on the dataset, the view or the selection."""

    naming = (
        "analyze",
        "Analyze sample complexity",
        "Tag the samples that stand for the rest, and measure class overlap and model size",
        "scatter_plot",
    )

    def resolve_placement(self, ctx: Any) -> types.Placement:
        button = types.Button(label=self.config.label, icon=self.config.icon, prompt=True)
        return types.Placement(types.Places.SAMPLES_GRID_SECONDARY_ACTIONS, button)

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        _, place = ask_for_sources(ctx, inputs, needs_labels=False)
        eps = inputs.float(
            "eps",
            label="Radius ε",
            description=(
                f"How alike two {place.noun} must be for one to stand for the other, as a distance "
                "between their vectors. A larger ε keeps fewer. Empty: chosen from the data"
            ),
        )
        count = inputs.int(
            "n_clusters",
            label="Or how many to keep",
            description="Finds the ε at which about this many stand for the rest",
        )
        key = inputs.str(
            "key", label="Run key", description="Starts each field's name. Empty: automatic"
        )
        flag(eps, ctx.params.get("eps"), lambda value: check_radius(value, "ε"))
        flag(count, ctx.params.get("n_clusters"), lambda value: _check_count(ctx, value))
        flag(key, ctx.params.get("key"), lambda k: choose_key(ctx.dataset, k, None, None, place))
        if uses_labels(ctx):
            label = "Also find how big a model is needed"
            inputs.bool("capacity", default=True, label=label, view=types.CheckboxView())

    def measure(self, ctx: Any) -> AnalysisResults:
        return analyze(**arguments(ctx, "eps", "n_clusters", "key", "capacity"))


def _check_count(ctx: Any, count: Any) -> None:
    EpsilonClusterer(n_clusters=count).check_params()
    if ctx.params.get("eps") not in (None, ""):
        raise ValueError("Give ε or how many to keep, not both.")
