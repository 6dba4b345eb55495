"""The one definition of distance, down to the last bit.

All arithmetic is float64, sums run in column order, and no multiply-add is fused.
Euclidean distance is ``sqrt(sum((x - y)²))``; cosine distance is
``1 - sum(x·y) / sqrt(sum(x²)·sum(y²))``.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._jit import formula, kernel, lean_kernel, prefetch, unordered_kernel

# Sums of squares between these have lost nothing to overflow or underflow.
SMALL, LARGE = 2.0**-900, 2.0**900
_QUICK_COLUMNS = 1024  # A sum in float32 runs over no more, so wide rows leave no wider doubt.
_TERM_COLUMNS = 272  # Eight such rows fit the first-level cache, and share none of its sets.


@formula
def rounding(dimensions: int) -> float:
    """Bounds a distance's error, in any order of summation: relative, or absolute for cosine."""
    return (dimensions + 8) * 2.0**-51


@formula
def is_beyond_doubt(quick: Any, eps: float, dimensions: int, itemsize: int, cosine: bool) -> Any:
    """Whether a distance summed in any order, in floats of `itemsize`, lies on its true side."""
    narrow = rounding(min(dimensions, _QUICK_COLUMNS)) * 2.0**29 if itemsize == 4 else 0.0
    error = 2 * (rounding(dimensions) + narrow)
    return np.abs(quick - eps) > (error if cosine else error * np.maximum(quick, eps))


@formula
def rescaling(total: Any) -> Any:
    """The power of two, which changes no digit, that brings a sum of squares into range."""
    return (
        (total <= SMALL) * 2.0**600
        + (total >= LARGE) * 2.0**-600
        + 1.0 * ((total > SMALL) & (total < LARGE))
    )


@formula
def _square(x: Any, y: Any, scale: float) -> Any:
    difference = (np.float64(x) - np.float64(y)) * scale
    return difference * difference


@lean_kernel
def prefetch_row(X: np.ndarray, row: int) -> None:
    """Start fetching a row, or so much of a long one that the processor then follows on."""
    for line in range(0, min(X.strides[0], 4096) // 64 * 64, 64):
        prefetch(np.intp(X.ctypes.data) + row * X.strides[0] + line)


@lean_kernel
def _squares(x: np.ndarray, y: np.ndarray, scale: float) -> float:
    total = 0.0
    for column in range(len(x)):
        total += _square(x[column], y[column], scale)
    return total


@lean_kernel
def distance(x: np.ndarray, y: np.ndarray, cosine: bool) -> float:
    """The distance by definition."""
    if cosine:
        xy = xx = yy = 0.0
        for column in range(len(x)):
            a, b = np.float64(x[column]), np.float64(y[column])
            xy += a * b
            xx += a * a
            yy += b * b
        return max(1.0 - xy / math.sqrt(xx * yy), 0.0)
    total = _squares(x, y, 1.0)
    scale = rescaling(total)
    return math.sqrt(total if scale == 1 else _squares(x, y, scale)) / scale


@unordered_kernel
def _quick_distances(
    pairs: np.ndarray,
    X: np.ndarray,
    x_rows: np.ndarray,
    Y: np.ndarray,
    y_rows: np.ndarray,
    cosine: bool,
    out: np.ndarray,
) -> None:
    """Distances in the rows' own precision and any order; NaN if that could leave its range."""
    zero = (X[0, 0] - X[0, 0]) * (Y[0, 0] - Y[0, 0])
    # Rows come from far-off memory, unless many pairs share them.
    is_sparse = len(pairs) > 0 and 4 * (pairs[-1, 1] - pairs[0, 1]) > len(pairs)
    for pair in range(len(pairs)):
        i, j = x_rows[np.uint32(pairs[pair, 0])], y_rows[np.uint32(pairs[pair, 1])]
        if is_sparse and pair + 2 < len(pairs):
            prefetch_row(Y, y_rows[pairs[pair + 2, 1]])
        a, b, xx, yy, total = np.uint64(i), np.uint64(j), 0.0, 0.0, 0.0
        for start in range(0, X.shape[1], _QUICK_COLUMNS):
            columns = range(np.uint64(start), np.uint64(min(start + _QUICK_COLUMNS, X.shape[1])))
            first, second, mixed = zero, zero, zero
            if cosine:
                for column in columns:
                    first += X[a, column] * X[a, column]
                    second += Y[b, column] * Y[b, column]
                    mixed += X[a, column] * Y[b, column]
            else:
                for column in columns:
                    mixed += (X[a, column] - Y[b, column]) * (X[a, column] - Y[b, column])
            xx, yy, total = xx + first, yy + second, total + mixed
        if cosine:
            is_safe = min(xx, yy) > 2.0**-80 and max(xx, yy) < 2.0**120
            out[pair] = 1.0 - total / math.sqrt(xx * yy) if is_safe else math.nan
        else:
            out[pair] = math.sqrt(total) if 2.0**-80 < total < 2.0**120 else math.nan


@kernel
def keep_neighbors(
    pairs: np.ndarray,
    X: np.ndarray,
    x_rows: np.ndarray,
    Y: np.ndarray,
    y_rows: np.ndarray,
    cosine: bool,
    eps: float,
) -> np.ndarray:
    """Keep, in place, the pairs of positions in `x_rows` and `y_rows` that are neighbours.

    It takes the slow ordered sum only within rounding of `eps`.
    """
    quick = np.empty(len(pairs))
    _quick_distances(pairs, X, x_rows, Y, y_rows, cosine, quick)
    itemsize = min(X.itemsize, Y.itemsize)
    count = np.uint64(0)
    for pair in range(len(pairs)):
        i, j, length = pairs[pair, 0], pairs[pair, 1], quick[pair]
        if not is_beyond_doubt(length, eps, X.shape[1], itemsize, cosine):
            length = distance(X[x_rows[i]], Y[y_rows[j]], cosine)
        pairs[count, 0], pairs[count, 1] = i, j
        count += np.uint64(length < eps)
    return pairs[:count]


@kernel
def pair_distances(
    X: np.ndarray, x_rows: np.ndarray, Y: np.ndarray, y_rows: np.ndarray, cosine: bool
) -> np.ndarray:
    """The distance from ``X[x_rows[p]]`` to ``Y[y_rows[p]]`` for each p."""
    distances = np.zeros(len(x_rows) + 8)
    if not cosine:
        _squares_by_eights(X, x_rows, Y, y_rows, np.zeros((8, _TERM_COLUMNS)), distances)
    for pair in range(len(x_rows)):
        if SMALL < distances[pair] < LARGE:
            distances[pair] = math.sqrt(distances[pair])
        else:
            distances[pair] = distance(X[x_rows[pair]], Y[y_rows[pair]], cosine)
    return distances[: len(x_rows)]


@lean_kernel
def _squares_by_eights(
    X: np.ndarray,
    x_rows: np.ndarray,
    Y: np.ndarray,
    y_rows: np.ndarray,
    terms: np.ndarray,
    out: np.ndarray,
) -> None:
    """`_squares` of eight pairs at a time: an ordered sum alone waits for each of its additions.

    The terms are made first, in vector registers. `out` has room for a whole last eight.
    """
    for first in range(0, len(x_rows), 8):
        a = b = c = d = e = f = g = h = 0.0
        for start in range(0, X.shape[1], _TERM_COLUMNS):
            width = np.uint64(min(_TERM_COLUMNS, X.shape[1] - start))
            for lane in range(min(8, len(x_rows) - first)):
                i, j = np.uint64(x_rows[first + lane]), np.uint64(y_rows[first + lane])
                if not start and first + lane + 4 < len(y_rows):
                    prefetch_row(Y, y_rows[first + lane + 4])
                for term in range(width):
                    column = np.uint64(start) + term
                    terms[lane, term] = _square(X[i, column], Y[j, column], 1.0)
            for k in range(width):
                a, b, c, d = a + terms[0, k], b + terms[1, k], c + terms[2, k], d + terms[3, k]
                e, f, g, h = e + terms[4, k], f + terms[5, k], g + terms[6, k], h + terms[7, k]
        for lane, total in enumerate((a, b, c, d, e, f, g, h)):
            out[first + lane] = total


@unordered_kernel
def squared_norm(x: np.ndarray) -> float:
    """The sum of squares in float64."""
    total = 0.0
    for column in range(len(x)):
        total += np.float64(x[column]) * np.float64(x[column])
    return total
