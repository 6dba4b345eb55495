"""The one-click operator."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from sc_estimators import EpsilonClusterer

from .._analysis import analyze
from .._items import place_of
from .._keys import choose_key, view_digest
from .._places import Place
from ..runs import AnalysisResults, our_runs
from ._forms import arguments, ask_for_radius, ask_for_sources, flag, label_field_of
from ._measure import Measure
from ._running import verbatim


class Analyze(Measure):
    """Calls `analyze` on the dataset, the view or the selection."""

    naming = (
        "analyze",
        "Analyze sample complexity",
        "Tag the samples that stand for the rest, and measure class overlap and model size",
        "scatter_plot",
    )

    def resolve_placement(self, ctx: Any) -> types.Placement:
        return self.button(prompt=True)

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        samples, place = ask_for_sources(ctx, inputs, needs_labels=False)
        hint = (
            f"How alike two {place.noun} must be for one to stand for the other, as a distance "
            "between their vectors. A larger ε keeps fewer"
        )
        ask_for_radius(ctx, inputs, "eps", "Radius ε", hint, "chosen from the data")
        count = inputs.int(
            "n_clusters",
            label="Or how many to keep",
            description="Finds the ε at which about this many stand for the rest",
        )
        key = inputs.str(
            "key", label="Run key", description="Starts each field's name. Empty: automatic"
        )
        flag(count, ctx.params.get("n_clusters"), lambda value: _check_count(ctx, value))
        flag(key, ctx.params.get("key"), lambda k: choose_key(ctx.dataset, k, None, None, place))
        if (labels := label_field_of(ctx, inputs)) is not None:
            label = "Also find how big a model is needed"
            inputs.bool("capacity", default=True, label=label, view=types.CheckboxView())
        if not key.invalid and (effect := _replacement(ctx, samples, place, labels)):
            warning = types.Warning(label=verbatim(f"{effect}. To keep it, give a new run key."))
            inputs.view("effect", warning)

    def measure(self, ctx: Any) -> AnalysisResults:
        return analyze(**arguments(ctx, "eps", "n_clusters", "key", "capacity"))


def _replacement(ctx: Any, samples: Any, place: Place, labels: str | None) -> str | None:
    """Say which run Execute would replace."""
    runs, key = our_runs(ctx.dataset), ctx.params.get("key") or None
    if key is None and place != place_of(samples):
        # To know for sure would take a copy of all the patches, after each keystroke.
        alike = [k for k, run in runs.items() if (run.automatic_key, run.place) == (k, place)]
        doubt = "if it has the same samples and labels"
        return f"This replaces the run {' or '.join(map(repr, alike))} {doubt}" if alike else None
    if key is None and any(run.view_digest == view_digest(samples) for run in runs.values()):
        key = choose_key(ctx.dataset, None, view_digest(samples), labels, place)
    return f"This replaces the run {key!r}" if key in runs else None


def _check_count(ctx: Any, count: Any) -> None:
    EpsilonClusterer(n_clusters=count).check_params()
    if ctx.params.get("eps") not in (None, ""):
        raise ValueError("Give ε or how many to keep, not both.")
