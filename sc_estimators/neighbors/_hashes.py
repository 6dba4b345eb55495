"""64 bits for each row, which depend on its values, and not on their type or on the device."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _device
from .._jit import formula, kernel, scramble
from .._threads import blocks, thread_map
from ._frame import Points
from ._gpu_rows import as_float64, is_resident, pieces


def row_hashes(points: Points, threads: int) -> np.ndarray:
    """A uint64 for each of `points`."""
    dimensions = points.values.shape[1]
    if is_resident(points):
        columns = _device.cupy().arange(dimensions, dtype=np.uint64)
        values = (as_float64(points.take(part)) + 0.0 for part in pieces(points.size, dimensions))
        return np.concatenate([_term(v.view(np.uint64), columns).sum(axis=1).get() for v in values])
    parts = map(points.take, blocks(points.size, max(2**20 // dimensions, 1)))
    return np.concatenate(list(thread_map(lambda part: _hashes(*part.load()), parts, threads)))


@formula
def _term(bits: Any, column: Any) -> Any:
    return scramble(bits + (column + np.uint64(1)) * np.uint64(0x9E3779B97F4A7C15))


@kernel
def _hashes(X: np.ndarray, rows: np.ndarray) -> np.ndarray:
    hashes = np.empty(len(rows), np.uint64)
    values = np.empty(X.shape[1])
    bits = values.view(np.uint64)
    for position in range(len(rows)):
        x = X[rows[position]]
        for column in range(len(x)):
            values[column] = x[column] + 0.0  # As float64, and -0.0 as 0.0.
        total = np.uint64(0)
        for column in range(len(x)):
            total += _term(bits[column], np.uint64(column))
        hashes[position] = total
    return hashes
