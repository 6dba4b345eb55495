"""Screens: which pairs of a tile have ``short[i]·short[j] >= floors[i] + floors[j]``.

A screen knows nothing of distances. It is given whole leaves of rows, some panels of columns,
and a verdict on each block, and answers with a mask (see `_masks`). Only the bits of real rows and
columns, in blocks that are `UNKNOWN`, mean anything.
"""

from __future__ import annotations

import numpy as np

from .. import _device
from .._jit import kernel
from .._threads import blocks
from ._bounds import LEAF, UNKNOWN
from ._codes import Codes
from ._products import BLOCK_ROWS, PANEL, aligned_zeros, screen_block


class VnniScreen:
    """Multiplies in int8."""

    product_cost = 0.0019

    def __init__(self, rows: Codes, columns: Codes) -> None:
        self._rows = rows.short
        # The instruction takes one unsigned side: adding 128 to the columns adds 128 times
        # a row's sum to its products, and so to its floor.
        self._row_floors = rows.floors + 128 * np.einsum("ij->i", rows.short, dtype=np.int32)
        self._starts = -columns.floors
        words = columns.short.view(np.uint32)
        panels = words.reshape(-1, PANEL, words.shape[1]).transpose(0, 2, 1)
        aligned = aligned_zeros(panels.shape, np.uint32)
        self._panels = np.bitwise_xor(panels, np.uint32(0x80808080), out=aligned)

    def __call__(self, rows: slice, panels: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
        left = self._rows[rows], self._row_floors[rows]
        return _vnni_tile(*left, self._panels, self._starts, panels, verdicts)


@kernel
def _vnni_tile(
    rows: np.ndarray,
    floors: np.ndarray,
    columns: np.ndarray,
    starts: np.ndarray,
    panels: np.ndarray,
    verdicts: np.ndarray,
) -> np.ndarray:
    """One panel stays in the first-level cache while every row of the tile passes it."""
    mask = np.empty((len(panels), len(rows)), np.uint64)
    for slot, panel in enumerate(panels):
        for leaf in range(verdicts.shape[1]):
            if verdicts[slot, leaf] != UNKNOWN:
                continue
            for row in range(leaf * LEAF, (leaf + 1) * LEAF, BLOCK_ROWS):
                screen_block(
                    np.intp(rows.ctypes.data) + row * rows.strides[0],
                    np.intp(floors.ctypes.data) + row * 4,
                    np.intp(columns.ctypes.data) + panel * columns.strides[0],
                    np.intp(starts.ctypes.data) + panel * PANEL * 4,
                    columns.shape[1],
                    np.intp(mask.ctypes.data) + slot * mask.strides[0] + row * 8,
                )
    return mask


class Float32Screen:
    """Multiplies the same codes in float32, through BLAS, on any processor."""

    product_cost = 0.011
    _PANELS = 4  # Products are compared before they leave the cache.

    def __init__(self, rows: Codes, columns: Codes) -> None:
        self._rows = rows.short
        self._row_floors = rows.floors.astype(np.float32)
        self._panels = columns.short.reshape(-1, PANEL, columns.short.shape[1])
        self._panel_floors = columns.floors.astype(np.float32).reshape(-1, PANEL)

    def __call__(self, rows: slice, panels: np.ndarray, verdicts: np.ndarray) -> np.ndarray:
        left, floors = self._rows[rows].astype(np.float32), self._panel_floors[panels]
        mask = np.empty((len(panels), len(left)), np.uint64)
        for part in blocks(len(panels), self._PANELS):
            if UNKNOWN in verdicts[part]:
                right = self._panels[panels[part]].reshape(-1, left.shape[1])
                products = left @ right.astype(np.float32).T
                _compare(products, self._row_floors[rows], floors[part].ravel(), mask[part])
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
