"""The operator that asks whether more data is needed."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._saturation import measure_saturation
from ..runs import AnalysisResults
from ._forms import arguments, ask_for_radius, ask_for_run
from ._measure import Measure


class MeasureSaturation(Measure):
    """Calls `measure_saturation`."""

    naming = (
        "measure_saturation",
        "Measure saturation",
        "Estimate for each class the chance that its next sample is new",
        "trending_up",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs, needs_labels=False)
        hint = "A sample is new if none of its class is closer than this"
        ask_for_radius(ctx, inputs, "eps", "Radius ε", hint, "the run's")

    def measure(self, ctx: Any) -> AnalysisResults:
        return measure_saturation(**arguments(ctx, "eps"))
