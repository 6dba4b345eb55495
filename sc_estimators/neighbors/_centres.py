"""How far each member of a cluster lies from the cluster's mean."""

from __future__ import annotations

import math

import numpy as np

from .._jit import kernel
from ._distances import distance, squared_norm


@kernel
def distances_to_means(
    X: np.ndarray, rows: np.ndarray, weights: np.ndarray, starts: np.ndarray, cosine: bool
) -> np.ndarray:
    """Cluster c is ``rows[starts[c]:starts[c + 1]]``. Under `cosine`, rows count as unit vectors.

    Rows are taken relative to the cluster's first, so a large offset costs no precision.
    """
    distances = np.zeros(len(rows))
    mean, offset = np.empty(X.shape[1]), np.empty(X.shape[1])
    for cluster in range(len(starts) - 1):
        start, stop = starts[cluster], starts[cluster + 1]
        if stop - start == 1:
            continue
        total = 0.0
        for member in range(start, stop):
            total += weights[member]
        mean[:] = 0.0
        for member in range(start + 1, stop):
            _subtract(X[rows[member]], X[rows[start]], cosine, offset)
            share = weights[member] / total
            for column in range(len(mean)):
                mean[column] += share * offset[column]
        for member in range(start, stop):
            _subtract(X[rows[member]], X[rows[start]], cosine, offset)
            distances[member] = distance(offset, mean, False)
    return distances


@kernel
def _subtract(x: np.ndarray, y: np.ndarray, cosine: bool, out: np.ndarray) -> None:
    x_gain = 1 / math.sqrt(squared_norm(x)) if cosine else 1.0
    y_gain = 1 / math.sqrt(squared_norm(y)) if cosine else 1.0
    for column in range(len(out)):
        out[column] = x[column] * x_gain - y[column] * y_gain
