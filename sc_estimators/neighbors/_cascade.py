"""From tiles to edges: screen every pair, then settle the survivors."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._jit import count_bits, kernel, lowest_bit, prefetch
from .._threads import blocks, serial_blas, thread_map
from ._codes import code_distance, encode
from ._csr import Edges
from ._distances import are_neighbors
from ._frame import Frame, Points
from ._plan import plan_codes
from ._products import CHUNK, PANEL, shifted_product
from ._screen import ALIGNMENT, best_screen

# A tile's rows, as full codes, and its mask fit the second-level cache.
_TILE_ROWS = 2 * ALIGNMENT
_TILE_COLUMNS = 8 * ALIGNMENT
_TASK_COLUMNS = 4 * _TILE_COLUMNS
_UNROLLED = 4
_INT32_SAFE_COLUMNS = 2**16  # 127 × 255 times this is below 2³¹.


def find_edges(
    a: Points, b: Points | None, cosine: bool, eps: float, threads: int
) -> Iterator[Edges]:
    """Yield the edges between `a` and `b`, or those above the diagonal within `a`."""
    within = b is None
    b = a if b is None else b
    screen_class = best_screen()
    with serial_blas():
        larger = a if a.size > b.size else b
        frame = Frame.around(larger, cosine, eps)
        pairs, rows = (
            (a.size * (a.size + 1) // 2, a.size) if within else (a.size * b.size, a.size + b.size)
        )
        shortener = plan_codes(larger, frame, pairs, rows, screen_class.product_cost)
        left = encode(a, frame, shortener, threads)
        right = left if within else encode(b, frame, shortener, threads)
        screen = screen_class(left, right)

        def search(task: tuple[slice, slice]) -> Edges:
            rows, span = task
            sure, unsure = [], []
            for start in range(span.start, span.stop, _TILE_COLUMNS):
                columns = slice(start, min(start + _TILE_COLUMNS, span.stop))
                mask = screen(rows, columns)
                _trim(mask, rows.start, rows.stop, columns.start, columns.stop, within)
                survivors = _list_pairs(mask, rows.start, start)
                products = _code_products(survivors, left.full, right.full)
                found, doubts = _bound_survivors(
                    survivors, products, left.terms, right.terms, frame.inner, frame.outer
                )
                sure.append(found)
                unsure.append(doubts)
            edges = _recheck(np.concatenate(sure), np.concatenate(unsure), *a, *b, cosine, eps)
            return Edges(edges.copy(), (rows.stop - rows.start) * (span.stop - span.start) / pairs)

        tasks = [
            (rows, slice(start, min(start + _TASK_COLUMNS, b.size)))
            for rows in blocks(a.size, _TILE_ROWS)
            for start in range(rows.start if within else 0, b.size, _TASK_COLUMNS)
        ]
        yield from thread_map(search, tasks, threads)


@kernel
def _trim(mask: np.ndarray, top: int, bottom: int, left: int, right: int, within: bool) -> None:
    """Clear the bits that lie past the tile's edges or, `within` a set, not above the diagonal."""
    every = ~np.uint64(0)
    for panel in range(mask.shape[0]):
        for row in range(bottom - top, mask.shape[1]):
            mask[panel, row] = 0
        first = left + panel * PANEL
        for i in range(max(first, top), bottom if within else 0):
            below = i - first + 1
            mask[panel, i - top] &= every << np.uint64(below) if below < PANEL else np.uint64(0)
    for row in range(bottom - top):
        mask[-1, row] &= every >> np.uint64((left - right) % PANEL)


@kernel
def _list_pairs(mask: np.ndarray, first_row: int, first_column: int) -> np.ndarray:
    """The pairs whose bit is set, panel by panel. Bits fall at random, so it avoids branches."""
    total = 0
    for panel in range(mask.shape[0]):
        for row in range(mask.shape[1]):
            total += count_bits(mask[panel, row])
    pairs, busy = np.empty((total + _UNROLLED, 2), np.int32), np.empty(mask.shape[1], np.uint32)
    count = np.uint64(0)
    for panel in range(mask.shape[0]):
        n_busy = np.uint64(0)
        for row in range(mask.shape[1]):
            busy[n_busy] = row
            n_busy += np.uint64(mask[panel, row] != 0)
        for position in range(n_busy):
            bits, slot = mask[panel, busy[position]], count
            count += np.uint64(count_bits(bits))
            while bits:  # What is written past a word's last bit, the next word overwrites.
                for _ in range(_UNROLLED):
                    pairs[slot, 0] = first_row + busy[position]
                    pairs[slot, 1] = first_column + panel * PANEL + lowest_bit(bits)
                    bits &= bits - np.uint64(1)
                    slot += np.uint64(1)
    return pairs[:total]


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
        squared, slack = code_distance(products[pair], left, i, right, j)
        if squared <= (outer + slack) ** 2:
            pairs[count, 0], pairs[count, 1] = i, j
            unsure[count] = (slack >= inner) | (squared >= (inner - slack) ** 2)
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
