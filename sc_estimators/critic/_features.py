"""A network's input. Overlap does not depend on a column's unit, so neither should the critic."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from .._jit import kernel
from .._resources import check_room
from .._threads import blocks, thread_map
from ..neighbors import Points

_SAMPLE_VALUES = 2**22
_MAX_DEVIATIONS = 8.0
_TILE = 256
_SKEWED = 3.0  # The standard deviation over the interquartile range; 0.74 for a Gaussian.


class Scaler:
    """Maps rows to float32 of about unit length, with each column centred and scaled alike."""

    def __init__(self, points: Points) -> None:
        count = max(min(_SAMPLE_VALUES // points.values.shape[1], 2048), 256)
        width = points.values.shape[1]
        check_room(24 * min(count, points.size) * width, f"Scaling {width:,} columns")
        sample = np.sort(points.values[points.sample(count).rows], axis=0).astype(np.float64)
        # Extremes are pulled in first, lest one wild value flatten its column; unless they are
        # all that varies there.
        low, high = sample[len(sample) // 200], sample[-1 - len(sample) // 200]
        low, high = np.where(low < high, (low, high), (sample[0], sample[-1]))
        span = np.where(low < high, high - low, 1.0)
        relative = (sample.clip(low, high) - low) / span
        self.centre = low + span * relative.mean(axis=0)
        self.spread = span * np.where(low < high, relative.std(axis=0), 1.0)

        # Scaling leaves most values of a heavily skewed column alike, so such a column is ranked.
        quartiles = sample[-1 - len(sample) // 4] - sample[len(sample) // 4]
        self.skewed = np.flatnonzero((quartiles > 0) & (self.spread / _SKEWED > quartiles))
        self.known = np.ascontiguousarray(sample[:, self.skewed].T)
        places = np.arange(1, 2 * len(sample) + 2)
        self.normal_scores = ndtri(places / (places[-1] + 1)) / np.sqrt(width)

    def transform(self, points: Points, threads: int) -> np.ndarray:
        width = len(self.centre)
        features = np.empty((points.size, width), np.float32)

        def scale(block: slice) -> None:
            X, rows = points.take(block).load()
            _scale(X, rows, self.centre, self.spread, features[block])
            _rank(X, rows, self.skewed, self.known, self.normal_scores, features[block])

        list(thread_map(scale, blocks(points.size, max(2**21 // width, 1)), threads))
        return features


@kernel
def _scale(
    X: np.ndarray, rows: np.ndarray, centre: np.ndarray, spread: np.ndarray, out: np.ndarray
) -> None:
    shrink = 1 / np.sqrt(X.shape[1])
    for position in range(len(rows)):
        x = X[rows[position]]
        for column in range(len(x)):
            score = (x[column] - centre[column]) / spread[column]
            out[position, column] = min(max(score, -_MAX_DEVIATIONS), _MAX_DEVIATIONS) * shrink


@kernel
def _rank(
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    known: np.ndarray,
    scores: np.ndarray,
    out: np.ndarray,
) -> None:
    """Give each value of `columns` its score, by how many `known` values are below it and up to it.

    `known` has a sorted row for each column. A tile's bisections advance together and without
    branches, so that none waits for another.
    """
    values = np.empty(_TILE)
    below, up_to = np.empty(_TILE, np.uint64), np.empty(_TILE, np.uint64)
    for start in range(0, len(rows), _TILE):
        size = min(_TILE, len(rows) - start)
        for index, column in enumerate(columns):
            own, span = known[index], known.shape[1] + 1
            for i in range(size):
                values[i], below[i], up_to[i] = X[rows[start + i], column], 0, 0
            while span > 1:
                half, last = np.uint64(span // 2), np.uint64(span // 2 - 1)
                for i in range(size):
                    below[i] += half * np.uint64(own[below[i] + last] < values[i])
                    up_to[i] += half * np.uint64(own[up_to[i] + last] <= values[i])
                span -= span // 2
            for i in range(size):
                out[start + i, column] = scores[below[i] + up_to[i]]
