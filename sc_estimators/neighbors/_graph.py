"""The public ε-graph, and the choice of metric."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances

from .._defaults import DEVICE, MAX_MEMORY, METRIC, N_JOBS
from .._device import check_device
from .._progress import stage
from .._resources import Resources
from .._validation import check_radius
from ._frame import Points
from ._metrics import Metric
from ._other_metrics import PrecomputedMetric, ScikitLearnMetric
from ._stored import stored_graph
from ._vector_metric import VectorMetric
from .gpu import GRAPH

_ROW_BYTES = 96  # Row numbers and offsets, and the sketch that rows are sorted by.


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


def graph_resources(n_jobs: int | None, max_memory: float | str, device: str) -> Resources:
    """Check a user's settings for a search."""
    check_device(device)
    if device == "cuda":
        GRAPH.serves(device)
    return Resources.of(n_jobs, max_memory, device)


def epsilon_graph(
    X: Any,
    eps: float,
    *,
    Y: Any = None,
    metric: str | Callable[..., float] = METRIC,
    device: str = DEVICE,
    n_jobs: int | None = N_JOBS,
    max_memory: float | str = MAX_MEMORY,
    verbose: bool = False,
) -> sp.csr_matrix:
    """Find every pair of rows whose distance is strictly below `eps`.

    The result equals a float64 brute force's, bit for bit. A graph that would not fit
    `max_memory` is refused at once, with a radius that would.

    Parameters
    ----------
    X : array-like, sparse matrix or CUDA array of shape (n, d)
        The rows, or with ``metric="precomputed"`` their (n, n) distances.
    eps : float
        The radius. A pair at exactly this distance is not joined.
    Y : array-like or sparse matrix of shape (m, d), optional
        Join the rows of X to these, instead of to each other.
    metric : str or callable
        "euclidean" and "cosine" (1 − cos) take the fast path. "precomputed", and the other
        metrics of `sklearn.metrics.pairwise_distances`, go through scikit-learn.
    device : {"auto", "cpu", "cuda"}
        "auto" uses a CUDA GPU, given the `gpu` extra, for a large search or for rows that lie
        there. The edges are the same.
    n_jobs : int or None
        Threads; -1 is all cores.
    max_memory : int, str or "auto"
        The most to take beside the input, in bytes or as in "2 GiB". "auto" is half of what is
        free, on the machine and in its container.
    verbose : bool
        Show a progress bar.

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
    resources, measure = graph_resources(n_jobs, max_memory, device), get_metric(metric)
    if Y is not None and metric == "precomputed":
        raise ValueError("With metric='precomputed', X holds the distances and Y must be None.")
    a = Points.of(measure.check(X, resources, row_bytes=_ROW_BYTES))
    b = None if Y is None else Points.of(measure.check(Y, resources, "Y", row_bytes=_ROW_BYTES))
    if b is not None and a.values.shape[1] != b.values.shape[1]:
        raise ValueError(f"X has {a.values.shape[1]} columns but Y has {b.values.shape[1]}.")
    resources = resources.after_rows(a.size + (b.size if b else 0), _ROW_BYTES)
    with stage("Finding neighbours", 1, verbose) as advance:
        return stored_graph(measure, a, b, float(eps), resources, advance)
