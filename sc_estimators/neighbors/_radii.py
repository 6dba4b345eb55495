"""Automatic radii, read from the nearest neighbours of a sample of rows."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._threads import serial_blas
from ._copies import copy_radius, neighbor_distances
from ._distinct import Distinct
from ._metrics import Metric

_QUERIES = 512
_MAX_DROPPED = 0.235
# The estimate of rows dropped runs high where a few hubs hold most edges, so it has a floor.
_LOWEST_QUANTILE = 0.4


class Radii(NamedTuple):
    """`eps` for clusters, and the radius of near-copies, which is never larger."""

    eps: float
    copy_eps: float


@serial_blas()
def automatic_radii(
    metric: Metric, distinct: Distinct, threads: int, within_classes: bool = True
) -> Radii:
    """`eps` is about the median distance from a row to the nearest other one of its class.

    Where most rows have near-copies, that would measure their noise, so `eps` is then the
    radius that makes each set of copies one cluster. `within_classes` has no effect on
    `copy_eps`, and takes half the time.
    """
    in_content_order = np.unique(distinct.hashes, return_index=True)[1]
    pool = distinct.points.take(in_content_order)
    queries, spans = pool.take(slice(_QUERIES)), distinct.spans()
    distances = neighbor_distances(metric, queries, pool, threads)
    measured = np.isfinite(distances[:, 0])
    if not measured.any():
        least = max(metric.zero, float(np.finfo(float).tiny))
        return Radii(least, least)
    queries, distances = queries.take(measured), distances[measured]
    copy_eps, mostly_copies = copy_radius(metric, queries, pool, distances, len(spans), threads)
    if mostly_copies:
        return Radii(copy_eps, copy_eps)

    if within_classes and len(spans) > 1:
        is_query = distinct.hashes <= distinct.hashes[in_content_order[:_QUERIES][-1]]
        found = [
            neighbor_distances(metric, rows.take(is_query[span]), rows, threads)
            for span in spans
            if is_query[span].any() and (rows := distinct.points.take(span)).size > 1
        ]
        within = np.vstack([distances[:0], *found])
        if (measured := np.isfinite(within[:, 0])).any():  # Or every class is a single point.
            distances = within[measured]
    lowest, median = np.quantile(distances[:, 0], [_LOWEST_QUANTILE, 0.5], method="higher")
    return Radii(
        max(float(np.clip(_thinning_limit(distances), lowest, median)), copy_eps), copy_eps
    )


def _thinning_limit(distances: np.ndarray) -> float:
    """The radius beyond which clusters would drop about a quarter of the rows.

    Dense regions thin out first, and cost a model more than their share. A row with d neighbours
    stays with a chance near 1/√(1 + d), so its r-th lowers that by 1/√r - 1/√(r + 1).
    """
    steps = -np.diff(np.arange(1, distances.shape[1] + 2) ** -0.5)
    order = np.argsort(distances, axis=None, kind="stable")
    dropped = steps[order % len(steps)].cumsum() / len(distances)
    return float(distances.flat[order[np.searchsorted(dropped[:-1], _MAX_DROPPED)]])
