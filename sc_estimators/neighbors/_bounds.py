"""A box and a ball around each run of rows, which can settle all pairs of two runs at once.

Both are drawn around the float32 coordinates w. A run's slack is its largest `coordinate_error`,
so the triangle inequality carries a bound over to the exact coordinates. A clipped row's slack is
far above any radius, so its run is never accepted.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np

from .._jit import kernel, unordered_kernel
from .._threads import blocks, thread_map
from ._frame import Frame, Points, coordinate_error
from ._products import PANEL

LEAF = 3 * PANEL
LEAVES_PER_STRIP = 4
STRIP = LEAVES_PER_STRIP * LEAF
"""Rows that are searched together. As full codes, they fit the second-level cache."""
APART, UNKNOWN, CLOSE = range(3)
_ROWS_PER_COLUMN, _LEAST_ROWS = 128, 2 * STRIP
_TRIAL_STRIPS, _LEAST_SETTLED = 8, 0.05
_SUMS = 1e-6  # Covers the rounding of the float64 sums below.


def is_worth_bounding(rows: int, dimensions: int) -> bool:
    """Whether sorting and bounding cost little beside comparing each row with `rows` others."""
    return rows >= max(_ROWS_PER_COLUMN * dimensions, _LEAST_ROWS)


class Runs(NamedTuple):
    """For each run: its lows, highs and centre; and its radius and slack."""

    shapes: np.ndarray
    sizes: np.ndarray

    def take(self, rows: slice, length: int) -> Runs:
        return Runs(*(array[rows.start // length : -(-rows.stop // length)] for array in self))


class Bounds(NamedTuple):
    """Runs at two scales, so that a far strip's leaves are never looked at."""

    leaves: Runs
    strips: Runs

    @classmethod
    def of(cls, points: Points, frame: Frame, threads: int) -> Bounds:
        dimensions = len(frame.centre)
        counts = (-(-points.size // length) for length in (LEAF, STRIP))
        bounds = cls(
            *(Runs(np.empty((n, 3, dimensions), np.float32), np.empty((n, 2))) for n in counts)
        )

        def enclose(rows: slice) -> None:
            w, part = frame.coordinates(points.take(rows)), bounds.take(rows)
            _enclose(w, LEAF, *part.leaves)
            _enclose(w, STRIP, *part.strips)

        size = STRIP * max(128 // dimensions, 1)
        list(thread_map(enclose, blocks(points.size, size), threads))
        return bounds

    def take(self, rows: slice) -> Bounds:
        """Those of `rows`, which start on a strip."""
        return Bounds(self.leaves.take(rows, LEAF), self.strips.take(rows, STRIP))

    def is_useful(self, other: Bounds, frame: Frame) -> bool:
        """Whether, on some strips, verdicts settle enough blocks to pay for themselves."""
        count, strips = len(other.leaves.sizes), len(self.strips.sizes)
        tried = range(0, strips, max(strips // _TRIAL_STRIPS, 1))
        unknown = sum(
            (self.near(strip, other, count, frame)[1] == UNKNOWN).sum() for strip in tried
        )
        return unknown < (1 - _LEAST_SETTLED) * len(tried) * LEAVES_PER_STRIP * count

    def is_apart(self, other: Bounds, frame: Frame) -> bool:
        """Whether no row here can have a neighbour in `other`."""
        count = len(other.leaves.sizes)
        strips = range(len(self.strips.sizes))
        return not any(len(self.near(strip, other, count, frame)[0]) for strip in strips)

    def near(
        self, strip: int, other: Bounds, count: int, frame: Frame
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those of `other`'s first `count` leaves that `strip` may reach, and verdicts on them.

        ``verdicts[k, l]`` is for the k-th of these and the strip's own leaf l.
        """
        return _near(self, strip, other, count, (frame.inner, frame.outer))


@unordered_kernel
def _enclose(w: np.ndarray, length: int, shapes: np.ndarray, sizes: np.ndarray) -> None:
    dimensions = w.shape[1]
    for run in range(len(shapes)):
        first, stop = run * length, min((run + 1) * length, len(w))
        low, high, centre = shapes[run, 0], shapes[run, 1], shapes[run, 2]
        for column in range(dimensions):
            low[column], high[column], centre[column] = w[first, column], w[first, column], 0
        share = np.float32(1 / (stop - first))
        for row in range(np.uint64(first), np.uint64(stop)):
            for column in range(dimensions):
                value = w[row, column]
                low[column], high[column] = min(low[column], value), max(high[column], value)
                centre[column] += share * value
        radius = norm = 0.0
        for row in range(np.uint64(first), np.uint64(stop)):
            offset = squares = 0.0
            for column in range(dimensions):
                exact = np.float64(w[row, column])
                offset += (exact - centre[column]) ** 2
                squares += exact * exact
            radius, norm = max(radius, offset), max(norm, squares)
        sizes[run, 0] = math.sqrt(radius) * (1 + _SUMS)
        sizes[run, 1] = coordinate_error(math.sqrt(norm))


@unordered_kernel
def _judge(a: Runs, i: int, b: Runs, first: int, radii: tuple, out: np.ndarray) -> None:
    """Fill `out` with the verdicts on run `i` of `a` and the runs of `b` from `first` on."""
    x, y, (inner, outer) = a.shapes[i], b.shapes, radii
    for slot in range(len(out)):
        j, gap, span, between = np.uint64(first + slot), 0.0, 0.0, 0.0
        for column in range(x.shape[1]):
            above = np.float64(x[0, column]) - np.float64(y[j, 1, column])
            below = np.float64(y[j, 0, column]) - np.float64(x[1, column])
            gap += max(above, below, 0.0) ** 2
            span += min(above, below) ** 2
            between += (np.float64(x[2, column]) - np.float64(y[j, 2, column])) ** 2
        reach, slack = a.sizes[i, 0] + b.sizes[j, 0], a.sizes[i, 1] + b.sizes[j, 1]
        far, near = (outer + slack) * (1 + _SUMS), (inner - slack) * (1 - _SUMS)
        if gap > far**2 or between > (far + reach) ** 2:
            out[slot] = APART
        elif (near > 0 and span < near**2) or (near > reach and between < (near - reach) ** 2):
            out[slot] = CLOSE
        else:
            out[slot] = UNKNOWN


@kernel
def _near(
    a: Bounds, strip: int, b: Bounds, count: int, radii: tuple
) -> tuple[np.ndarray, np.ndarray]:
    coarse = np.empty(-(-count // LEAVES_PER_STRIP), np.int8)
    _judge(a.strips, strip, b.strips, 0, radii, coarse)
    leaves, verdicts = np.empty(count, np.int64), np.empty((count, LEAVES_PER_STRIP), np.int8)
    own = min(len(a.leaves.sizes) - strip * LEAVES_PER_STRIP, LEAVES_PER_STRIP)
    n_near = 0
    for other in range(len(coarse)):
        if coarse[other] == APART:
            continue
        for leaf in range(other * LEAVES_PER_STRIP, min((other + 1) * LEAVES_PER_STRIP, count)):
            leaves[n_near], row = leaf, verdicts[n_near]
            row[:own], row[own:] = coarse[other], APART
            if coarse[other] == UNKNOWN:
                _judge(b.leaves, leaf, a.leaves, strip * LEAVES_PER_STRIP, radii, row[:own])
            n_near += row.max() != APART
    return leaves[:n_near], verdicts[:n_near]
