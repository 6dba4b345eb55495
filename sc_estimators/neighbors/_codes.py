"""Rows as int8 codes, with bounds that can neither lose nor invent an edge.

Let x be a row's exact working coordinates and w their float32 rounding. Then
|w - x| ≤ 2⁻²⁴|w| + 2⁻⁶⁰. We allow 2⁻²²|w|, and the surplus pays for the other roundings.

**Full codes.** A row is ``middle + step * code`` plus a residual, so with slack s = residual norm
+ rounding, the triangle inequality puts the true distance within sᵢ + sⱼ of the codes'. The terms
of that distance reach d|w|² in d dimensions, so s allows √d times the rounding for their float64
sum. A clipped row has s ≥ 2¹⁸, far above any radius, so it is never accepted on its codes.

**Short codes** only reject, so they may pass through any map that never lengthens a distance:

- a projection P with ‖P‖₂ ≤ 1. Its float32 product, summed over m columns at a time, is off by
  at most γ|w|‖P‖_F ≤ γ|w|√k, where γ = 1.01·m·2⁻²⁴ and k is the code's length;
- folding each coordinate back and forth into [-127, 127]. Unlike clipping, that keeps nearby
  rows apart wherever they lie, so outliers and far-flung clusters cost no resolution.

Measured in steps, let rᵢ be the norm of the rounding residual plus the errors above, and
aᵢ = outer/2 + rᵢ. The codes q of two neighbours satisfy

    |qᵢ - qⱼ|² ≤ (aᵢ + aⱼ)² ≤ 2aᵢ² + 2aⱼ²,  so  qᵢ·qⱼ ≥ hᵢ + hⱼ  with  hᵢ = |qᵢ|²/2 - aᵢ².

So a screen needs one integer a row, its *floor* h, rounded down. A float32 product of codes
is off by at most γ|qᵢ||qⱼ| ≤ γ(|qᵢ|² + |qⱼ|²)/2 with m = k, and its comparison rounds too;
floors are lowered by both, so the same floors serve every back end.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._jit import formula, kernel, lean_kernel, unordered_kernel
from .._threads import blocks, thread_map
from ._bounds import LEAF
from ._distances import squared_norm
from ._frame import ROUNDING, UNDERFLOW, Frame, Points, coordinate_error
from ._products import CHUNK, aligned_zeros

# With codes no longer than this, a product plus two floors stays within int32, and the
# lowest floor passes every pair.
MAX_SHORT_LENGTH = 8192
_LOWEST_FLOOR = -(2.0**29)
_SUM_COLUMNS = 2048


class Shortener(NamedTuple):
    """How short codes are made: by `projection`, or from the first `length` columns if None."""

    projection: np.ndarray | None
    length: int
    step: float


class Codes(NamedTuple):
    """One entry a row, and then zeros to the end of a leaf.

    `terms` holds what `judge_pair` needs beside the full codes' product.
    """

    short: np.ndarray
    floors: np.ndarray
    full: np.ndarray
    terms: np.ndarray


def contraction(directions: np.ndarray) -> np.ndarray:
    """Scale nearly orthonormal columns to a float32 P with ‖P‖₂ ≤ 1, by Gershgorin's bound."""
    directions = directions.astype(np.float64)
    stretch = math.sqrt(max(np.abs(directions.T @ directions).sum(axis=1).max(), 1.0))
    # The margin covers the rounding to float32: 2⁻²⁴√k, with k ≤ MAX_SHORT_LENGTH.
    return (directions * ((1 - 1e-5) / stretch)).astype(np.float32)


def shortening_error(dimensions: int, length: int, projected: bool) -> float:
    """The error of a row's short coordinates, as a share of its norm."""
    product = 1.01 * min(dimensions, _SUM_COLUMNS) * 2.0**-24 * math.sqrt(length)
    return ROUNDING + (product if projected else 0.0)


def short_errors(norms: Any, dimensions: int, shortener: Shortener) -> Any:
    """The errors of the short coordinates of rows with these norms, in steps."""
    error = shortening_error(dimensions, shortener.length, shortener.projection is not None)
    return (error * norms + UNDERFLOW) / shortener.step


def encode(points: Points, frame: Frame, shortener: Shortener, threads: int) -> Codes:
    """Quantise `points`, a cache-sized block at a time."""
    count, dimensions = points.size, len(frame.centre)
    projection, length, step = shortener
    padded = -(-count // LEAF) * LEAF
    codes = Codes(
        short=np.zeros((padded, -(-length // 4) * 4), np.int8),
        floors=np.zeros(padded, np.int32),
        full=aligned_zeros((padded, -(-dimensions // CHUNK) * CHUNK), np.int8),
        terms=np.zeros((padded, 6)),
    )

    def encode_rows(task: slice) -> None:
        part, out = points.take(task), Codes(*(array[task] for array in codes))
        for block in blocks(part.size, max(2**17 // (dimensions + 16), 32)):
            w = frame.coordinates(part.take(block))
            norms = _full_codes(w, out.full[block], out.terms[block])
            short = (
                np.ascontiguousarray(w[:, :length])
                if projection is None
                else _project(w, projection)
            )
            errors = short_errors(norms, dimensions, shortener)
            reach = frame.outer / step
            _short_codes(short, errors, 1 / step, reach, out.short[block], out.floors[block])

    list(thread_map(encode_rows, blocks(count, max(2**20 // (dimensions + 16), 32)), threads))
    return codes


def _project(w: np.ndarray, projection: np.ndarray) -> np.ndarray:
    if len(projection) <= _SUM_COLUMNS:
        return w @ projection
    total = np.zeros((len(w), projection.shape[1]))
    for columns in blocks(len(projection), _SUM_COLUMNS):
        total += w[:, columns] @ projection[columns]
    return total.astype(np.float32)


@unordered_kernel
def _round(values: np.ndarray, code: np.ndarray) -> tuple[float, float, float]:
    """Round `values` into `code`; return its squared norm, its sum and the residual's norm."""
    squares = total = residual = 0.0
    for column in range(len(values)):
        rounded = np.rint(values[column])
        code[column] = np.int8(np.int32(rounded))
        squares += rounded * rounded
        total += rounded
        residual += (values[column] - rounded) * (values[column] - rounded)
    return squares, total, math.sqrt(residual) * (1 + 1e-6)


@kernel
def _full_codes(w: np.ndarray, full: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """Fill `full` and `terms`; return the rows' norms."""
    dimensions, bits = w.shape[1], w.view(np.int32)
    norms, scaled = np.empty(len(w)), np.empty(dimensions)
    for row in range(len(w)):
        # As integers, which vectorise: the largest signed is the highest value, and the largest
        # unsigned the lowest. Starting from +0 and -0 keeps zero within the range.
        high, low = np.int32(0), np.uint32(2**31)
        for column in range(dimensions):
            high, low = max(high, bits[row, column]), max(low, np.uint32(bits[row, column]))
        top, bottom = np.float64(np.int32(high).view(np.float32)), np.uint32(low).view(np.float32)
        middle, step = (top + bottom) / 2, max(top - bottom, UNDERFLOW) / 254
        gain = 1 / step
        for column in range(dimensions):
            scaled[column] = (w[row, column] - middle) * gain
        squares, total, residual = _round(scaled, full[row])
        norms[row] = math.sqrt(squared_norm(w[row]))
        row_sum = step * total + dimensions * middle
        rounding = coordinate_error(math.sqrt(dimensions) * norms[row])
        terms[row, 0], terms[row, 1], terms[row, 2], terms[row, 3] = step, middle, total, row_sum
        terms[row, 4] = step * step * squares + middle * (step * total + row_sum)
        terms[row, 5] = residual * step + rounding
    return norms


@lean_kernel
def judge_pair(
    shifted: int, left: np.ndarray, i: int, right: np.ndarray, j: int, inner: float, outer: float
) -> tuple[bool, bool]:
    """Whether two rows may be neighbours, and whether they must, from qᵢ·(qⱼ + 128) and terms."""
    step, middle, total = left[i, 0], left[i, 1], left[i, 2]
    mixed = right[j, 0] * (shifted - 128 * total) + right[j, 1] * total
    squared = left[i, 4] + right[j, 4] - 2 * (step * mixed + middle * right[j, 3])
    slack = left[i, 5] + right[j, 5]
    return squared <= (outer + slack) ** 2, (slack < inner) & (squared < (inner - slack) ** 2)


@kernel
def _short_codes(
    coordinates: np.ndarray,
    errors: np.ndarray,
    gain: float,
    reach: float,
    short: np.ndarray,
    floors: np.ndarray,
) -> None:
    """Fill `short` and `floors`. `errors` and `reach`, the outer radius, are in steps."""
    length = coordinates.shape[1]
    folded = np.empty(length)
    for row in range(len(short)):
        for column in range(length):
            folded[column] = fold(coordinates[row, column] * gain)
        squares, _, residual = _round(folded, short[row])
        floors[row] = floor_of(squares, residual, errors[row], reach, length)


@formula
def fold(value: Any) -> Any:
    """Reflect at ±127, back and forth."""
    value = value - 508 * np.rint(value * (1 / 508))
    value = np.maximum(np.minimum(value, 254 - value), -254 - value)
    return np.minimum(np.maximum(value, -127.0), 127.0)


@formula
def floor_of(squares: Any, residual: Any, error: Any, reach: float, length: int) -> Any:
    """A row's floor, from its code's squared norm, and the rest in steps."""
    radius = reach / 2 + residual + error + 1e-6
    float32_error = 1.01 * (length + 4) * 2.0**-24
    floor = squares / 2 * (1 - float32_error) - radius * radius * (1 + 1e-6)
    return np.floor(np.maximum(floor, _LOWEST_FLOOR))
