"""The edges between two blocks of rows: bound each tile, screen it, and settle the survivors."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .. import _device
from .._jit import kernel, prefetch
from .._threads import blocks, serial_blas, thread_map
from ._bounds import CLOSE, LEAF, LEAVES_PER_STRIP, STRIP, UNKNOWN, Bounds
from ._codes import Shortener, encode, judge_pair
from ._crowded import CROWD, bound_crowded
from ._distances import are_neighbors
from ._edges import Edges
from ._frame import Frame, Points
from ._masks import list_pairs, list_words, move_blocks, pack_pairs, trim
from ._products import CHUNK, PANEL, shifted_product
from ._screen import best_screen

_TILE_LEAVES = 16  # Beside a strip's codes, the mask fits the second-level cache.
_TASK_LEAVES = 4 * _TILE_LEAVES
_PANELS = np.arange(LEAF // PANEL)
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


def search_blocks(plan: Plan, a: Block, b: Block, below: int, threads: int) -> Iterator[Edges]:
    """Yield the edges (i, j) from `a` to `b` that have ``j < i + below``, strip by strip."""
    eps, frame, shortener = plan
    with serial_blas():
        x = a.points.load()
        y = x if b is a else b.points.load()
        left = encode(x, frame, shortener, threads)
        right = left if b is a else encode(y, frame, shortener, threads)
        screen, radii = best_screen()(left, right), (frame.inner, frame.outer)
        can_crowd = _device.has_vnni() and len(frame.centre) <= _INT32_SAFE_COLUMNS

        def search(task: _Task) -> Edges:
            top, found = task.rows.start, []
            height = -((top - task.rows.stop) // LEAF)
            rows = slice(top, top + height * LEAF)
            all_panels = (task.leaves[:, None] * len(_PANELS) + _PANELS).ravel()
            all_verdicts = task.verdicts[:, :height].repeat(len(_PANELS), axis=0)
            for tile in blocks(len(all_panels), _TILE_LEAVES * len(_PANELS)):
                panels, verdicts = all_panels[tile], all_verdicts[tile]
                mask = screen(rows, panels, verdicts)
                counts = trim(mask, panels, verdicts, task.rows.stop - top, y.size, top + below)
                if counts.max() >= CROWD:
                    sure, is_close = np.zeros_like(mask), verdicts == CLOSE
                    move_blocks(mask, sure, is_close)
                    counts[is_close] = 0
                    if can_crowd:
                        codes = left.full[rows], left.terms[rows], right.full, right.terms
                        is_crowded, dimensions = counts >= CROWD, len(frame.centre)
                        bound_crowded(mask, sure, is_crowded, panels, dimensions, *codes, *radii)
                    found.append(list_words(sure, panels, top))
                pairs = list_pairs(mask, panels, top, counts)
                products = _code_products(pairs, left.full, right.full)
                pairs, unsure = _bound_survivors(pairs, products, left.terms, right.terms, *radii)
                found.append(pack_pairs(_recheck(pairs, unsure, *x, *y, frame.cosine, eps).copy()))
            return Edges.join(found, task.share, task.done)

        yield from thread_map(search, _tasks(a, b, below, frame), threads)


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
    """Keep, in place, the pairs that their full codes' terms cannot reject; flag the unsure."""
    unsure = np.empty(len(pairs), np.bool_)
    count = 0
    for pair in range(len(pairs)):
        i, j = np.uint32(pairs[pair, 0]), np.uint32(pairs[pair, 1])
        is_possible, is_sure = judge_pair(products[pair], left, i, right, j, inner, outer)
        if is_possible:
            pairs[count, 0], pairs[count, 1], unsure[count] = i, j, not is_sure
            count += 1
    return pairs[:count], unsure[:count]


@kernel
def _recheck(
    pairs: np.ndarray,
    unsure: np.ndarray,
    X: np.ndarray,
    x_rows: np.ndarray,
    Y: np.ndarray,
    y_rows: np.ndarray,
    cosine: bool,
    eps: float,
) -> np.ndarray:
    """Drop, in place, the unsure pairs that are not neighbours by definition."""
    doubts = np.empty(len(pairs) + 1, np.int64)
    n_doubts = 0
    for pair in range(len(pairs)):
        doubts[n_doubts] = pair
        n_doubts += unsure[pair]
    for position in range(n_doubts):
        ahead = doubts[min(position + 2, n_doubts - 1)]  # Rows come from far-off memory.
        for line in range(0, min(Y.strides[0], 4096), 64):
            prefetch(np.intp(Y.ctypes.data) + y_rows[pairs[ahead, 1]] * Y.strides[0] + line)
        pair = doubts[position]
        i, j = x_rows[pairs[pair, 0]], y_rows[pairs[pair, 1]]
        unsure[pair] = not are_neighbors(X, i, Y, j, cosine, eps)
    count = 0
    for pair in range(len(pairs)):
        pairs[count, 0], pairs[count, 1] = pairs[pair, 0], pairs[pair, 1]
        count += not unsure[pair]
    return pairs[:count]
