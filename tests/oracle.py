"""Brute force in float64, written from the definitions. Every exactness test compares with this."""

from functools import cache

import numpy as np
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components


def distances(X, Y=None, metric="euclidean"):
    """All distances, summed in column order."""
    X = np.asarray(X, np.float64)
    Y = X if Y is None else np.asarray(Y, np.float64)
    total, xx, yy = np.zeros((len(X), len(Y))), np.zeros((len(X), 1)), np.zeros(len(Y))
    for x, y in zip(X.T[:, :, None], Y.T, strict=True):
        if metric == "cosine":
            total, xx, yy = total + x * y, xx + x * x, yy + y * y
        elif metric == "manhattan":
            total += np.abs(x - y)
        else:
            total += (x - y) * (x - y)
    if metric == "cosine":
        return np.maximum(1 - total / np.sqrt(xx * yy), 0)
    return total if metric == "manhattan" else np.sqrt(total)


def adjacency(all_distances, eps, within=True):
    close = all_distances < eps
    return close & ~np.eye(len(close), dtype=bool) if within else close


def assert_exact(graph, all_distances, eps, within=True):
    expected = sp.csr_matrix(adjacency(all_distances, eps, within))
    assert graph.dtype == bool and graph.shape == expected.shape
    assert np.array_equal(graph.indptr, expected.indptr)
    assert np.array_equal(graph.indices, expected.indices)


def assert_clustered(clusterer, all_distances, y=None):
    """All that a fitted clusterer says of its rows holds."""
    c, rows = clusterer, np.arange(len(all_distances))
    y = np.zeros(len(rows)) if y is None else np.asarray(y)
    adjacent = adjacency(all_distances, c.eps_) & (y[:, None] == y)
    assert_bracketed(adjacent, c.labels_, c.independent_indices_)
    assert c.lower_bound_ == len(c.independent_indices_) <= c.n_clusters_
    assert np.array_equal(c.degrees_, adjacent.sum(axis=1))
    assert np.array_equal(c.cluster_sizes_, np.bincount(c.labels_))
    assert np.array_equal(c.labels_[c.dominating_indices_], np.arange(c.n_clusters_))
    assert np.array_equal(c.distances_, all_distances[rows, c.dominating_indices_[c.labels_]])
    for labels, close in (
        (c.copy_labels_, all_distances < c.copy_eps_),
        (c.component_labels_, adjacent),
    ):
        chains = connected_components(sp.csr_matrix(close))[1]
        assert np.array_equal(chains[:, None] == chains, labels[:, None] == labels)
        assert labels.max() == chains.max()
    return adjacent


def heaviest_clique(adjacent, weights=None):
    """The weight of the heaviest clique, by trying every one."""
    weights = np.ones(len(adjacent), int) if weights is None else weights

    @cache
    def best(candidates):
        if not candidates:
            return 0
        first, *rest = candidates
        joined = weights[first] + best(tuple(v for v in rest if adjacent[first, v]))
        return max(joined, best(tuple(rest)))

    return best(tuple(range(len(adjacent))))


def assert_bracketed(adjacent, labels, independent):
    """Every cluster is a clique, and no edge joins two rows of the certificate."""
    together = (labels[:, None] == labels) & ~np.eye(len(labels), dtype=bool)
    assert adjacent[together].all()
    assert not adjacent[np.ix_(independent, independent)].any()
    assert np.array_equal(np.unique(labels), np.arange(labels.max() + 1))


def best_split_impurity(X, y, weights, gini):
    """The least weighted impurity that one threshold on one column leaves; None if none can."""

    def impurity(side):
        counts = np.bincount(y[side], weights[side])
        shares = counts[counts > 0] / counts.sum()
        return counts.sum() * (1 - shares @ shares if gini else -shares @ np.log(shares))

    sides = [column <= value for column in X.T for value in np.unique(column)[:-1]]
    return min((impurity(side) + impurity(~side) for side in sides), default=None)
