"""The edges between two blocks of rows: quantise, screen in Triton, and measure the survivors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from ... import _device
from ..._threads import blocks, check_interrupt
from ..._validation import float_type
from .._cascade import Block, Plan, pairs_below
from .._codes import floor_of, fold, short_errors
from .._edges import Edges
from .._frame import Points
from .._gpu_rows import is_resident, on_gpu, pieces
from .._products import PANEL
from ._distances import coordinates, measure

PRODUCT_COST = 2e-6
"""For `plan_codes`: an estimate, from about half of an H100's rated int8 speed."""
_LAUNCH_ROWS = 2**14  # As codes of 512 columns, they fit any recent GPU's second-level cache.
_MOST_BLOCK_ROWS = 2**21  # A launch then has fewer than 2¹⁶ tiles of columns.
_ENTRIES, _ENTRIES_AT_ONCE = 2**22, 2**18


def block_rows(plan: Plan, *sides: Points) -> int:
    """How many rows, over both blocks, half of the GPU's free memory holds."""
    sent = [np.dtype(float_type(p.values.dtype)).itemsize for p in sides if not is_resident(p)]
    row_bytes = max(sent, default=0) * len(plan.frame.centre) + plan.shortener.length + 128
    return min(_device.free_gpu_memory() // 2 // row_bytes, _MOST_BLOCK_ROWS)


def search_blocks(plan: Plan, a: Block, b: Block, below: int, threads: int) -> Iterator[Edges]:
    """As `_cascade.search_blocks`."""
    from ._triton import TILE, WORD, screen  # It imports torch.

    x = on_gpu(a.points, threads)
    y = x if b is a else on_gpu(b.points, threads)
    left = _encode(x, plan)
    right = left if b is a else _encode(y, plan)
    xp = _device.cupy()
    ends = [(side.values.array, xp.asarray(side.rows)) for side in (x, y)]
    # One tile of rows fits, whatever survives.
    entries = xp.empty((max(_ENTRIES, TILE * (y.size // WORD + 1)), 3), np.int32)
    total, top, height = max(pairs_below(x.size, y.size, below), 1), 0, _LAUNCH_ROWS
    while top < x.size:
        check_interrupt()
        rows = slice(top, min(top + height, x.size))
        count = screen(left, right, rows, y.size, below, entries)
        if count > len(entries):
            height = max(height * len(entries) // count // 2 // TILE, 1) * TILE
            continue
        found = [_settle(entries[part], ends, plan) for part in blocks(count, _ENTRIES_AT_ONCE)]
        yield Edges.join(
            found, pairs_below(rows.stop - top, y.size, top + below) / total, rows.stop
        )
        top = rows.stop
        if 4 * count < len(entries):
            height = min(2 * height, _LAUNCH_ROWS)


def set_bits(words: Any, width: int) -> tuple[Any, Any]:
    """For each set bit of some unsigned words, the word's position and the bit's."""
    xp = _device.cupy()
    return xp.nonzero((words[:, None] >> xp.arange(width, dtype=words.dtype)) & 1)


def _encode(points: Points, plan: Plan) -> tuple[Any, Any]:
    """Short codes and floors, as `_codes.encode` makes them, though from float64 coordinates."""
    from ._triton import DEPTH, TILE

    xp, (_, frame, shortener) = _device.cupy(), plan
    projection, length, step = shortener
    padded = -(-points.size // TILE) * TILE
    codes = xp.zeros((padded, -(-length // DEPTH) * DEPTH), np.int8)
    floors = xp.zeros(padded, np.int32)
    projection = None if projection is None else xp.asarray(projection.astype(np.float64))
    for part in pieces(points.size, len(frame.centre)):
        w = coordinates(frame, points.take(part))
        errors = short_errors(xp.sqrt((w * w).sum(axis=1)), len(frame.centre), shortener)
        folded = fold((w[:, :length] if projection is None else w @ projection) * (1 / step))
        rounded = xp.rint(folded)
        squares, residuals = ((v * v).sum(axis=1) for v in (rounded, folded - rounded))
        codes[part, :length] = rounded.astype(np.int8)
        lowest = floor_of(squares, xp.sqrt(residuals), errors, frame.outer / step, length)
        floors[part] = lowest.astype(np.int32)
    return codes, floors


def _settle(entries: Any, ends: list[tuple], plan: Plan) -> tuple[np.ndarray, np.ndarray]:
    """The places and words of the survivors that are neighbours."""
    from ._triton import WORD

    check_interrupt()
    xp = _device.cupy()
    positions, bits = set_bits(entries[:, 2].astype(np.uint32), WORD)
    i, j = entries[positions, 0], entries[positions, 1] + bits
    x, y = ((values, rows[k]) for (values, rows), k in zip(ends, (i, j), strict=True))
    is_edge = xp.zeros((len(entries), WORD), np.uint64)
    is_edge[positions, bits] = measure(x, y, plan.frame.cosine) < plan.eps
    words = (is_edge << xp.arange(WORD, dtype=np.uint64)).sum(axis=1).get()
    places, words = entries[:, :2].get()[words != 0], words[words != 0]
    places[:, 1], shifts = np.divmod(places[:, 1], PANEL)
    return np.ascontiguousarray(places), words << shifts.astype(np.uint64)
