"""How far each member of a cluster lies from the cluster's mean."""

from __future__ import annotations

import math

import numpy as np

from .._jit import kernel, lean_kernel
from .._threads import blocks, thread_map
from . import gpu
from ._distances import distance, squared_norm
from ._frame import Points
from ._gpu_rows import is_resident, pieces


def distances_to_means(
    members: Points, weights: np.ndarray, starts: np.ndarray, cosine: bool, threads: int
) -> np.ndarray:
    """Cluster c is ``members[starts[c]:starts[c + 1]]``. Under `cosine`, rows are unit vectors.

    Rows are taken relative to the cluster's first, so a large offset costs no precision.
    """
    dimensions, sizes, on_gpu = members.values.shape[1], np.diff(starts), is_resident(members)
    size = pieces(members.size, dimensions)[0].stop if on_gpu else max(2**20 // dimensions, 1)
    shares = weights / np.add.reduceat(weights, starts[:-1]).repeat(sizes)
    distances = np.zeros(members.size)

    def measure(clusters: np.ndarray) -> None:
        own = starts[clusters[0] : clusters[-1] + 2]
        span = slice(own[0], own[-1])
        rows, weight, out = members.take(span), shares[span], distances[span]
        if on_gpu:
            out[:] = gpu.distances_to_means(rows, weight, own - own[0], cosine)
            return
        if len(clusters) > 1:
            _measure_clusters(*rows.load(), weight, own - own[0], cosine, out)
            return
        origin, mean = rows.take(slice(1)).copy().values[0], np.zeros(dimensions)
        for piece in blocks(rows.size, size):
            _add_offsets(*rows.take(piece).load(), weight[piece], origin, cosine, mean)
        for piece in blocks(rows.size, size):
            _measure_offsets(*rows.take(piece).load(), origin, cosine, mean, out[piece])

    # Small clusters are read many at a time, and a large one in pieces.
    cuts = (np.diff(starts[:-1] // size) > 0) | (sizes[1:] > size)
    groups = np.split(np.arange(len(sizes)), np.flatnonzero(cuts) + 1)
    list(thread_map(measure, groups, 1 if on_gpu else threads))
    return distances


@kernel
def _measure_clusters(
    X: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    starts: np.ndarray,
    cosine: bool,
    out: np.ndarray,
) -> None:
    mean = np.empty(X.shape[1])
    for cluster in range(len(starts) - 1):
        start, stop = starts[cluster], starts[cluster + 1]
        if stop - start > 1:
            mean[:] = 0.0
            _add_offsets(X, rows[start:stop], shares[start:stop], X[rows[start]], cosine, mean)
            _measure_offsets(X, rows[start:stop], X[rows[start]], cosine, mean, out[start:stop])


@kernel
def _add_offsets(
    X: np.ndarray,
    rows: np.ndarray,
    shares: np.ndarray,
    origin: np.ndarray,
    cosine: bool,
    mean: np.ndarray,
) -> None:
    offset = np.empty(len(mean))
    for member in range(len(rows)):
        _subtract(X[rows[member]], origin, cosine, offset)
        for column in range(len(mean)):
            mean[column] += shares[member] * offset[column]


@kernel
def _measure_offsets(
    X: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    cosine: bool,
    mean: np.ndarray,
    out: np.ndarray,
) -> None:
    offset = np.empty(len(mean))
    for member in range(len(rows)):
        _subtract(X[rows[member]], origin, cosine, offset)
        out[member] = distance(offset, mean, False)


@lean_kernel
def _subtract(x: np.ndarray, y: np.ndarray, cosine: bool, out: np.ndarray) -> None:
    x_gain = 1 / math.sqrt(squared_norm(x)) if cosine else 1.0
    y_gain = 1 / math.sqrt(squared_norm(y)) if cosine else 1.0
    for column in range(len(out)):
        out[column] = x[column] * x_gain - y[column] * y_gain
