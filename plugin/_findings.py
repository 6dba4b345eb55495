"""Run the estimators, and put what they find in terms of sample IDs and plain values."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np

from sc_estimators import EpsilonClusterer, JSOverlapScorer
from sc_estimators._overlap import check_overlap_size


class Findings(NamedTuple):
    """A value for each sample by the field's role, and the attributes of the run's results."""

    columns: dict[str, list[Any]]
    record: dict[str, Any]


def find(
    clusterer: EpsilonClusterer, X: np.ndarray, ids: np.ndarray, labels: np.ndarray | None
) -> Findings:
    """Cluster the samples and, where their labels allow it, score the overlap of their classes."""
    clusterer.fit(X, labels)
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
        "eps": clusterer.eps_,
        "copy_eps": clusterer.copy_eps_,
        "n_near_copies": clusterer.n_near_copies_,
        "near_copy_groups": list(groups.values()),
        "conflict_ids": ids[clusterer.conflict_indices_].tolist(),
        "n_unlabelled": len(ids) if labels is None else labels.tolist().count(None),
        "classes": [] if labels is None else sorted(set(labels) - {None}),
        "per_class": {"class": table.index.tolist(), **table.to_dict("list")},
        "overlap": None,
        "overlap_notes": [],
    }
    findings = Findings(columns, record)
    if labels is not None:
        _add_overlap(findings, clusterer, X, labels)
    return findings


def _add_overlap(
    findings: Findings, clusterer: EpsilonClusterer, X: np.ndarray, labels: np.ndarray
) -> None:
    columns, record = findings
    classes = record["classes"]
    try:
        check_overlap_size(len(X), len(classes))
    except ValueError as error:
        record["overlap_notes"] = [str(error)]
        return
    shared = ("device", "n_jobs", "verbose", "random_state")
    scorer = JSOverlapScorer(**{name: getattr(clusterer, name) for name in shared})
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Overlap is NaN")  # The notes say so.
        scorer.fit(X, labels, copy_labels=clusterer.copy_labels_)
    record["overlap"] = scorer.overlap_.tolist()
    record["overlap_notes"] = [
        f"No overlap for {name!r}: {reason}." for name, reason in scorer.unscored_.items()
    ]

    # Entropy tells pairs apart where clipped overlaps tie.
    others = np.nan_to_num(scorer.cross_entropy_, nan=-1) - 1e9 * np.eye(len(classes))
    scored = np.flatnonzero(np.isfinite(scorer.class_overlap_))
    worst = {classes[code]: float(scorer.class_overlap_[code]) for code in scored}
    rivals = {classes[code]: classes[others[code].argmax()] for code in scored}
    table = record["per_class"]
    table["overlap"] = [worst.get(name) for name in table["class"]]
    table["overlaps_with"] = [rivals.get(name) for name in table["class"]]
    columns["class_overlap"] = [worst.get(label) for label in labels]
    columns["loss"] = np.where(np.isnan(scorer.sample_loss_), None, scorer.sample_loss_).tolist()  # type: ignore[call-overload]
    columns["confused_with"] = [None if c is None else str(c) for c in scorer.confused_with_]
