"""From some rows to others: the distances within ε, the nearest, and which rows have any."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .._resources import Resources
from .._threads import blocks, serial_blas
from ._edges import Advance
from ._frame import Points
from ._metrics import Metric
from ._products import PANEL
from ._stored import TooManyEdgesError, graph_within, stored_graph

_PAIR_BYTES = 40
_PROBES, _FOUND_IN_A_ROUND, _LEAST_FOR_A_ROUND = 48, 0.65, 1024
_DIRECT_ROWS, _CANDIDATES = 2048, 8
# An exact distance costs about as much as this many entries of a matrix product.
_PRODUCTS_AN_EDGE = 100


def nearby(
    metric: Metric, points: Points, targets: Points, eps: float, resources: Resources
) -> sp.csr_matrix:
    """The distances below `eps` from `points` to `targets`. Zeros among them are stored."""
    graph = stored_graph(metric, points, targets, eps, resources, pair_bytes=_PAIR_BYTES)
    return _measured(metric, points, targets, graph, resources.threads)


def nearby_in_parts(
    metric: Metric, points: Points, targets: Points, eps: float, resources: Resources
) -> Iterator[sp.csr_matrix]:
    """`nearby` for consecutive runs of `points`, which are halved until their edges fit."""
    try:
        graph = nearby(metric, points, targets, eps, resources)
    except TooManyEdgesError:
        if points.size == 1:
            raise
        for half in blocks(points.size, -(-points.size // 2)):
            yield from nearby_in_parts(metric, points.take(half), targets, eps, resources)
    else:
        yield graph


def nearest_within(
    metric: Metric, points: Points, targets: Points, eps: float, resources: Resources
) -> np.ndarray:
    """Each point's nearest target within `eps`, or -1."""
    parts = nearby_in_parts(metric, points, targets, eps, resources)
    return np.concatenate([least_columns(graph) for graph in parts])


def least_columns(graph: sp.csr_matrix) -> np.ndarray:
    """The first column of each row's least stored entry, zeros included; -1 for an empty row."""
    degrees = np.diff(graph.indptr)
    starts, columns = graph.indptr[:-1][degrees > 0], np.full(len(degrees), -1, np.intp)
    least = np.minimum.reduceat(graph.data, starts).repeat(degrees[degrees > 0])
    entries = np.flatnonzero(graph.data == least)
    columns[degrees > 0] = graph.indices[entries[np.searchsorted(entries, starts)]]
    return columns


@serial_blas()
def find_nearest(
    metric: Metric,
    points: Points,
    targets: Points,
    eps: float,
    resources: Resources,
    advance: Advance,
) -> np.ndarray:
    """Each point's nearest target, however far. `advance` is told up to 1 in all.

    A sparse ε-graph costs a fraction of a matrix product, so the search runs at `eps`, and then at
    radii that each settle most of the rows left. Only the last few are compared with every target,
    where one can be taken for the nearest if more than eight tie within float32's rounding.
    """
    threads = resources.threads
    nearest = nearest_within(metric, points, targets, eps, resources)
    left = np.flatnonzero(nearest < 0)
    advance(1 - len(left) / points.size)
    while len(left) >= _LEAST_FOR_A_ROUND:
        rows = points.take(left)
        probed = metric.nearest(rows.sample(_PROBES), targets, 1, threads)
        radius = float(np.nextafter(np.quantile(probed, _FOUND_IN_A_ROUND), np.inf))
        limit = min(rows.size * targets.size // _PRODUCTS_AN_EDGE, resources.memory // _PAIR_BYTES)
        graph = graph_within(metric, rows, targets, radius, resources, limit)
        if graph is None or not graph.nnz:
            break
        nearest[left] = least_columns(_measured(metric, rows, targets, graph, threads))
        left = np.flatnonzero(nearest < 0)
        advance((rows.size - len(left)) / points.size)
    for block in blocks(len(left), _DIRECT_ROWS):
        rows = points.take(left[block])
        distances, columns = metric.candidates(rows, targets, _CANDIDATES, threads)
        is_least = distances == distances.min(axis=1, keepdims=True)
        nearest[left[block]] = np.where(is_least, columns, targets.size).min(axis=1)
        advance(rows.size / points.size)
    return nearest


@serial_blas()
def touching(
    metric: Metric, a: Points, b: Points, eps: float, resources: Resources
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows of `a` have a neighbour in `b`, and which of `b` in `a`. No graph is stored."""
    rows, columns = (metric.arrange(p, q.size, eps, resources) for p, q in ((a, b), (b, a)))
    in_a, panels = np.zeros(a.size, bool), np.zeros(-(-b.size // PANEL), "<u8")
    for places, words, *_ in metric.edges(a.take(rows), b.take(columns), eps, resources):
        in_a[rows[places[words != 0, 0]]] = True
        np.bitwise_or.at(panels, places[:, 1], words)
    in_b = np.empty(b.size, bool)
    in_b[columns] = np.unpackbits(panels.view(np.uint8), count=b.size, bitorder="little")
    return in_a, in_b


def _measured(
    metric: Metric, points: Points, targets: Points, graph: sp.csr_matrix, threads: int
) -> sp.csr_matrix:
    lengths = metric.lengths(points, targets, graph, threads)
    return sp.csr_matrix((lengths, graph.indices, graph.indptr), graph.shape)
