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
        skewed = np.flatnonzero((quartiles > 0) & (self.spread / _SKEWED > quartiles))
        self.ranked = {column: sample[:, column].copy() for column in skewed.tolist()}

    def transform(self, points: Points, threads: int) -> np.ndarray:
        width = len(self.centre)
        features = np.empty((points.size, width), np.float32)

        def scale(block: slice) -> None:
            _scale(*points.take(block).load(), self.centre, self.spread, features[block])

        def rank(column: int) -> None:
            values, known = points.values[points.rows, column], self.ranked[column]
            ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
            features[:, column] = ndtri((ranks + 1) / (2 * len(known) + 2)) / np.sqrt(width)

        list(thread_map(scale, blocks(points.size, max(2**21 // width, 1)), threads))
        list(thread_map(rank, self.ranked, threads))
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
