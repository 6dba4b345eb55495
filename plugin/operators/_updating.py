"""The operator that brings a run up to date."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._updating import update_run
from ..runs import AnalysisResults, our_runs
from ._forms import choice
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
        runs = reversed(our_runs(ctx.dataset).items())
        keys = {key: key for key, run in runs if run.embeddings_field or run.similarity_index}
        if not keys:
            raise ValueError("There is no run to update. Use Analyze sample complexity.")
        hint = "Its ε stays. If its samples have changed, measures such as capacity are dropped"
        choice(inputs, "run", "Run", hint, keys)

    def measure(self, ctx: Any) -> AnalysisResults:
        return update_run(ctx.dataset, ctx.params.get("run"))
