"""Run the estimators, and put what they find in terms of sample IDs and plain values."""

from __future__ import annotations

import warnings
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sc_estimators import EpsilonClusterer, JSOverlapScorer
from sc_estimators._validation import check_class_count

from ._inputs import Inputs
from .runs import plain

SHARED_OPTIONS = ("device", "n_jobs", "verbose", "random_state")
_MAX_CLUSTER_PAIRS = 1000


class Findings(NamedTuple):
    """A value for each sample by the field's role, and the attributes of the run's results."""

    columns: dict[str, list[Any]]
    record: dict[str, Any]


class Scoring(NamedTuple):
    """How to score overlap: on the vectors or on logits, and with groups or without."""

    scorer: JSOverlapScorer
    X: Any
    groups: np.ndarray | None = None
    options: dict[str, Any] | None = None


def find(clusterer: EpsilonClusterer, inputs: Inputs, scoring: Scoring | None) -> Findings:
    """Cluster the samples and, where their labels allow it, score the overlap of their classes."""
    X, ids, labels = inputs.X, inputs.ids, inputs.labels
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
    if labels is None:
        return findings
    try:
        check_class_count(len(X), len(record["classes"]), "Overlap")
    except ValueError as error:
        record["overlap_notes"] = [str(error)]
        return findings
    shared = {name: getattr(clusterer, name) for name in SHARED_OPTIONS}
    scorer, features, divisions, options = scoring or Scoring(JSOverlapScorer(**shared), X)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Overlap is NaN")  # The notes say so.
        scorer.fit(features, labels, copy_labels=clusterer.copy_labels_, groups=divisions)
    record["overlap_options"] = plain(options)
    _add_overlap(findings, scorer, labels)
    if clusterer.per_class:
        _add_cluster_measures(record, scorer, clusterer, ids)
    return findings


def _add_overlap(findings: Findings, scorer: JSOverlapScorer, labels: np.ndarray) -> None:
    columns, record = findings
    classes = record["classes"]
    record["overlap"] = scorer.overlap_.tolist()
    record["overlap_stderr"] = scorer.overlap_stderr_.tolist()
    record["overlap_notes"] = [
        f"No overlap for {name!r}: {reason}." for name, reason in scorer.unscored_.items()
    ]

    # Entropy tells pairs apart where clipped overlaps tie.
    others = np.nan_to_num(scorer.cross_entropy_, nan=-1) - 1e9 * np.eye(len(classes))
    rivals = [classes[row.argmax()] if row.max() >= 0 else None for row in others]
    table = record["per_class"]
    table["overlap"] = _by_class(record, scorer.class_overlap_.tolist(), table["class"])
    table["overlaps_with"] = _by_class(record, rivals, table["class"])
    table["dispersity"] = _by_class(record, scorer.dispersity_.tolist(), table["class"])
    table["loss_dispersity"] = _by_class(record, scorer.loss_dispersity_.tolist(), table["class"])
    columns["class_overlap"] = _by_class(record, scorer.class_overlap_.tolist(), labels)
    columns["loss"] = np.where(np.isnan(scorer.sample_loss_), None, scorer.sample_loss_).tolist()  # type: ignore[call-overload]
    columns["confused_with"] = [None if c is None else str(c) for c in scorer.confused_with_]


def _add_cluster_measures(
    record: dict[str, Any], scorer: JSOverlapScorer, clusterer: EpsilonClusterer, ids: np.ndarray
) -> None:
    table, dispersity = record["per_class"], scorer.cluster_dispersity(clusterer)
    table["cluster_dispersity"] = _by_class(record, dispersity.tolist(), table["class"])
    pairs = scorer.cluster_overlap(clusterer).head(_MAX_CLUSTER_PAIRS)
    dominating = ids[clusterer.dominating_indices_]
    sides = {f"sample_{side}": dominating[pairs[f"cluster_{side}"]] for side in "ab"}
    record["cluster_pairs"] = plain(pairs.assign(**sides))


def _by_class(record: dict[str, Any], values: list[Any], names: Any) -> list[Any]:
    """For each of `names`, its value among those of the run's classes; None for none or NaN."""
    known = dict(zip(record["classes"], values, strict=True))
    known = {name: value for name, value in known.items() if not pd.isna(value)}
    return list(map(known.get, names))
