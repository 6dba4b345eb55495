"""Automatic radii, read from the nearest neighbours of a sample of rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._threads import serial_blas
from ._copies import NEIGHBORS, THINNING, copy_radius, neighbor_distances
from ._distinct import Distinct
from ._frame import Points
from ._metrics import Metric

_QUERIES = 512
_MAX_DROPPED = 0.235
# The estimate of rows dropped runs high where a few hubs hold most edges, so it has a floor.
_LOWEST_QUANTILE = 0.4
# The radii of leaks and of coverage lie in the tails, which take more queries to see.
_TAIL_QUERIES = 2048
_LEAK_SHARE, _LEAK_QUANTILE, _LEAK_MARGIN = 0.7, 0.005, 0.95
_LOOSE_JUMP, _LOOSE_COPIES = 1.35, 16
_COVERED, _FIRST_NEIGHBORS = 0.95, 7


class Radii(NamedTuple):
    """`eps` for clusters, and the radius of near-copies, which is never larger."""

    eps: float
    copy_eps: float


@serial_blas()
def automatic_radii(
    metric: Metric, distinct: Distinct, threads: int, needs_eps: bool = True
) -> Radii:
    """`eps` is about the median distance from a row to the nearest other one of its class.

    Where most rows have near-copies, that would measure their noise, so `eps` is then the
    radius that makes each set of copies one cluster. Unless it `needs_eps`, both are `copy_eps`.
    """
    pool, spans = distinct.pool(), distinct.spans()
    count = _copy_queries(pool)
    queries, distances = _sample(metric, pool, slice(count), threads)
    if not queries.size:
        return Radii(_least(metric), _least(metric))
    copy_eps, mostly_copies = copy_radius(metric, queries, pool, distances, len(spans), threads)
    if mostly_copies or not needs_eps:
        return Radii(copy_eps, copy_eps)

    if len(spans) > 1:
        is_query = distinct.hashes <= np.unique(distinct.hashes)[:_QUERIES][-1]
        found = [
            neighbor_distances(metric, rows.take(is_query[span]), rows, threads)
            for span in spans
            if is_query[span].any() and (rows := distinct.points.take(span)).size > 1
        ]
        within = np.vstack([distances[:0], *found])
        if (measured := np.isfinite(within[:, 0])).any():  # Or every class is a single point.
            distances = within[measured]
    else:
        more = _sample(metric, pool, slice(count, _QUERIES), threads)[1]
        distances = np.vstack([distances, more])
    lowest, median = np.quantile(distances[:, 0], [_LOWEST_QUANTILE, 0.5], method="higher")
    return Radii(
        max(float(np.clip(_thinning_limit(distances), lowest, median)), copy_eps), copy_eps
    )


@serial_blas()
def leak_radius(metric: Metric, distinct: Distinct, threads: int) -> float:
    """The radius of near-copies, widened until chance reaches it for a few rows in a thousand.

    A re-encoded image can lie half the spacing from its original, and a leak that is missed costs
    more than one that is checked in vain. Such loose copies must not pass for chance, so each
    query's spacing is read beyond the last small jump among its first neighbours.
    """
    pool = distinct.pool()
    count = _copy_queries(pool)
    queries, distances = _sample(metric, pool, slice(count), threads)
    if not queries.size:
        return _least(metric)
    few = queries, pool, distances, len(distinct.spans()), threads
    copy_eps, widest = copy_radius(metric, *few)[0], copy_radius(metric, *few, _LEAK_SHARE)[0]
    more = _sample(metric, pool, slice(count, _TAIL_QUERIES), threads, _LOOSE_COPIES)[1]
    first = np.vstack([distances[:, :_LOOSE_COPIES], more])
    jumps = (first[:, 1:] / _LOOSE_JUMP**metric.power > first[:, :-1]) & np.isfinite(first[:, 1:])
    spacings = np.where(jumps, first[:, 1:], first[:, :1]).max(axis=1)
    spacings = spacings[spacings >= copy_eps]
    if not len(spacings):
        return copy_eps
    rarest = np.quantile(spacings, _LEAK_QUANTILE, method="lower") * _LEAK_MARGIN**metric.power
    return max(copy_eps, min(widest, float(rarest)))


@serial_blas()
def coverage_radius(metric: Metric, pool: Points, copy_eps: float, threads: int) -> float:
    """The radius within which 95% of rows have another that is no near-copy of theirs.

    So that share of new rows has one too, if they are drawn alike. `pool` is in content order.
    """
    queries, spacings = pool.take(slice(_TAIL_QUERIES)), []
    count = _FIRST_NEIGHBORS
    while queries.size and pool.size:
        distances = neighbor_distances(metric, queries, pool, threads, count)
        nearest = np.where(distances >= copy_eps, distances, np.inf).min(axis=1)
        spacings.append(nearest[np.isfinite(nearest)])
        # More neighbours, and then a thinner pool, reach past a large set of copies.
        queries = queries.take(np.isinf(nearest) & np.isfinite(distances[:, -1]))
        pool = pool.take(slice(None, None, -THINNING)) if count == NEIGHBORS else pool
        count = NEIGHBORS
    if not len(found := np.concatenate(spacings)):
        return copy_eps
    return float(np.nextafter(np.quantile(found, _COVERED, method="higher"), np.inf))


def _sample(
    metric: Metric, pool: Points, rows: slice, threads: int, count: int = NEIGHBORS
) -> tuple[Points, np.ndarray]:
    """Those of these rows that have a neighbour above zero, and their `neighbor_distances`."""
    queries = pool.take(rows)
    if not queries.size:
        return queries, np.empty((0, count))
    distances = neighbor_distances(metric, queries, pool, threads, count)
    measured = np.isfinite(distances[:, 0])
    return queries.take(measured), distances[measured]


def _copy_queries(pool: Points) -> int:
    """The radius of copies lies in a wide gap, so a rougher sample serves a small fit."""
    return min(max(pool.size // 8, _QUERIES // 4), _QUERIES)


def _least(metric: Metric) -> float:
    return max(metric.zero, float(np.finfo(float).tiny))


def _thinning_limit(distances: np.ndarray) -> float:
    """The radius beyond which clusters would drop about a quarter of the rows.

    Dense regions thin out first, and cost a model more than their share. A row with d neighbours
    stays with a chance near 1/√(1 + d), so its r-th lowers that by 1/√r - 1/√(r + 1).
    """
    steps = -np.diff(np.arange(1, distances.shape[1] + 2) ** -0.5)
    order = np.argsort(distances, axis=None)
    dropped = steps[order % len(steps)].cumsum() / len(distances)
    return float(distances.flat[order[np.searchsorted(dropped[:-1], _MAX_DROPPED)]])
