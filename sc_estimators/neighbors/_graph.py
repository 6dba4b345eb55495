"""The public ε-graph, and the choice of metric."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances

from .._device import check_device
from .._threads import thread_count
from .._validation import check_radius
from ._frame import Points
from ._metrics import Metric
from ._other_metrics import PrecomputedMetric, ScikitLearnMetric
from ._vector_metric import VectorMetric


def get_metric(metric: str | Callable[..., float]) -> Metric:
    """The `Metric` for a name or a callable."""
    if metric in ("euclidean", "l2", "minkowski", "cosine"):
        return VectorMetric(cosine=metric == "cosine")
    if metric == "precomputed":
        return PrecomputedMetric()
    if metric in ("seuclidean", "mahalanobis"):
        raise ValueError(
            f"The metric {metric!r} depends on the whole data set. Standardise or whiten X, "
            "and use metric='euclidean'."
        )
    if not callable(metric):
        pairwise_distances(np.eye(2, dtype=bool), metric=metric)  # Raises for an unknown name.
    return ScikitLearnMetric(metric)


def epsilon_graph(
    X: Any,
    eps: float,
    *,
    Y: Any = None,
    metric: str | Callable[..., float] = "euclidean",
    device: str = "auto",
    n_jobs: int | None = -1,
) -> sp.csr_matrix:
    """Find every pair of rows whose distance is strictly below `eps`.

    The result equals a float64 brute force's, bit for bit. Beside the edges, it takes about
    one byte for each value of the input.

    Parameters
    ----------
    X : array-like or sparse matrix of shape (n, d)
        The rows, or with ``metric="precomputed"`` their (n, n) distances.
    eps : float
        The radius. A pair at exactly this distance is not joined.
    Y : array-like or sparse matrix of shape (m, d), optional
        Join the rows of X to these, instead of to each other.
    metric : str or callable
        "euclidean" and "cosine" (1 − cos) take the fast path. "precomputed", and the other
        metrics of `sklearn.metrics.pairwise_distances`, go through scikit-learn.
    device : {"auto", "cpu", "cuda"}
        Checked, but the graph is computed on the CPU.
    n_jobs : int or None
        Threads; -1 is all cores.

    Returns
    -------
    scipy.sparse.csr_matrix of bool, shape (n, n) or (n, m)
        With sorted indices. Without Y it is symmetric, and no row is its own neighbour.

    Examples
    --------
    >>> epsilon_graph([[0.0], [0.9], [1.8]], 1.0).toarray().astype(int)
    array([[0, 1, 0],
           [1, 0, 1],
           [0, 1, 0]])
    """
    check_radius(eps, "eps")
    check_device(device)
    threads, measure = thread_count(n_jobs), get_metric(metric)
    if Y is not None and metric == "precomputed":
        raise ValueError("With metric='precomputed', X holds the distances and Y must be None.")
    a = Points.of(measure.check(X))
    b = None if Y is None else Points.of(measure.check(Y, "Y"))
    if b is not None and a.values.shape[1] != b.values.shape[1]:
        raise ValueError(f"X has {a.values.shape[1]} columns but Y has {b.values.shape[1]}.")
    return measure.graph(a, b, float(eps), threads)
