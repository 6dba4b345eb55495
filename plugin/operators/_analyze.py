"""The one-click operator."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from sc_estimators._validation import check_radius

from .._analysis import analyze
from .._fields import check_name
from ..runs import AnalysisResults
from ._forms import NONE, arguments, ask_for_sources, flag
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
        ask_for_sources(ctx, inputs, needs_labels=False)
        eps = inputs.float(
            "eps",
            label="Radius ε",
            description="Samples closer than this may stand for each other. Empty: automatic",
        )
        key = inputs.str(
            "key", label="Run key", description="Starts each field's name. Empty: automatic"
        )
        flag(eps, ctx.params.get("eps"), lambda value: check_radius(value, "ε"))
        flag(key, ctx.params.get("key"), check_name)
        if ctx.params.get("label_field") != NONE:
            label = "Also find how big a model is needed"
            inputs.bool("capacity", default=True, label=label, view=types.CheckboxView())

    def measure(self, ctx: Any) -> AnalysisResults:
        return analyze(**arguments(ctx, "eps", "key", "capacity"))
