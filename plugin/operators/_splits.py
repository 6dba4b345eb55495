"""The operators that compare splits, and that make them."""

from __future__ import annotations

from typing import Any

import fiftyone as fo
from fiftyone.operators import types

from sc_estimators.curation._splitter import SHARES

from .._items import own_fields
from .._labels import group_fields, label_path
from .._places import Place, across_slices
from .._report import printable
from .._splits import TEST, TRAIN, check_tags, compare_splits, make_splits
from .._tagging import tags_at
from ..runs import AnalysisResults, our_runs
from ._forms import NONE, arguments, ask_for_radius, ask_for_run, choice, chosen, flag
from ._measure import Measure

_COPIES = "copy_eps", "Radius of near-copies", "Samples closer than this count as a leak"
_SHARES = f"{TRAIN}: {100 * SHARES[0]:g}, {TEST}: {100 * SHARES[1]:g}"
_MOST_SPLITS = 1000


class CompareSplits(Measure):
    """Calls `compare_splits` on two tags, or two values of a field."""

    naming = (
        "compare_splits",
        "Compare splits",
        "Find the test samples that leak from training, and those that lie outside it",
        "compare",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        dataset, place = ask_for_run(ctx, inputs, needs_labels=False)
        samples, paths = across_slices(dataset), _text_paths(dataset, place)
        sources = {NONE: "Tags"} | {name: name for name in paths}
        choice(inputs, "split_field", "Splits are named by", "Tags, or a field's values", sources)
        if (field := chosen(ctx, inputs, "split_field")) == NONE:
            values = tags_at(dataset, place) - {run.tag for run in our_runs(dataset).values()}
        elif len(values := set(samples.distinct(paths[field]))) > _MOST_SPLITS:
            raise ValueError(f"{field} has {len(values):,} values, too many to be splits.")
        if len(values) < 2:
            raise ValueError("Tag the training and test samples, or choose a field that has them.")
        for name, label in ((TRAIN, "Training samples"), (TEST, "Test samples")):
            ordered = sorted(values, key=lambda v: (v != name, v in (TRAIN, TEST), v))
            choice(inputs, name, label, "Their tag or value", {v: printable(v) for v in ordered})
            values.remove(chosen(ctx, inputs, name))
        ask_for_radius(ctx, inputs, *_COPIES)
        hint = "A test sample with no training sample closer than this is uncovered"
        ask_for_radius(ctx, inputs, "eps", "Radius of coverage", hint)

    def measure(self, ctx: Any) -> AnalysisResults:
        return compare_splits(**arguments(ctx, TRAIN, TEST, "split_field", "copy_eps", "eps"))


def _text_paths(dataset: Any, place: Place) -> dict[str, str]:
    """The path in the dataset of each field that gives an item one piece of text."""
    own, paths = own_fields(dataset, place), {}
    for name in group_fields(dataset, place):
        paths[name] = label_path(dataset, place.in_dataset(name) if name in own else name)
    return {n: p for n, p in paths.items() if isinstance(dataset.get_field(p), fo.StringField)}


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
