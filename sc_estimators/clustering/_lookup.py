"""The fitted rows' graph, searched for again."""

from __future__ import annotations

import numpy as np
import scipy.sparse as sp

from .._resources import Resources
from .._threads import runs
from ..neighbors import Metric, Points, stored_graph

_ENTRY_BYTES = 14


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
