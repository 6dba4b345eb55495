"""Compare a collection's test samples with its training samples, or split it without leaks."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import fiftyone as fo
import numpy as np

import sc_estimators
from sc_estimators.curation._splitter import SHARES, check_shares

from ._database import root_dataset
from ._items import check_field, place_of
from ._labels import values_of
from ._resuming import Source, metric_of, narrowed, resume, search_of
from ._tagging import items_by_value, items_within, tag_items
from ._writing import amend_run, unchanged
from .runs import AnalysisResults, our_runs, plain

TRAIN, TEST = "train", "test"


def compare_splits(
    samples: Any,
    train: Any = TRAIN,
    test: Any = TEST,
    *,
    split_field: str | None = None,
    label_field: str | None = "auto",
    embeddings: Any = None,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Mark the test samples that leak from training, and those that lie outside it.

    The run is chosen as in `probe_capacity`. It gains `splits`, `leaked_view()` and
    `uncovered_view()`.

    Parameters
    ----------
    samples : fiftyone.Dataset or fiftyone.DatasetView
        It holds both splits.
    train, test : str, list of str or fiftyone.DatasetView
        Each split's sample tag, or tags, or a view of it.
    split_field : str, optional
        `train` and `test` are then values of this field, instead of tags.
    label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    **options
        Parameters of `sc_estimators.compare_splits`, such as `eps` and `copy_eps`.
    """
    search = search_of(sc_estimators.compare_splits, options, verbose)
    source = narrowed(Source(samples, label_field, embeddings, model, patches_field, key))
    samples = source.samples
    members = [_members(samples, split, split_field) for split in (train, test)]
    inputs, results = resume(source, search, "splits", needs_labels=False)
    a, b = (np.flatnonzero(np.isin(inputs.ids, ids)) for ids in members)
    for name, rows in (("train", a), ("test", b)):
        if not len(rows):
            raise ValueError(f"The run {results.key!r} has no sample of the {name} split.")
    if len(both := np.intersect1d(a, b)):
        raise ValueError(
            f"{len(both):,} samples are in both splits (first: {inputs.ids[both[0]]}). Each is a "
            "leak: take it out of one, and compare again."
        )
    labels = (None, None) if inputs.labels is None else (inputs.labels[a], inputs.labels[b])
    found = sc_estimators.compare_splits(
        inputs.X[a], inputs.X[b], *labels, verbose=verbose, **metric_of(results) | options
    )
    counts = found.coverage[["train_samples", "test_samples", "leaked", "uncovered"]].sum()
    record = {
        **dict(zip(("n_train", "n_test", "n_leaked", "n_uncovered"), counts, strict=True)),
        "eps": found.eps,
        "copy_eps": found.copy_eps,
        "coverage": found.coverage,
        "options": options,
    }
    columns = {
        "leaked": found.leaked.tolist(),
        "uncovered": found.uncovered.tolist(),
        "nearest_train": inputs.ids[a[found.nearest]].tolist(),
        "train_distance": found.distances.tolist(),
    }
    return amend_run(results, {"splits": plain(record)}, inputs.ids[b].tolist(), columns, verbose)


def _members(samples: Any, split: Any, field: str | None) -> list[str]:
    """The items of a split. A slip in its name should not wait for embedding."""
    if isinstance(split, fo.Dataset | fo.DatasetView):
        return items_within(samples, split)
    if field is not None:
        check_field(samples, field)
    known = items_by_value(samples, field)
    names = list(split) if isinstance(split, list | tuple) else [split]
    if missing := [name for name in names if name not in known]:
        raise ValueError(
            f"No sample has {missing[0]!r} in {field or 'tags'!r}. Found: "
            f"{', '.join(sorted(map(repr, known))[:10]) or 'nothing'}."
        )
    return [item for name in names for item in known[name]]


def make_splits(
    samples: Any,
    shares: Mapping[str, float] | None = None,
    *,
    group_field: str | None = None,
    label_field: str | None = "auto",
    embeddings: Any = None,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Tag stratified, random splits in which no sample has a near-copy in another split.

    The run is chosen as in `probe_capacity`. The tags are yours: they outlast the run.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    shares : dict
        Each split's tag, and its relative size. By default 0.8 for "train" and 0.2 for "test". If
        a sample has one of these tags already, that is an error.
    group_field : str, optional
        Samples with one value in this field, such as a patient's, stay together too.
    **options
        Parameters of `sc_estimators.make_splits`, such as `copy_eps` and `random_state`.
    """
    shares = dict(zip((TRAIN, TEST), SHARES, strict=True)) if shares is None else shares
    source = narrowed(Source(samples, label_field, embeddings, model, patches_field, key))
    samples = source.samples
    check_tags(samples, shares)
    if group_field is not None:
        check_field(samples, group_field)
    search = search_of(sc_estimators.make_splits, options, verbose)
    inputs, results = resume(source, search, None, needs_labels=False)
    parts = sc_estimators.make_splits(
        inputs.X,
        inputs.labels,
        list(shares.values()),
        groups=None if group_field is None else values_of(inputs, group_field),
        verbose=verbose,
        **metric_of(results) | options,
    )
    tagged = {tag: inputs.ids[rows].tolist() for tag, rows in zip(shares, parts, strict=True)}
    with unchanged(results, verbose):
        # A call that was stopped is finished only if its tags lie where these would.
        config = our_runs(dataset := root_dataset(samples))[results.key]
        ours = tagged if config.pending_tags == sorted(shares) else {}
        known = items_by_value(results.items())
        _refuse([tag for tag in shares if set(known.get(tag, ())).difference(ours.get(tag, ()))])
        config.pending_tags = sorted(shares)
        dataset.update_run_config(results.key, config)
        tag_items(results, tagged)
        made = {"tag": list(shares), "samples": list(map(len, parts))}
        results = amend_run(results, {"made_splits": made})
        results.config.pending_tags = None
        dataset.update_run_config(results.key, results.config)
    return results


def check_tags(samples: Any, shares: Any) -> None:
    """Raise unless `shares` maps tags that none of these samples has to sizes."""
    if not isinstance(shares, Mapping) or not all(isinstance(tag, str) and tag for tag in shares):
        raise ValueError(f"shares must map each split's tag to its size, got {shares!r}.")
    check_shares(list(shares.values()))
    if not place_of(samples).has_tags:
        raise ValueError("Frames have no tags. Split their videos, or the patches in them.")
    if all(run.pending_tags != sorted(shares) for run in our_runs(root_dataset(samples)).values()):
        _refuse(sorted(set(shares).intersection(items_by_value(samples))))


def _refuse(taken: list[str]) -> None:
    if taken:
        raise ValueError(f"The tag {taken[0]!r} is in use. Choose other tags, or remove it first.")
