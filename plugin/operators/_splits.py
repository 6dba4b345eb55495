"""The operators that compare splits, and that make them."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._labels import group_fields
from .._splits import TEST, TRAIN, check_tags, compare_splits, make_splits
from .._tagging import tags_at
from ..runs import AnalysisResults, our_runs
from ._forms import NONE, arguments, ask_for_radius, ask_for_run, choice, flag
from ._measure import Measure

_COPIES = "copy_eps", "Radius of near-copies", "Samples closer than this count as a leak"
_SHARES = "train: 80, test: 20"


class CompareSplits(Measure):
    """Calls `compare_splits` on two tags."""

    naming = (
        "compare_splits",
        "Compare splits",
        "Find the test samples that leak from training, and those that lie outside it",
        "compare",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ours = {run.tag for run in our_runs(ctx.dataset).values()}
        dataset, place = ask_for_run(ctx, inputs, needs_labels=False)
        tags = sorted(tags_at(dataset, place) - ours)
        if len(tags) < 2:
            raise ValueError("Tag the training samples and the test samples first.")
        for name, label in ((TRAIN, "Training samples"), (TEST, "Test samples")):
            ordered = sorted(tags, key=lambda tag: (tag != name, tag in (TRAIN, TEST)))
            choice(inputs, name, label, "Their tag", {tag: tag for tag in ordered})
            tags.remove(ctx.params[name] if ctx.params.get(name) in tags else ordered[0])
        ask_for_radius(ctx, inputs, *_COPIES)
        hint = "A test sample with no training sample closer than this is uncovered"
        ask_for_radius(ctx, inputs, "eps", "Radius of coverage", hint)

    def measure(self, ctx: Any) -> AnalysisResults:
        return compare_splits(**arguments(ctx, TRAIN, TEST, "copy_eps", "eps"))


def read_shares(text: Any) -> Any:
    """A dict from "train: 80, test: 20". A dict stays as it is."""
    if not isinstance(text, str):
        return text
    try:
        pairs = [part.rsplit(":", 1) for part in text.split(",")]
        shares = {tag.strip(): float(size.strip(" %")) for tag, size in pairs}
    except ValueError:
        raise ValueError(f"Give each split's tag and size, as in {_SHARES}.") from None
    if len(shares) < len(pairs):
        raise ValueError("Each split needs a tag of its own.")
    return shares


class MakeSplits(Measure):
    """Calls `make_splits`."""

    naming = (
        "make_splits",
        "Make leak-free splits",
        "Tag random, stratified splits that keep near-copies together",
        "call_split",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        dataset, place = ask_for_run(ctx, inputs, needs_labels=False)
        hint = "Each split's tag, and its relative size"
        shares = inputs.str("shares", default=_SHARES, label="Splits", description=hint)
        given = arguments(ctx)
        samples = ctx.dataset.load_run_view(given["key"]) if "key" in given else given["samples"]
        flag(shares, ctx.params.get("shares"), lambda text: check_tags(samples, read_shares(text)))
        groups = {name: name for name in group_fields(dataset, place)}
        hint = "Samples with one value here stay together too"
        choice(inputs, "group_field", "Groups", hint, {NONE: "Near-copies only", **groups})
        ask_for_radius(ctx, inputs, *_COPIES)

    def measure(self, ctx: Any) -> AnalysisResults:
        given = arguments(ctx, "shares", "group_field", "copy_eps")
        return make_splits(**given | {"shares": read_shares(given.get("shares"))})
