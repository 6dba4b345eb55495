"""Near-copies: rows far closer to each other than the data's spacing explains.

Seen from one row, its copies end where the distance jumps from one neighbour to the next. What
lies beyond the jump is the spacing. Distances are taken across classes, since a copy may carry
any label; only the number of classes counts, so that tight classes do not pass for copies.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._progress import stage
from .._resources import Resources
from .._threads import serial_blas
from ._edges import Components, reporting
from ._frame import Points
from ._metrics import Metric, old_then_new

NEIGHBORS = 48
THINNING, _PROBES = 8, 16
# A large set needs a larger jump than a pair does, or ordinary clusters would pass for copies.
_LEAST_JUMP, _SURE_JUMP = 2.0, 10.0
_FEWEST_SETS, _NEARLY_ALL = 16, 0.95
_SHARE_OF_SPACING, _CHANCE_COPIES = 0.25, 0.002


class _Sets(NamedTuple):
    """For each query: its set's size, and the distances before and after the jump that ends it."""

    sizes: np.ndarray
    inner: np.ndarray
    outer: np.ndarray


def neighbor_distances(
    metric: Metric, queries: Points, pool: Points, threads: int, count: int = NEIGHBORS
) -> np.ndarray:
    """Each query's `count` smallest distances above zero, rising, padded with infinity."""
    nearest = metric.nearest(queries, pool, min(count + 1, pool.size), threads)
    nearest[np.isin(queries.rows, pool.rows), 0] = 0  # Some metrics put a row just off itself.
    distances = np.full((queries.size, count + 1), np.inf)
    distances[:, : nearest.shape[1]] = np.where(nearest > metric.zero, nearest, np.inf)
    return np.sort(distances, axis=1)[:, :count]


def copy_radius(
    metric: Metric,
    queries: Points,
    pool: Points,
    distances: np.ndarray,
    classes: int,
    threads: int,
    most_share: float = _SHARE_OF_SPACING,
) -> tuple[float, bool]:
    """The radius of near-copies, and whether most rows have one. `pool` is in content order.

    Where most do, it lies in the gap that most queries share. Otherwise it is a share of the
    spacing, up to `most_share`, and small enough that chance rarely reaches it.
    """
    sets = _find_sets(metric, queries, pool, distances, classes, threads)
    jumped = sets.sizes > 1
    ends = np.concatenate([sets.inner[jumped], sets.outer[jumped]])
    order = np.argsort(ends, kind="stable")
    sharing = np.where(order < len(ends) // 2, 1, -1).cumsum()
    # Each set counts once, however many rows it has.
    spacing = np.quantile(sets.outer, 0.5, method="inverted_cdf", weights=1 / sets.sizes)
    share = most_share**metric.power
    if sharing.max(initial=0) > queries.size / 2:
        # A few chance pairs also end in a jump, and would pull the radius up to their own gap.
        wide = np.flatnonzero(sharing >= _NEARLY_ALL * sharing.max())
        gaps = [sharing.argmax(), sharing.argmax() + 1], [wide[0], wide[-1] + 1]
        best, usual = (float(np.sqrt(ends[order[gap]]).prod()) for gap in gaps)
        return min(best, max(usual, float(spacing * share))), True

    # In D dimensions the r-th neighbour lies at about r^(1/D), and the rows with a neighbour
    # within a share f of the spacing are about f^D of all.
    logs = np.log(distances[:, np.isfinite(distances).all(axis=0)])
    if far := logs.shape[1] // 4:  # Clusters and copies steepen the growth at some ranks only.
        growth = np.median(logs[:, 3::4] - logs[:, :far], axis=0).min()
        share = min(share, _CHANCE_COPIES ** (growth / math.log(4)))
    return max(float(spacing * share), metric.zero, math.ulp(0)), False


def _find_sets(
    metric: Metric, queries: Points, pool: Points, distances: np.ndarray, classes: int, threads: int
) -> _Sets:
    """Sets of copies, if they are many: a few tight groups are the data's clusters or classes."""
    views = [(1, np.arange(queries.size), distances)]
    views += _far_views(metric, queries, pool, distances, threads)
    enough = min(_FEWEST_SETS, math.isqrt(pool.size))
    for least, fewest in (
        (_LEAST_JUMP, max(enough, 2 * classes)),
        (_SURE_JUMP, enough),
        (np.inf, 0),
    ):
        sets = _Sets(np.ones(queries.size), np.zeros(queries.size), distances[:, 0].copy())
        for stride, rows, seen in views:
            ranks = stride * np.arange(1, NEIGHBORS)
            needed = np.maximum(np.minimum(ranks / 2, _SURE_JUMP), least) ** metric.power
            with np.errstate(over="ignore"):
                jumps = seen[:, 1:] > needed * seen[:, :-1]
            # A few outliers beyond a jump do not make copies of the rest.
            size = np.where(np.isfinite(seen[:, -1]), pool.size // stride, np.isfinite(seen).sum(1))
            jumps &= np.arange(1, NEIGHBORS) <= np.minimum(size - 4, 0.8 * size)[:, None]
            if stride > 1:
                jumps[:, :3] = False  # A finer view saw those ranks better.
            last = jumps.shape[1] - 1 - jumps[:, ::-1].argmax(axis=1)
            inner, outer = (seen[np.arange(len(rows)), last + step] for step in (0, 1))
            is_new = jumps.any(axis=1) & (inner >= sets.outer[rows])
            for column, values in zip(sets, (ranks[last] + 1, inner, outer), strict=True):
                column[rows[is_new]] = values[is_new]
        if round(pool.size * np.mean(1 / sets.sizes)) >= fewest:
            break
    return sets


def _far_views(
    metric: Metric, queries: Points, pool: Points, distances: np.ndarray, threads: int
) -> list[tuple[int, np.ndarray, np.ndarray]]:
    """Neighbours in ever thinner samples, which reach past sets larger than `NEIGHBORS`.

    Each view is a stride, the queries that could still meet a jump, and their distances.
    """
    views, stride = [], 1
    # Within a factor of two, no row is farther from a query than this one is, or its probes.
    anchor, probes = pool.take(np.zeros(queries.size + _PROBES, np.intp)), pool.sample(_PROBES)
    others = Points(pool.values, np.append(queries.rows, probes.rows))
    spans = metric.paired(others, anchor.take(slice(others.size)), threads)
    farthest = np.maximum(spans[: queries.size], spans[queries.size :].max())
    rows = np.arange(queries.size)
    while len(rows := rows[distances[:, -1] < farthest[rows] / (_SURE_JUMP / 2) ** metric.power]):
        stride *= THINNING
        thinned = pool.take(slice(None, None, -stride))
        distances = neighbor_distances(metric, queries.take(rows), thinned, threads)
        views.append((stride, rows, distances))
    return views


@serial_blas()
def copy_groups(
    metric: Metric,
    points: Points,
    copy_eps: float,
    resources: Resources,
    verbose: bool,
    known: np.ndarray | None = None,
) -> np.ndarray:
    """Number the chains of near-copies, in the order of their first rows.

    `known` numbers the chains among the rows that were searched before, and is -1 for the rest.
    """
    known = np.full(points.size, -1) if known is None else known
    order, start = old_then_new(metric, points, known >= 0, copy_eps, resources)
    chains = Components(known[order])
    with stage("Finding near-copies", 1, verbose) as advance:
        found = metric.edges(points.take(order), None, copy_eps, resources, start)
        for batch in reporting(found, advance):
            chains.add(batch)
    return chains.labels(order)
