"""The critic's input. Overlap does not depend on a column's unit, so neither should the critic."""

from __future__ import annotations

import numpy as np

from .._threads import blocks
from ..neighbors import Points

_SAMPLE_VALUES = 2**22
_MAX_DEVIATIONS = 8.0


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

    features = np.empty((points.size, width), np.float32)
    for block in blocks(points.size, max(2**16 // width, 1)):
        with np.errstate(over="ignore"):
            scores = (points.values[points.rows[block]] - centre) / spread
        features[block] = scores.clip(-_MAX_DEVIATIONS, _MAX_DEVIATIONS) / np.sqrt(width)
    return features
