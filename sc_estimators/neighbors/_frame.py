"""Working coordinates: rows centred and scaled so that float32 holds any data."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from .._jit import formula, kernel, lean_kernel
from .._validation import as_floats, is_float_array
from ._distances import prefetch_row, rounding, squared_norm

# Outliers are clipped to this box, which never lengthens a distance and keeps squares finite.
CLIP = 2.0**40
_SAMPLE_ROWS = 33
ROUNDING, UNDERFLOW = 2.0**-22, 2.0**-60


class Points(NamedTuple):
    """Some rows of a checked array, in a given order, without a copy.

    `values` may be of any numeric type and layout, so kernels take what `load` returns.
    """

    values: Any
    rows: np.ndarray

    @classmethod
    def of(cls, values: Any) -> Points:
        return cls(values, np.arange(len(values)))

    @property
    def size(self) -> int:
        return len(self.rows)

    def take(self, positions: slice | np.ndarray) -> Points:
        return Points(self.values, np.ascontiguousarray(self.rows[positions]))

    def read(self) -> np.ndarray:
        """These rows, in their own type."""
        # `take` is faster than an index, but would first copy all of an array in another layout.
        is_plain = is_float_array(self.values)
        return self.values.take(self.rows, axis=0) if is_plain else self.values[self.rows]

    def copy(self) -> Points:
        """These rows in an array of their own."""
        return Points.of(as_floats(self.read()))

    def load(self) -> Points:
        """These rows as kernels read them: in place if they can be, and otherwise copied."""
        return self if is_float_array(self.values) else self.copy()

    def sample(self, count: int) -> Points:
        """At most `count` rows, evenly spaced."""
        count = min(count, self.size)
        return self.take(np.arange(count) * self.size // count)


class Frame(NamedTuple):
    """Maps a row x, made a unit vector first if `cosine`, to ``(x - centre) * scale``.

    Euclidean distances in the frame decide both metrics: below `inner` two rows are
    neighbours, and from `outer` on they are not. `outer` is at most 5.
    """

    cosine: bool
    centre: np.ndarray
    scale: float
    inner: float
    outer: float

    @classmethod
    def around(cls, points: Points, cosine: bool, eps: float = 0.0) -> Frame:
        """A frame that suits the bulk of `points`; one that suits badly only costs time."""
        sample = points.values[points.sample(_SAMPLE_ROWS).rows].astype(np.float64)
        error = rounding(sample.shape[1])
        radius = eps
        if cosine:  # Between unit vectors, distance² = 2 (1 - cos).
            sample /= np.linalg.norm(sample, axis=1, keepdims=True)
            eps = min(eps, 3.0)
            radius = math.sqrt(2 * (eps + error)) + 2 * error
        middle = len(sample) // 2
        centre = np.sort(sample, axis=0)[middle]
        spread = np.sort(np.abs(sample / 2 - centre / 2).max(axis=1))[middle]
        scale = 2.0 ** -min(max(math.frexp(max(spread, radius))[1], -1000), 1022)
        if cosine:
            inner = (math.sqrt(2 * max(eps - error, 0.0)) - 2 * error) * scale
        else:
            inner = radius * scale * (1 - error)
        return cls(cosine, centre, scale, inner, radius * scale * (1 + error))

    def coordinates(self, points: Points, dtype: type = np.float32) -> np.ndarray:
        """The working coordinates of `points`, rounded once to `dtype`."""
        out: np.ndarray = np.empty((points.size, len(self.centre)), dtype)
        _fill(*points.load(), self.cosine, self.centre / 2, 2 * self.scale, out)
        return out


@kernel
def coordinate_error(norm: float) -> float:
    """Bounds how far float32 coordinates of this norm lie from the exact ones, four times over."""
    return ROUNDING * norm + UNDERFLOW


@lean_kernel
def _fill(
    X: np.ndarray,
    rows: np.ndarray,
    cosine: bool,
    half_centre: np.ndarray,
    double_scale: float,
    out: np.ndarray,
) -> None:
    for position in range(len(rows)):
        prefetch_row(X, rows[min(position + 3, len(rows) - 1)])
        x, w = X[rows[position]], out[position]
        half = 0.5 / math.sqrt(squared_norm(x)) if cosine else 0.5
        for column in range(len(x)):
            w[column] = to_frame(x[column], half, half_centre[column], double_scale)


@formula
def to_frame(x: Any, half: Any, half_centre: Any, double_scale: float) -> Any:
    """It works in halves, because the difference of two finite numbers can overflow."""
    return np.minimum(np.maximum((x * half - half_centre) * double_scale, -CLIP), CLIP)
