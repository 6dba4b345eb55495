"""The critic's input. Overlap does not depend on a column's unit, so neither should the critic."""

from __future__ import annotations

import numpy as np
from scipy.special import ndtri

from .._threads import blocks
from ..neighbors import Points

_SAMPLE_VALUES = 2**22
_MAX_DEVIATIONS = 8.0
_SKEWED = 3.0  # The standard deviation over the interquartile range; 0.74 for a Gaussian.


def standardise(points: Points) -> np.ndarray:
    """Rows of about unit length as float32, with each column centred and scaled alike."""
    width = points.values.shape[1]
    sample = points.values[points.sample(max(min(_SAMPLE_VALUES // width, 2048), 256)).rows]
    sample = np.sort(sample, axis=0).astype(np.float64)
    # Extremes are pulled in first, lest one wild value flatten its column; unless they are all
    # that varies there.
    low, high = sample[len(sample) // 200], sample[-1 - len(sample) // 200]
    low, high = np.where(low < high, (low, high), (sample[0], sample[-1]))
    span = np.where(low < high, high - low, 1.0)
    relative = (sample.clip(low, high) - low) / span
    centre = low + span * relative.mean(axis=0)
    spread = span * np.where(low < high, relative.std(axis=0), 1.0)

    # Scaling leaves most values of a heavily skewed column alike, so such a column is ranked.
    quartiles = sample[-1 - len(sample) // 4] - sample[len(sample) // 4]
    skewed = np.flatnonzero((quartiles > 0) & (spread / _SKEWED > quartiles))

    features = np.empty((points.size, width), np.float32)
    for block in blocks(points.size, max(2**16 // width, 1)):
        with np.errstate(over="ignore"):
            scores = (points.values[points.rows[block]] - centre) / spread
        features[block] = scores.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS) / np.sqrt(width)
    for column in skewed:
        values, known = points.values[points.rows, column], sample[:, column]
        ranks = np.searchsorted(known, values, "left") + np.searchsorted(known, values, "right")
        features[:, column] = ndtri((ranks + 1) / (2 * len(sample) + 2)) / np.sqrt(width)
    return features
