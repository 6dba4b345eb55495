"""The operators behind the panel's curve of ε, its map and its comparison."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._comparing import compare_runs, side_by_side, totals, why_incomparable
from .._listing import load_run
from .._mapping import DEFAULT_POINTS, check_points, compute_map
from .._radius import change_eps, sweep_eps
from ..runs import AnalysisResults, our_runs
from ._forms import (
    arguments,
    ask_for_radius,
    ask_for_run,
    ask_which_run,
    choice,
    chosen,
    flag,
    lacks_vectors,
)
from ._measure import Measure
from ._running import verbatim


class SweepEps(Measure):
    """Calls `sweep_eps`."""

    naming = (
        "sweep_eps",
        "Count clusters at many ε",
        "See how the number of dominating samples falls as the radius grows",
        "timeline",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs, needs_labels=False)

    def measure(self, ctx: Any) -> AnalysisResults:
        return sweep_eps(**arguments(ctx))


class ChangeEps(Measure):
    """Calls `change_eps`."""

    naming = ("change_eps", "Change ε", "Cluster a run's samples again, at another radius", "tune")

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_which_run(ctx, inputs, "Its samples, labels and vectors are used", lacks_vectors)
        hint = "Samples closer than this may stand for each other. A larger ε keeps fewer"
        ask_for_radius(ctx, inputs, "eps", "Radius ε", hint, empty=None)
        warning = "This replaces the run's clusters and tag, and drops what was measured from them."
        inputs.view("effect", types.Notice(label=warning))

    def measure(self, ctx: Any) -> AnalysisResults:
        return change_eps(ctx.dataset, ctx.params["eps"], key=ctx.params.get("run"))


class ComputeMap(Measure):
    """Calls `compute_map`."""

    naming = ("compute_map", "Draw a 2-D map", "Lay the samples out by their likeness", "map")

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs, needs_labels=False)
        points = inputs.int(
            "max_points",
            default=DEFAULT_POINTS,
            label="Most points",
            description="Of more samples, so many are drawn. Each stands for those most like it",
        )
        flag(points, ctx.params.get("max_points"), check_points)

    def measure(self, ctx: Any) -> AnalysisResults:
        return compute_map(**arguments(ctx, "max_points"))


class CompareRuns(Measure):
    """Calls `compare_runs`."""

    naming = (
        "compare_runs",
        "Compare two runs",
        "Count both runs' clusters at one ε, such as those of two splits",
        "compare_arrows",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        runs = our_runs(ctx.dataset)
        if len(runs) < 2:
            raise ValueError("This needs two runs. Analyze two views, such as two splits.")
        key, _ = ask_which_run(ctx, inputs, "Its ε serves, unless you give one")
        others = {other: other for other in reversed(runs) if other != key}
        choice(inputs, "other", "Other run", "Its clusters and tags stay as they are", others)
        hint = "Counts compare only at one radius"
        ask_for_radius(ctx, inputs, "eps", "Radius ε", hint, "the first run's")
        other = chosen(ctx, inputs, "other")
        if cause := why_incomparable(load_run(ctx.dataset, key), load_run(ctx.dataset, other)):
            raise ValueError(cause)

    def measure(self, ctx: Any) -> AnalysisResults:
        key, other = ctx.params["run"], ctx.params["other"]
        compare_runs(ctx.dataset, key, other, ctx.params.get("eps") or None)
        return load_run(ctx.dataset, key)

    def report(self, ctx: Any, results: AnalysisResults) -> tuple[dict[str, Any], dict[str, Any]]:
        other, outputs = load_run(ctx.dataset, ctx.params["other"]), types.Object()
        counts = side_by_side(results, other, ctx.params.get("eps") or results.eps)
        for number, sentence in enumerate(totals(counts)):
            outputs.view(f"total{number}", types.Success(label=verbatim(sentence)))
        outputs.view("more", types.Notice(label="The panel's Compare tab lists each class."))
        return types.Property(outputs).to_json(), {}
