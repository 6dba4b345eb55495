"""Searches after a fit: new rows against the dominating ones, and the fitted rows' graph."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from .._resources import Resources
from .._threads import runs
from ..neighbors import Metric, Points, TooManyEdgesError, stored_graph

_PAIR_BYTES, _ENTRY_BYTES = 40, 14


def nearby(
    metric: Metric, points: Points, targets: Points, eps: float, resources: Resources
) -> sp.csr_matrix:
    """The distances below `eps` from `points` to `targets`. Zeros among them are stored."""
    graph = stored_graph(metric, points, targets, eps, resources, pair_bytes=_PAIR_BYTES)
    lengths = metric.lengths(points, targets, graph, resources.threads)
    return sp.csr_matrix((lengths, graph.indices, graph.indptr), graph.shape)


def nearest_within(
    metric: Metric, points: Points, targets: Points, eps: float, resources: Resources
) -> np.ndarray:
    """Each point's nearest target within `eps`, or -1. Points are halved until their edges fit."""
    try:
        graph = nearby(metric, points, targets, eps, resources)
    except TooManyEdgesError:
        if points.size == 1:
            raise
        halves = map(points.take, (slice(points.size // 2), slice(points.size // 2, None)))
        return np.concatenate([nearest_within(metric, h, targets, eps, resources) for h in halves])
    degrees = np.diff(graph.indptr)
    by_distance = np.lexsort((graph.data, np.arange(points.size).repeat(degrees)))
    nearest = np.full(points.size, -1, np.intp)
    nearest[degrees > 0] = graph.indices[by_distance[graph.indptr[:-1][degrees > 0]]]
    return nearest


def graph_by_class(
    metric: Metric, points: Points, groups: np.ndarray, eps: float, resources: Resources
) -> sp.csr_matrix:
    """The ε-graph of `points`, without edges between `groups`."""
    order = np.argsort(groups, kind="stable")
    indices, degrees = [], []
    for span in runs(groups[order]):
        rows = order[span].astype(np.int32)
        graph = stored_graph(metric, points.take(order[span]), None, eps, resources)
        indices.append(rows[graph.indices])
        degrees.append(np.diff(graph.indptr))
        resources = resources._replace(memory=resources.memory - _ENTRY_BYTES * graph.nnz)
    indptr = np.append(0, np.concatenate(degrees).cumsum())
    arrays = np.ones(indptr[-1], bool), np.concatenate(indices), indptr
    return sp.csr_matrix(arrays, (points.size, points.size))[np.argsort(order)]
