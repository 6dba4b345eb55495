"""From tiles to edges: screen every pair, then settle the survivors."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from .._jit import kernel, lowest_bit
from .._threads import blocks, serial_blas, thread_map
from ._codes import encode
from ._csr import Edges
from ._distances import are_neighbors
from ._frame import Frame, Points
from ._plan import plan_codes
from ._screen import ALIGNMENT, best_screen
from ._vnni import PANEL

# A tile's rows, as full codes, and its mask fit the second-level cache.
_TILE_ROWS = 2 * ALIGNMENT
_TILE_COLUMNS = 8 * ALIGNMENT
_TASK_COLUMNS = 4 * _TILE_COLUMNS
_INT32_SAFE_COLUMNS = 2**17  # 127² times this is below 2³¹.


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
                mask = screen(rows, slice(start, min(start + _TILE_COLUMNS, span.stop)))
                found, doubts = _bound_survivors(
                    mask,
                    np.empty((int(np.bitwise_count(mask).sum()), 2), np.int32),
                    (rows.start, rows.stop, start, span.stop),
                    within,
                    (left.full, left.terms, right.full, right.terms),
                    frame.inner,
                    frame.outer,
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
def _code_product(x: np.ndarray, y: np.ndarray) -> int:
    total = 0
    for start in range(0, len(x), _INT32_SAFE_COLUMNS):
        part = np.int32(0)
        for column in range(np.uint64(start), np.uint64(min(start + _INT32_SAFE_COLUMNS, len(x)))):
            part = np.int32(part + np.int32(x[column]) * np.int32(y[column]))
        total += part  # type: ignore[assignment]
    return total


@kernel
def _bound_survivors(
    mask: np.ndarray,
    pairs: np.ndarray,
    tile: tuple[int, int, int, int],
    within: bool,
    codes: tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray],
    inner: float,
    outer: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Put in `pairs` those of the mask that the full codes cannot reject; flag the unsure."""
    first_row, row_stop, first_column, column_stop = tile
    left, left_terms, right, right_terms = codes
    unsure = np.empty(len(pairs), np.bool_)
    count = 0
    for panel in range(len(mask)):
        for i in range(first_row, row_stop):
            bits = mask[panel, i - first_row]
            while bits:
                j = first_column + panel * PANEL + lowest_bit(bits)
                bits &= bits - np.uint64(1)
                if j >= column_stop or (within and j <= i):
                    continue
                product = _code_product(left[i], right[j]) * left_terms[i, 0] * right_terms[j, 0]
                squared = left_terms[i, 1] + right_terms[j, 1] - 2 * product
                slack = left_terms[i, 2] + right_terms[j, 2]
                pairs[count, 0], pairs[count, 1] = i, j
                unsure[count] = (slack >= inner) | (squared >= (inner - slack) ** 2)
                count += squared <= (outer + slack) ** 2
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
    count = 0
    for pair in range(len(pairs)):
        i, j = pairs[pair, 0], pairs[pair, 1]
        if not unsure[pair] or are_neighbors(X[x_rows[i]], Y[y_rows[j]], cosine, eps):
            pairs[count, 0], pairs[count, 1] = i, j
            count += 1
    return pairs[:count]
