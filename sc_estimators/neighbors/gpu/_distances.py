"""Distances on whole arrays, to the same bit as `neighbors._distances` defines them."""

from __future__ import annotations

import threading
from typing import Any

import numpy as np

from ... import _device
from .._distances import LARGE, SMALL, is_beyond_doubt, rescaling
from .._frame import Frame, Points, to_frame
from .._gpu_rows import as_float64, pieces

_one_at_a_time = threading.Lock()


def coordinates(frame: Frame, points: Points, dtype: type = np.float64) -> Any:
    """`Frame.coordinates` of resident `points`."""
    x = as_float64(points)
    half = 0.5 / _norms(x)[:, None] if frame.cosine else 0.5
    half_centre = _device.cupy().asarray(frame.centre / 2)
    return to_frame(x, half, half_centre, 2 * frame.scale).astype(dtype, copy=False)


def pair_distances(a: Points, b: Points, cosine: bool) -> np.ndarray:
    """The distance from each row of `a` to the row of `b` at the same position."""
    # Classes that run side by side all come here, and each piece is sized to the whole memory.
    with _one_at_a_time, a.values.array.device:
        found = [
            _by_definition(as_float64(a.take(part)), as_float64(b.take(part)), cosine).get()
            for part in pieces(a.size, a.values.shape[1])
        ]
    return np.concatenate([np.empty(0), *found])


def are_neighbors(x: Any, y: Any, cosine: bool, eps: float) -> Any:
    """For float64 rows side by side. The ordered sum is taken only within rounding of `eps`."""
    xp = _device.cupy()
    if cosine:
        quick = 1.0 - (x * y).sum(axis=1) / (_norms(x) * _norms(y))
    else:
        quick = _norms(x - y)
        quick = xp.where((quick > SMALL**0.5) & (quick < LARGE**0.5), quick, np.nan)
    doubts = xp.flatnonzero(~is_beyond_doubt(quick, eps, x.shape[1], 8, cosine))
    if len(doubts):
        quick[doubts] = _by_definition(x[doubts], y[doubts], cosine)
    return quick < eps


def distances_to_means(
    members: Points, shares: np.ndarray, starts: np.ndarray, cosine: bool
) -> np.ndarray:
    """As in `neighbors._centres`, for clusters whose means fit the memory together."""
    xp, dimensions = _device.cupy(), members.values.shape[1]
    clusters = xp.asarray(np.arange(len(starts) - 1).repeat(np.diff(starts)))

    def read(points: Points) -> Any:
        x = as_float64(points)
        return x * (1 / _norms(x)[:, None]) if cosine else x

    origins, parts = read(members.take(starts[:-1])), pieces(members.size, dimensions)
    means, distances = xp.zeros_like(origins), np.empty(members.size)
    for part in parts:
        offsets = read(members.take(part)) - origins[clusters[part]]
        xp.add.at(means, clusters[part], xp.asarray(shares[part, None]) * offsets)
    for part in parts:
        offsets = read(members.take(part)) - origins[clusters[part]]
        distances[part] = _by_definition(offsets, means[clusters[part]], False).get()
    return distances


def _norms(x: Any) -> Any:
    return _device.cupy().sqrt((x * x).sum(axis=1))


def _by_definition(x: Any, y: Any, cosine: bool) -> Any:
    """Each product is an operation of its own, so none is fused with an addition."""
    xp = _device.cupy()
    if cosine:
        xy, xx, yy = (_sums(a * b) for a, b in ((x, y), (x, x), (y, y)))
        return xp.maximum(1.0 - xy / xp.sqrt(xx * yy), 0.0)
    differences = x - y
    totals = _sums(differences * differences)
    if bool(((scales := rescaling(totals)) != 1).any()):
        differences *= scales[:, None]
        totals = _sums(differences * differences)
    return xp.sqrt(totals) / scales


def _sums(terms: Any) -> Any:
    from ._triton import sum_in_order  # It imports torch.

    xp = _device.cupy()
    sums = xp.empty(len(terms), np.float64)
    sum_in_order(xp.ascontiguousarray(terms), sums)
    return sums
