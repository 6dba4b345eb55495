"""Automatic radii, read from the nearest neighbours of a sample of rows, and near-copies."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import connected_components

from .._progress import stage
from ._distinct import Distinct, distinct_rows
from ._metrics import Metric

_QUERIES = 512
_MAX_COPIES = 128
# From one rank to the next, the median distance grows by 1.6 at most in copy-free data of two
# or more dimensions, and by 2.4 along a line.
_JUMP, _FIRST_JUMP = 2.0, 3.0
_MAX_COPY_SHARE_OF_SPACING = 0.25
_CHANCE_COPIES = 0.002
_MAX_DROPPED = 0.235
# The estimate of rows dropped runs high where a few hubs hold most edges, so it has a floor.
_LOWEST_QUANTILE = 0.4


class Radii(NamedTuple):
    """`eps` for clusters, and the radius of near-copies, which is never larger."""

    eps: float
    copy_eps: float


def automatic_radii(metric: Metric, distinct: Distinct, threads: int) -> Radii:
    """Choose both radii from distances between distinct rows of the same class.

    `eps` is the median distance to the nearest row, or less where dense regions would thin out
    too far at that radius. `copy_eps` is a fraction of the median that chance rarely reaches.
    But where most rows have near-copies, the median measures their noise. It then jumps at the
    rank where a row's copies run out, and both radii are put in the gap, so that each set of
    copies becomes one cluster.
    """
    distances = _neighbor_distances(metric, distinct, threads)
    if not distances.size and len(distinct.spans()) > 1:  # Every class is a single point.
        pooled = distinct_rows(distinct.points, np.zeros_like(distinct.classes), threads)
        distances = _neighbor_distances(metric, pooled, threads)
    if not distances.size:
        least = max(metric.zero, float(np.finfo(float).tiny))
        return Radii(least, least)

    ranks = np.isfinite(distances).mean(axis=0) > 0.5
    medians = np.sort(distances[:, ranks], axis=0)[len(distances) // 2]
    growth = (medians[1:] / medians[:-1]) ** (1 / metric.power)
    jumps = np.flatnonzero(growth > np.where(np.arange(len(growth)), _JUMP, _FIRST_JUMP))
    if len(jumps):
        radius = _middle_of_gap(distances, medians[jumps[-1]], medians[jumps[-1] + 1])
        return Radii(radius, radius)

    # In D dimensions the r-th neighbour lies at about (r - 1/3)^(1/D), and the share of rows
    # with a neighbour within a fraction f of the median is about f^D.
    rank = min(len(medians), 8)
    dimension = math.log(1.5 * rank - 0.5) / max(math.log(medians[rank - 1] / medians[0]), 1e-9)
    fraction = _MAX_COPY_SHARE_OF_SPACING**metric.power
    if rank > 1:
        fraction = min(fraction, _CHANCE_COPIES ** (1 / dimension))
    copy_eps = max(float(medians[0] * fraction), metric.zero, math.ulp(0))
    lowest = float(np.quantile(distances[:, 0], _LOWEST_QUANTILE, method="lower"))
    eps = min(float(medians[0]), max(_thinning_limit(distances), lowest))
    return Radii(max(eps, copy_eps), copy_eps)


def _thinning_limit(distances: np.ndarray) -> float:
    """The radius beyond which clusters would drop about a quarter of the rows.

    A row with d neighbours stays with a chance near 1/√(1 + d), so its r-th neighbour lowers
    that chance by 1/√r - 1/√(r + 1).
    """
    steps = -np.diff(np.arange(1, distances.shape[1] + 2) ** -0.5)
    order = np.argsort(distances, axis=None, kind="stable")
    dropped = steps[order % len(steps)].cumsum() / len(distances)
    return float(distances.flat[order[np.searchsorted(dropped[:-1], _MAX_DROPPED)]])


def _neighbor_distances(metric: Metric, distinct: Distinct, threads: int) -> np.ndarray:
    """Rising, non-zero distances within their class for sampled rows, padded with infinity."""
    spans = [span for span in distinct.spans() if span.stop - span.start > 1]
    total = sum(span.stop - span.start for span in spans)
    # Copies come in many small sets. A few large ones are the data's own clusters.
    count = min(math.isqrt(total), _MAX_COPIES) + 1
    found = [np.empty((0, count))]
    for span, quota in zip(spans, _quotas(distinct, spans, total), strict=True):
        if quota:
            pool = distinct.points.take(span)
            nearest = metric.nearest(pool.take(slice(quota)), pool, min(count, pool.size), threads)
            nearest[:, 0] = 0  # The row itself, which some metrics put a rounding error away.
            padding = np.full((quota, count - nearest.shape[1]), np.inf)
            found.append(np.hstack([np.where(nearest > metric.zero, nearest, np.inf), padding]))
    distances = np.sort(np.vstack(found), axis=1)
    return distances[np.isfinite(distances[:, 0])]


def _quotas(distinct: Distinct, spans: list[slice], total: int) -> np.ndarray:
    """Queries for each class, by its size. Content, not the classes' names, settles rounding."""
    sizes = np.array([span.stop - span.start for span in spans], np.int64)
    if total <= _QUERIES:
        return sizes
    firsts = distinct.points.take(np.array([span.start for span in spans]))
    order = np.argsort(distinct_rows(firsts, np.zeros_like(sizes), 1).inverse, kind="stable")
    quotas = np.empty_like(sizes)
    quotas[order] = np.diff(np.cumsum(sizes[order]) * _QUERIES // total, prepend=0)
    return quotas


def _middle_of_gap(distances: np.ndarray, low: float, high: float) -> float:
    """The geometric middle of the widest stretch from `low` to `high` with no distance in it."""
    between = np.sort(distances[(distances >= low) & (distances <= high)])
    widest = np.argmax(between[1:] / between[:-1])
    return math.sqrt(between[widest]) * math.sqrt(between[widest + 1])


def copy_groups(
    metric: Metric, distinct: Distinct, copy_eps: float, threads: int, verbose: bool
) -> np.ndarray:
    """Number the chains of near-copies among the distinct rows, whatever their classes."""
    with stage("Finding near-copies", 1, verbose) as advance:
        graph = metric.graph(distinct.points, None, copy_eps, threads, advance)
    return connected_components(graph, directed=False)[1]
