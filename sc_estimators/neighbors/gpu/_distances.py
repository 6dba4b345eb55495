"""Distances on the GPU, to the same bit as `neighbors._distances` defines them."""

from __future__ import annotations

from typing import Any

import numpy as np

from ... import _device
from ..._threads import blocks
from .._distances import rescaling
from .._frame import Frame, Points, to_frame
from .._gpu_rows import as_float64, pieces

_PAIRS_AT_ONCE = 2**21


def coordinates(frame: Frame, points: Points, dtype: type = np.float64) -> Any:
    """`Frame.coordinates` of resident `points`."""
    x = as_float64(points)
    half = 0.5 / _norms(x)[:, None] if frame.cosine else 0.5
    half_centre = _device.cupy().asarray(frame.centre / 2)
    return to_frame(x, half, half_centre, 2 * frame.scale).astype(dtype, copy=False)


def pair_distances(a: Points, b: Points, cosine: bool) -> np.ndarray:
    """The distance from each row of `a` to the row of `b` at the same position."""
    xp, found = _device.cupy(), [np.empty(0)]
    with a.values.array.device:
        for part in blocks(a.size, _PAIRS_AT_ONCE):
            x, y = ((side.values.array, xp.asarray(side.rows[part])) for side in (a, b))
            found.append(measure(x, y, cosine).get())
    return np.concatenate(found)


def measure(x: tuple, y: tuple, cosine: bool) -> Any:
    """The distances of one or more pairs. Each side is (values, rows), both on the GPU."""
    from ._triton import sum_in_order  # It imports torch.

    xp = _device.cupy()
    scales, sums = xp.ones(len(x[1])), xp.empty((len(x[1]), 3))
    sum_in_order(x, y, scales, cosine, sums)
    if cosine:
        return xp.maximum(1.0 - sums[:, 0] / xp.sqrt(sums[:, 1] * sums[:, 2]), 0.0)
    if bool(((scales := rescaling(sums[:, 0])) != 1).any()):
        sum_in_order(x, y, scales, cosine, sums)
    return xp.sqrt(sums[:, 0]) / scales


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
        ends = (offsets, xp.arange(len(offsets))), (means, clusters[part])
        distances[part] = measure(*ends, False).get()
    return distances


def _norms(x: Any) -> Any:
    return _device.cupy().sqrt((x * x).sum(axis=1))
