"""What earlier clusters say of the rows at hand, in terms of their distinct rows."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from ..neighbors import Distinct
from ._clusters import Clusters
from ._graphs import ClassGraphs


def fitted_clusters(
    fitted: Any, names: list[Any], distinct: Distinct
) -> tuple[Clusters, np.ndarray]:
    """A clusterer's clusters and chains of near-copies, once more rows have followed its own."""

    def known(values: np.ndarray, otherwise: Any) -> np.ndarray:
        more = np.full(len(distinct.inverse) - len(values), otherwise)
        return np.append(values, more)[distinct.points.rows]

    table = fitted.summary().reindex(pd.Index(names, object))
    clusters = Clusters(
        known(fitted.labels_, -1),
        np.isin(distinct.points.rows, fitted.independent_indices_),
        known(fitted.degrees_, 0),
        known(fitted.component_labels_, -1),
        table["max_clique"].fillna(0).to_numpy(int),
        table["max_clique_exact"].to_numpy(bool, na_value=True),
    )
    return clusters, known(fitted.copy_labels_, -1)


def given_clusters(
    graphs: ClassGraphs, labels: Any, eps: float, check: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in `labels` that stay, rising; and each distinct row's place in them, or -1."""
    inverse, labels = graphs.distinct.inverse, np.asarray(labels)
    if labels.shape != inverse.shape or labels.dtype.kind not in "iu" or labels.min() < -1:
        raise ValueError(
            f"labels must hold a cluster's number, or -1, for each of the {len(inverse):,} rows."
        )
    merged = np.full(graphs.distinct.points.size, -1)
    np.maximum.at(merged, inverse, labels.astype(np.intp))
    if check:
        # Of two members that cannot stay together, the one at odds with more of the others goes.
        odds = np.zeros(len(merged), np.intp)
        for first, second in _misfits(graphs, merged, eps):
            odds[first] += 1
            odds[second] += 1
        for first, second in _misfits(graphs, np.where(odds, merged, -1), eps):
            merged[np.where(odds[first] > odds[second], first, second)] = -1
    numbers, places = np.unique(np.append(-1, merged), return_inverse=True)
    return numbers[1:], places[1:] - 1


def _misfits(
    graphs: ClassGraphs, labels: np.ndarray, eps: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The pairs within a cluster that are not neighbours in one class. All pairs are measured."""
    points, classes = graphs.distinct.points, graphs.distinct.classes
    order = np.argsort(labels, kind="stable")
    ordered = np.append(labels[order], -1)
    starts = np.flatnonzero(ordered >= 0)
    for step in count(1):
        starts = starts[ordered[starts + step] == ordered[starts]]
        if not len(starts):
            return
        first, second = order[starts], order[starts + step]
        lengths = graphs.metric.paired(
            points.take(first), points.take(second), graphs.resources.threads
        )
        is_wrong = (lengths >= eps) | (classes[first] != classes[second])
        yield first[is_wrong], second[is_wrong]
