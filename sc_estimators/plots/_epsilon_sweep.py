"""Count the clusters over a range of ε."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone

from .._threads import serial_blas, thread_count
from .._validation import check_radius, encode_labels
from ..neighbors import Points, distinct_rows, get_metric

MAX_MEAN_DEGREE = 50
_MIN_MEAN_DEGREE = 0.05
_STEPS = 12
_MARGIN, _GAP = 1.05, 1.5
# Neighbours far outnumber the mean degree, because a few hubs hold most edges.
_QUERIES, _NEIGHBORS = 256, 1024


class EpsilonSweep(NamedTuple):
    """Three arrays in rising ε, and the clusterer's own ε."""

    eps: np.ndarray
    n_clusters: np.ndarray
    lower_bounds: np.ndarray
    chosen_eps: float


def sweep_epsilon(clusterer: Any, X: Any, y: Any = None, eps_values: Any = None) -> EpsilonSweep:
    """Fit a clone of an `EpsilonClusterer` at each ε."""
    if eps_values is not None:
        if np.ndim(eps_values) != 1 or not len(eps_values):
            raise ValueError(f"eps_values must be a list of one or more radii, got {eps_values!r}.")
        for eps in eps_values:
            check_radius(eps, "Each of eps_values")
    model = clone(clusterer)
    model.check_params()
    if hasattr(clusterer, "eps_"):
        chosen = clusterer.eps_
    elif model.eps == "auto" or model.n_clusters is not None:
        chosen = model.fit(X, y).eps_
    else:
        chosen = float(model.eps)
    if eps_values is None:
        eps_values = _sparse_radii(model, X, y)
        if not eps_values or chosen <= eps_values[-1]:  # Beyond them, its graph may be dense.
            eps_values.append(chosen)

    radii, counts = np.unique(np.asarray(eps_values, float)), []
    for eps in radii:
        copy_eps = getattr(model, "copy_eps_", model.copy_eps)
        model.set_params(eps=eps, n_clusters=None, copy_eps=copy_eps).fit(X, y)
        counts.append((model.n_clusters_, model.lower_bound_))
    n_clusters, lower_bounds = np.transpose(counts)
    return EpsilonSweep(radii, n_clusters, lower_bounds, chosen)


@serial_blas()
def _sparse_radii(model: Any, X: Any, y: Any) -> list[float]:
    """Rising radii, over which the mean degree grows by equal factors to `MAX_MEAN_DEGREE`.

    Pool the distances from q rows to the others of their classes: at the (q·m)-th smallest, the
    mean degree is about m. So each step's degree is known before its graph is built. A trend from
    earlier fits would not do: past near-copies the degree stays flat, and then leaps.
    """
    metric, threads = get_metric(model.metric), thread_count(model.n_jobs)
    X = metric.check(X)
    codes = np.zeros(len(X), np.intp)
    if y is not None and model.per_class:
        classes, codes = encode_labels(y, len(X))
        codes = codes % (len(classes) + 1)  # Unlabelled rows form one more group.
    distinct = distinct_rows(Points.of(X), codes, threads)
    is_query = distinct.hashes <= np.sort(distinct.hashes)[:_QUERIES][-1]
    found = [
        metric.nearest(rows.take(is_query[span]), rows, _NEIGHBORS, threads)[:, 1:].ravel()
        for span in distinct.spans()
        if is_query[span].any() and (rows := distinct.points.take(span)).size > 1
    ]
    distances = np.sort(np.concatenate([[], *found]))
    distances = distances[(distances > metric.zero) & np.isfinite(distances)]
    if not len(distances):
        return []
    queries = is_query.sum()
    last = min(MAX_MEAN_DEGREE * queries, len(distances))
    ranks = np.geomspace(min(_MIN_MEAN_DEGREE * queries, last), last, _STEPS).astype(int)
    # Neighbours are strictly within ε, so joining every pair takes more than the last distance.
    distances = np.append(distances, _MARGIN * distances[-1])
    radii = distances[ranks].tolist()
    # The count is flat across a gap in the distances. Fit both ends, or it is drawn as a slope.
    ratios = distances[ranks[0] + 1 : last + 1] / distances[ranks[0] : last]
    if ratios.max(initial=0) > _GAP:
        before = ranks[0] + ratios.argmax()
        radii += [_MARGIN * distances[before], distances[before + 1]]
    return sorted(radii)
