"""The one definition of distance, down to the last bit.

All arithmetic is float64, sums run in column order, and no multiply-add is fused.
Euclidean distance is ``sqrt(sum((x - y)²))``; cosine distance is
``1 - sum(x·y) / sqrt(sum(x²)·sum(y²))``.
"""

from __future__ import annotations

import math

import numpy as np

from .._jit import kernel, unordered_kernel

# Sums of squares between these have lost nothing to overflow or underflow.
_SMALL, _LARGE = 2.0**-900, 2.0**900


@kernel
def rounding(dimensions: int) -> float:
    """Bounds a distance's error, in any order of summation: relative, or absolute for cosine."""
    return (dimensions + 8) * 2.0**-51


@kernel
def _squares(x: np.ndarray, y: np.ndarray, scale: float) -> float:
    total = 0.0
    for column in range(len(x)):
        difference = (np.float64(x[column]) - np.float64(y[column])) * scale
        total += difference * difference
    return total


@kernel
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
    if _SMALL < total < _LARGE:
        return math.sqrt(total)
    scale = 2.0**600 if total <= _SMALL else 2.0**-600  # A power of two changes no digit.
    return math.sqrt(_squares(x, y, scale)) / scale


@unordered_kernel
def _quick_distance(X: np.ndarray, i: int, Y: np.ndarray, j: int, cosine: bool) -> float:
    """The distance in the rows' own precision and any order; NaN if that could leave its range."""
    x, y = X[i], Y[j]
    first = second = mixed = (x[0] - x[0]) * (y[0] - y[0])
    if cosine:
        for column in range(len(x)):
            first += x[column] * x[column]
            second += y[column] * y[column]
            mixed += x[column] * y[column]
        is_safe = min(first, second) > 2.0**-80 and max(first, second) < 2.0**120
        return 1.0 - mixed / math.sqrt(np.float64(first) * second) if is_safe else math.nan
    for column in range(len(x)):
        mixed += (x[column] - y[column]) * (x[column] - y[column])
    return math.sqrt(np.float64(mixed)) if 2.0**-80 < mixed < 2.0**120 else math.nan


@kernel
def are_neighbors(X: np.ndarray, i: int, Y: np.ndarray, j: int, cosine: bool, eps: float) -> bool:
    """``distance(X[i], Y[j]) < eps``, taking the slow ordered sum only within rounding of `eps`.

    It takes whole arrays because passing a row to a kernel costs atomic reference counts.
    """
    quick = _quick_distance(X, i, Y, j, cosine)
    error = 2 * rounding(X.shape[1]) * (2.0**29 if min(X.itemsize, Y.itemsize) == 4 else 1.0)
    if abs(quick - eps) > error * (1.0 if cosine else max(quick, eps)):
        return quick < eps
    return distance(X[i], Y[j], cosine) < eps


@kernel
def pair_distances(
    X: np.ndarray, x_rows: np.ndarray, Y: np.ndarray, y_rows: np.ndarray, cosine: bool
) -> np.ndarray:
    """The distance from ``X[x_rows[p]]`` to ``Y[y_rows[p]]`` for each p."""
    distances = np.empty(len(x_rows))
    for pair in range(len(x_rows)):
        distances[pair] = distance(X[x_rows[pair]], Y[y_rows[pair]], cosine)
    return distances


@unordered_kernel
def squared_norm(x: np.ndarray) -> float:
    """The sum of squares in float64."""
    total = 0.0
    for column in range(len(x)):
        total += np.float64(x[column]) * np.float64(x[column])
    return total
