"""The operator that probes how big a model is needed."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from sc_estimators import CapacityProbe

from .._capacity import probe_capacity
from ..runs import AnalysisResults
from ._forms import arguments, ask_for_run, flag
from ._measure import Measure


class ProbeCapacity(Measure):
    """Calls `probe_capacity`."""

    naming = (
        "probe_capacity",
        "Probe model capacity",
        "Find the smallest forest and MLP that reach their best held-out accuracy",
        "show_chart",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs)
        tolerance = inputs.float(
            "tolerance",
            default=CapacityProbe().tolerance,
            label="Tolerance",
            description="How far below the best accuracy is good enough: 0.01 is one point",
        )
        given = ctx.params.get("tolerance")
        flag(tolerance, given, lambda value: CapacityProbe(tolerance=value).check_params())
        label = "Compare with the dominating samples alone"
        inputs.bool("dominating", default=False, label=label, view=types.CheckboxView())

    def measure(self, ctx: Any) -> AnalysisResults:
        return probe_capacity(**arguments(ctx, "tolerance", "dominating"))
