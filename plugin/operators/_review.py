"""The operators that rank samples for a second look."""

from __future__ import annotations

from typing import Any

import fiftyone as fo
from fiftyone.operators import types

from .._review import find_conflicts, rank_hard_samples
from ..runs import AnalysisResults
from ._forms import arguments, ask_for_radius, ask_for_run
from ._measure import Measure


class FindConflicts(Measure):
    """Calls `find_conflicts`."""

    naming = (
        "find_conflicts",
        "Find label conflicts",
        "Rank the samples whose neighbours bear other labels",
        "rule",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs)
        ask_for_radius(ctx, inputs, "eps", "Radius ε", "Samples closer than this are neighbours")

    def measure(self, ctx: Any) -> AnalysisResults:
        return find_conflicts(**arguments(ctx, "eps"))

    def view(self, results: AnalysisResults) -> fo.DatasetView:
        return results.conflict_view()


class RankHardSamples(Measure):
    """Calls `rank_hard_samples`."""

    naming = (
        "rank_hard_samples",
        "Rank hard samples",
        "Rank the samples by a high loss and a small cluster",
        "priority_high",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_for_run(ctx, inputs, needs_labels=False)

    def measure(self, ctx: Any) -> AnalysisResults:
        return rank_hard_samples(**arguments(ctx))

    def view(self, results: AnalysisResults) -> fo.DatasetView:
        return results.hard_view()
