"""Run the estimators, and put what they find in terms of sample IDs and plain values."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sc_estimators import EpsilonClusterer, JSOverlapScorer
from sc_estimators._resources import NoRoomError
from sc_estimators._validation import SHARED_OPTIONS, check_class_count
from sc_estimators.neighbors import TooManyEdgesError

from ._inputs import Inputs
from .runs import plain

_MAX_CLUSTER_PAIRS = 1000


class Findings(NamedTuple):
    """A value for each sample by the field's role, and the attributes of the run's results."""

    columns: dict[str, list[Any]]
    record: dict[str, Any]


def find(clusterer: EpsilonClusterer, inputs: Inputs) -> Findings:
    """Cluster the samples and, where their labels allow it, score the overlap of their classes."""
    return findings_of(clusterer.fit(inputs.X, inputs.labels), inputs)


def findings_of(clusterer: EpsilonClusterer, inputs: Inputs, overlap: bool = True) -> Findings:
    """`find`, with a clusterer that is fitted."""
    X, ids, labels = inputs.X, inputs.ids, inputs.labels
    centres = clusterer.dominating_indices_[clusterer.labels_]
    columns = {
        "cluster": clusterer.labels_.tolist(),
        "cluster_size": clusterer.cluster_sizes_[clusterer.labels_].tolist(),
        "dominating": (centres == np.arange(len(ids))).tolist(),
        "representative": ids[centres].tolist(),
        "distance": clusterer.distances_.tolist(),
    }
    groups: dict[int, list[str]] = {}
    chains = clusterer.copy_labels_
    for row in np.flatnonzero(np.bincount(chains)[chains] > 1):
        groups.setdefault(chains[row], []).append(str(ids[row]))
    table = clusterer.summary()
    record = {
        "n_samples": len(ids),
        "n_clusters": clusterer.n_clusters_,
        "lower_bound": clusterer.lower_bound_,
        "cluster_sizes": size_table(clusterer.cluster_sizes_),
        "eps": clusterer.eps_,
        "copy_eps": clusterer.copy_eps_,
        "n_near_copies": clusterer.n_near_copies_,
        "near_copy_groups": list(groups.values()),
        "conflict_ids": ids[clusterer.conflict_indices_].tolist(),
        "n_unlabelled": len(ids) if labels is None else labels.tolist().count(None),
        "classes": [] if labels is None else sorted(set(labels) - {None}),
        "per_class": {"class": table.index.tolist(), **table.to_dict("list")},
        "overlap": None,
        "overlap_notes": list(inputs.notes),
    }
    if labels is not None and inputs.has_derived_labels:
        columns["label"] = labels.tolist()
    findings = Findings(columns, record)
    if labels is None or inputs.is_multilabel or not overlap:
        return findings
    try:
        check_class_count(len(X), len(record["classes"]), "Overlap")
    except ValueError as error:
        record["overlap_notes"] = [str(error)]
        return findings
    scorer = JSOverlapScorer(**{name: getattr(clusterer, name) for name in SHARED_OPTIONS})
    try:
        add_overlap(findings, inputs, scorer, X, clusterer.copy_labels_, clusterer)
    except NoRoomError as error:  # The clusters are worth having without it.
        record["overlap_notes"] = [f"No overlap: {error}"]
    return findings


def size_table(sizes: np.ndarray) -> dict[str, list[int]]:
    """How many clusters have each size, by rising size."""
    distinct, counts = np.unique(sizes, return_counts=True)
    return {"size": distinct.tolist(), "clusters": counts.tolist()}


def renumber_pairs(record: dict[str, Any], numbers: np.ndarray) -> None:
    """Name the overlapping clusters by the run's own numbers, which an update leaves with gaps."""
    if pairs := record.get("cluster_pairs"):
        for side in ("cluster_a", "cluster_b"):
            pairs[side] = numbers[pairs[side]].tolist()


def add_overlap(
    findings: Findings,
    inputs: Inputs,
    scorer: JSOverlapScorer,
    X: Any,
    copy_labels: Any,
    clusterer: EpsilonClusterer | None,
    groups: np.ndarray | None = None,
) -> None:
    """Fit the scorer on X, and put in all that comes of it, and of it with a fitted clusterer."""
    columns, record = findings
    classes, table = record["classes"], record["per_class"]
    with warnings.catch_warnings():  # The notes say these.
        warnings.filterwarnings("ignore", "Overlap is NaN|Dispersity is NaN|For some classes")
        scorer.fit(X, inputs.labels, copy_labels, groups=groups)
    record["overlap"] = scorer.overlap_.tolist()
    record["overlap_stderr"] = scorer.overlap_stderr_.tolist()
    unscored = (f"No overlap for {name!r}: {reason}." for name, reason in scorer.unscored_.items())
    record["overlap_notes"] = [*scorer.cautions_, *unscored]

    def by_class(values: Any, names: Any = table["class"]) -> list[Any]:
        known = {c: v for c, v in zip(classes, plain(values), strict=True) if not pd.isna(v)}
        return list(map(known.get, names))

    # Entropy tells pairs apart where clipped overlaps tie.
    others = np.nan_to_num(scorer.cross_entropy_, nan=-1) - 1e9 * np.eye(len(classes))
    table["overlap"] = by_class(scorer.class_overlap_)
    table["overlaps_with"] = by_class(
        [classes[r.argmax()] if r.max() >= 0 else None for r in others]
    )
    table["dispersity"] = by_class(scorer.dispersity_)
    table["loss_dispersity"] = by_class(scorer.loss_dispersity_)
    columns["class_overlap"] = by_class(scorer.class_overlap_, inputs.labels)
    columns["loss"] = np.where(np.isnan(scorer.sample_loss_), None, scorer.sample_loss_).tolist()  # type: ignore[call-overload]
    columns["confused_with"] = [None if c is None else str(c) for c in scorer.confused_with_]

    table["cluster_dispersity"], record["cluster_pairs"] = [None] * len(table["class"]), None
    if clusterer is not None and clusterer.per_class:
        table["cluster_dispersity"] = by_class(scorer.cluster_dispersity(clusterer))
        try:
            pairs = scorer.cluster_overlap(clusterer).head(_MAX_CLUSTER_PAIRS)
        except TooManyEdgesError:
            record["overlap_notes"].append("Too many clusters of different classes touch to list.")
            return
        dominating = inputs.ids[clusterer.dominating_indices_]
        sides = {f"sample_{side}": dominating[pairs[f"cluster_{side}"]] for side in "ab"}
        record["cluster_pairs"] = plain(pairs.assign(**sides))
