"""The edges between two blocks of rows: bound each tile, screen it, and settle the survivors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _device
from .._jit import kernel, prefetch
from .._threads import blocks, check_interrupt, thread_map
from .._validation import is_float_array
from ._bounds import CLOSE, LEAF, LEAVES_PER_STRIP, STRIP, UNKNOWN, Bounds
from ._codes import Shortener, encode, judge_pair
from ._crowded import CROWD, bound_crowded
from ._distances import keep_neighbors
from ._edges import Edges
from ._frame import Frame, Points
from ._masks import by_panel, list_pairs, list_words, move_blocks, pack_pairs, trim
from ._products import CHUNK, PANEL, shifted_product
from ._screen import best_screen

_TILE_LEAVES = 16  # Beside a strip's codes, the mask fits the second-level cache.
_TASK_LEAVES = 4 * _TILE_LEAVES
SHORT_ROW = 16
"""Rows this short are copied side by side, and are then as cheap to compare as their codes."""
_MOST_BATCH_VALUES = 2**24
_BATCH_PAIRS = 2**13  # Fewer survivors wait for more, since each call holds the GIL for a while.
_INT32_SAFE_COLUMNS = 2**16  # 127 × 255 times this is below 2³¹.


class Plan(NamedTuple):
    """What all the blocks of one search share."""

    eps: float
    frame: Frame
    shortener: Shortener


class Block(NamedTuple):
    """Consecutive rows of one side of a search. Without `bounds`, every tile is screened."""

    points: Points
    bounds: Bounds | None

    def take(self, rows: slice) -> Block:
        return Block(self.points.take(rows), self.bounds and self.bounds.take(rows))


class _Task(NamedTuple):
    """A strip of rows against some leaves of columns."""

    rows: slice
    leaves: np.ndarray
    verdicts: np.ndarray
    share: float
    done: int


def pairs_below(rows: int, columns: int, below: int) -> int:
    """How many pairs (i, j) of a block have ``j < i + below``."""
    first, full = (min(max(edge - below, 0), rows) for edge in (0, columns))
    return (full - first) * (first + full - 1 + 2 * below) // 2 + (rows - full) * columns


def search_directly(a: Points, b: Points, below: int, cosine: bool, eps: float) -> Edges:
    """`search_blocks` for so few pairs that measuring them all is fastest."""
    pairs = np.ascontiguousarray(np.argwhere(np.tri(a.size, b.size, below - 1, bool)), np.int32)
    places, words = pack_pairs(keep_neighbors(pairs, *a.load(), *b.load(), cosine, eps))
    return Edges(places, words, 1.0, a.size)


def search_blocks(plan: Plan, a: Block, b: Block, below: int, threads: int) -> Iterator[Edges]:
    """Yield the edges (i, j) from `a` to `b` that have ``j < i + below``, strip by strip."""
    eps, frame, shortener = plan
    dimensions = len(frame.centre)
    is_short = dimensions <= SHORT_ROW
    x = a.points.copy() if is_short else a.points
    y = x if b is a else b.points.copy() if is_short else b.points
    left = encode(x, frame, shortener, threads)
    right = left if b is a else encode(y, frame, shortener, threads)
    screen, radii = best_screen()(left, right), (frame.inner, frame.outer)
    can_crowd = _device.has_vnni() and dimensions <= _INT32_SAFE_COLUMNS

    def search(task: _Task) -> Edges:
        found, waiting, count = [], [], 0
        for tile in blocks(len(task.leaves), _TILE_LEAVES):
            check_interrupt()
            sure, survivors = screen_tile(task.rows, task.leaves[tile], task.verdicts[tile])
            found += sure
            waiting.append(survivors)
            count += len(survivors)
            if count >= _BATCH_PAIRS or tile.stop == len(task.leaves):
                pairs = np.concatenate(waiting)
                for part in blocks(len(pairs), _MOST_BATCH_VALUES // dimensions + 1):
                    check_interrupt()
                    found += settle(pairs[part])
                waiting, count = [], 0
        return Edges.join(found, task.share, task.done)

    def screen_tile(
        strip: slice, leaves: np.ndarray, verdicts: np.ndarray
    ) -> tuple[list[tuple], np.ndarray]:
        """The edges that are settled a block at a time, and the pairs that are left."""
        top, height = strip.start, -((strip.start - strip.stop) // LEAF)
        rows = slice(top, top + height * LEAF)
        panels, verdicts = by_panel(leaves, verdicts, height)
        mask = screen(rows, panels, verdicts)
        counts, most = trim(mask, panels, verdicts, strip.stop - top, y.size, top + below)
        if most < CROWD:
            return [], list_pairs(mask, panels, top, counts)
        sure, is_close = np.zeros_like(mask), verdicts == CLOSE
        move_blocks(mask, sure, is_close)
        counts[is_close] = 0
        if can_crowd:
            codes = left.full[rows], left.terms[rows], right.full, right.terms
            bound_crowded(mask, sure, counts >= CROWD, panels, dimensions, *codes, *radii)
        return [list_words(sure, panels, top)], list_pairs(mask, panels, top, counts)

    def settle(pairs: np.ndarray) -> list[tuple]:
        found = []
        if not is_short:
            products = _code_products(pairs, left.full, right.full)
            accepted, pairs = _bound_survivors(pairs, products, left.terms, right.terms, *radii)
            found.append(pack_pairs(accepted))
        return [*found, pack_pairs(_recheck(pairs, x, y, frame.cosine, eps))]

    yield from thread_map(search, _tasks(a, b, below, frame), threads)


def _recheck(pairs: np.ndarray, x: Points, y: Points, cosine: bool, eps: float) -> np.ndarray:
    """`keep_neighbors`. Of rows that cannot be read in place, only those named are converted."""
    if not len(pairs):
        return pairs
    if is_float_array(x.values) and is_float_array(y.values):
        return keep_neighbors(pairs, *x, *y, cosine, eps)
    (rows, i), (columns, j) = (np.unique(side, return_inverse=True) for side in pairs.T)
    ends = *x.take(rows).load(), *y.take(columns).load()
    i, j = keep_neighbors(np.column_stack([i, j]).astype(np.int32), *ends, cosine, eps).T
    return np.column_stack([rows[i], columns[j]])


def _tasks(a: Block, b: Block, below: int, frame: Frame) -> Iterator[_Task]:
    columns = b.points.size
    total = max(pairs_below(a.points.size, columns, below), 1)
    for strip, rows in enumerate(blocks(a.points.size, STRIP)):
        count = -(-min(max(rows.stop - 1 + below, 0), columns) // LEAF)
        if a.bounds is None or b.bounds is None:
            leaves = np.arange(count)
            verdicts = np.full((count, LEAVES_PER_STRIP), UNKNOWN, np.int8)
        else:
            leaves, verdicts = a.bounds.near(strip, b.bounds, count, frame)
        parts = blocks(max(len(leaves), 1), _TASK_LEAVES)
        share = pairs_below(rows.stop - rows.start, columns, rows.start + below) / total
        for part in parts:
            done = rows.stop if part is parts[-1] else rows.start
            yield _Task(rows, leaves[part], verdicts[part], share / len(parts), done)


@kernel
def _code_products(pairs: np.ndarray, left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """`shifted_product` for each pair. Meanwhile it draws the next panel's codes into cache."""
    products, width = np.zeros(len(pairs), np.int64), left.shape[1]
    for start in range(0, width, _INT32_SAFE_COLUMNS):
        x, y = np.intp(left.ctypes.data) + start, np.intp(right.ctypes.data) + start
        chunks = min(width - start, _INT32_SAFE_COLUMNS) // CHUNK
        offset = 0
        for pair in range(len(pairs)):
            i, j = pairs[pair, 0], pairs[pair, 1]
            offset = offset + 2 * CHUNK if offset < PANEL * width else 0
            ahead = y + ((j | (PANEL - 1)) + 1) * width + offset
            prefetch(ahead)
            prefetch(ahead + CHUNK)
            products[pair] += shifted_product(x + i * width, y + j * width, chunks)
    return products


@kernel
def _bound_survivors(
    pairs: np.ndarray,
    products: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    inner: float,
    outer: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The pairs that their full codes accept, and those that they leave unsure."""
    unsure, n_sure, n_unsure = np.empty_like(pairs), np.uint64(0), np.uint64(0)
    for pair in range(len(pairs)):
        i, j = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
        is_possible, is_sure = judge_pair(products[pair], left, i, right, j, inner, outer)
        pairs[n_sure, 0], pairs[n_sure, 1] = i, j
        unsure[n_unsure, 0], unsure[n_unsure, 1] = i, j
        n_sure += np.uint64(is_sure)
        n_unsure += np.uint64(is_possible & ~is_sure)
    return pairs[:n_sure], unsure[:n_unsure]
