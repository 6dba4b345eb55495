"""Screens: which pairs of a tile have ``short[i]·short[j] >= floors[i] + floors[j]``.

A screen knows nothing of distances. It answers with a mask of shape (panels, rows): bit c of
``mask[p, r]`` stands for the tile's row r and column ``64 p + c``. Tiles start on multiples of
`ALIGNMENT`. Bits past the last row or column mean nothing.
"""

from __future__ import annotations

import numpy as np

from .. import _device
from .._jit import kernel
from .._threads import blocks
from ._codes import Codes
from ._products import BLOCK_ROWS, PANEL, aligned_zeros, screen_block

ALIGNMENT = BLOCK_ROWS * PANEL


def _padded(array: np.ndarray, multiples: tuple[int, ...], dtype: type) -> np.ndarray:
    shape = [-(-size // step) * step for size, step in zip(array.shape, multiples, strict=True)]
    padded: np.ndarray = np.zeros(shape, dtype)
    padded[tuple(map(slice, array.shape))] = array
    return padded


def _empty_mask(rows: slice, columns: slice, row_multiple: int) -> np.ndarray:
    panels = -((columns.start - columns.stop) // PANEL)
    return np.empty((panels, -((rows.start - rows.stop) // row_multiple) * row_multiple), np.uint64)


class VnniScreen:
    """Multiplies in int8."""

    product_cost = 0.0019

    def __init__(self, rows: Codes, columns: Codes) -> None:
        self._rows = _padded(rows.short, (BLOCK_ROWS, 4), np.int8)
        # The instruction takes one unsigned side: adding 128 to the columns adds 128 times
        # a row's sum to its products, and so to its floor.
        floors = rows.floors + 128 * rows.short.sum(axis=1, dtype=np.int32)
        self._row_floors = _padded(floors, (BLOCK_ROWS,), np.int32)
        self._starts = _padded(-columns.floors, (PANEL,), np.int32)
        words = _padded(columns.short, (PANEL, 4), np.int8).view(np.uint32)
        panels = words.reshape(-1, PANEL, words.shape[1]).transpose(0, 2, 1)
        aligned = aligned_zeros(panels.shape, np.uint32)
        self._panels = np.bitwise_xor(panels, np.uint32(0x80808080), out=aligned)

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        mask = _empty_mask(rows, columns, BLOCK_ROWS)
        _vnni_tile(
            self._rows[rows.start :],
            self._row_floors[rows.start :],
            self._panels[columns.start // PANEL :],
            self._starts[columns.start :],
            mask,
        )
        return mask


@kernel
def _vnni_tile(
    rows: np.ndarray, floors: np.ndarray, panels: np.ndarray, starts: np.ndarray, mask: np.ndarray
) -> None:
    """One panel stays in the first-level cache while every row of the tile passes it."""
    for panel in range(mask.shape[0]):
        for row in range(0, mask.shape[1], BLOCK_ROWS):
            screen_block(
                np.intp(rows.ctypes.data) + row * rows.strides[0],
                np.intp(floors.ctypes.data) + row * 4,
                np.intp(panels.ctypes.data) + panel * panels.strides[0],
                np.intp(starts.ctypes.data) + panel * PANEL * 4,
                panels.shape[1],
                np.intp(mask.ctypes.data) + panel * mask.strides[0] + row * 8,
            )


class Float32Screen:
    """Multiplies the same codes in float32, through BLAS, on any processor."""

    product_cost = 0.011
    _COLUMNS = 4 * PANEL  # Products are compared before they leave the cache.

    def __init__(self, rows: Codes, columns: Codes) -> None:
        self._rows = rows.short
        self._row_floors = rows.floors.astype(np.float32)
        self._columns = _padded(columns.short, (PANEL, 1), np.int8)
        self._column_floors = _padded(columns.floors, (PANEL,), np.float32)

    def __call__(self, rows: slice, columns: slice) -> np.ndarray:
        mask = _empty_mask(rows, columns, 1)
        span = slice(columns.start, columns.start + len(mask) * PANEL)
        left, right = self._rows[rows].astype(np.float32), self._columns[span]
        floors = self._column_floors[span]
        for part in blocks(len(right), self._COLUMNS):
            products = left @ right[part].astype(np.float32).T
            _compare(products, self._row_floors[rows], floors[part], mask[part.start // PANEL :])
        return mask


@kernel
def _compare(
    products: np.ndarray, row_floors: np.ndarray, column_floors: np.ndarray, mask: np.ndarray
) -> None:
    for row in range(len(products)):
        for panel in range(products.shape[1] // PANEL):
            first = np.uint64(panel * PANEL)
            low = high = np.uint32(0)
            for bit in range(32):  # Two 32-bit halves vectorise twice as wide as one word.
                a, b = first + np.uint64(bit), first + np.uint64(bit + 32)
                flag = np.uint32(1 << bit)
                floor = row_floors[row]
                low = np.uint32(low | flag * (products[row, a] >= floor + column_floors[a]))
                high = np.uint32(high | flag * (products[row, b] >= floor + column_floors[b]))
            mask[panel, row] = np.uint64(low) | np.uint64(high) << np.uint64(32)


def best_screen() -> type[VnniScreen] | type[Float32Screen]:
    """The fastest screen that this processor runs."""
    return VnniScreen if _device.has_vnni() else Float32Screen
