"""The operator that scores overlap with a chosen critic or groups."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._items import vector_fields
from .._labels import classification_fields, group_fields
from .._overlap import score_overlap
from .._store import Store
from ..runs import AnalysisResults
from ._forms import NONE, arguments, ask_for_run, choice
from ._measure import Measure

_CRITICS = {"auto": "A linear model and an MLP, blended", "linear": "Linear", "mlp": "MLP"}


class ScoreOverlap(Measure):
    """Calls `score_overlap`."""

    naming = (
        "score_overlap",
        "Score class overlap",
        "Measure overlap with your model's logits, or dispersity between your groups",
        "join_inner",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        dataset, place = ask_for_run(ctx, inputs)
        store = Store(dataset, place)
        paths = {name: f"{name}.logits" for name in classification_fields(dataset, place)}
        paths |= {name: name for name in vector_fields(dataset, place) if "logits" in name}
        models = {
            name: f"The logits in {name}"
            for name, path in paths.items()
            if store.has_value(place.in_dataset(path))
        }
        if models:
            hint = "A model's logits understate overlap on samples that it trained on"
            choice(inputs, "logits", "Judged by", hint, {NONE: "A critic trained here", **models})
        if ctx.params.get("logits") in (None, NONE):
            choice(inputs, "critic", "Critic", "The model that tells the classes apart", _CRITICS)
        groups = {name: name for name in group_fields(dataset, place)}
        hint = "Dispersity says how far each class falls apart into these"
        choice(inputs, "group_field", "Groups", hint, {NONE: "Modes in the vectors", **groups})

    def measure(self, ctx: Any) -> AnalysisResults:
        judge = "critic" if ctx.params.get("logits") in (None, NONE) else "logits"
        return score_overlap(**arguments(ctx, judge, "group_field"))
