"""Choose the short codes from a sample. A poor choice costs time, never an edge."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from ._codes import MAX_SHORT_LENGTH, Shortener, contraction, shortening_error
from ._frame import Frame, Points

_LENGTHS = (16, 32, 48, 64, 80, 96, 128, 160, 176, 192, 224, 256, 384, 512)
_SAMPLE_ROWS, _FEWEST_SAMPLE_ROWS = 512, 64
_SAMPLE_BYTES = 20  # For each value of the sample, with its copies and the directions.
# Measured costs, in nanoseconds on one core. Only their ratios matter.
_FLOAT32_PRODUCT = 0.009  # One multiply-add within a matrix product.
_SURVIVOR_FIXED, _SURVIVOR_PER_COLUMN = 3.0, 0.011


def plan_codes(
    points: Points, frame: Frame, pairs: int, rows: int, product_cost: float, memory: int
) -> Shortener:
    """The cheapest way to screen `pairs` pairs among `rows` rows that are like `points`.

    `product_cost` is the screen's time for one column of one pair.
    """
    dimensions = len(frame.centre)
    whole = min(dimensions, MAX_SHORT_LENGTH)
    affordable = max(memory // (_SAMPLE_BYTES * dimensions), _FEWEST_SAMPLE_ROWS)
    sample = frame.coordinates(points.sample(min(4 * _SAMPLE_ROWS, affordable)))
    norms = np.sqrt(np.einsum("ij,ij->i", sample, sample))
    typical_norm = float(np.median(norms))
    # An outlier would take a direction for itself, and coarsen the step.
    is_outlier = norms > 3 * typical_norm
    sample[is_outlier] *= 3 * typical_norm / norms[is_outlier, None]
    trial, training = sample[::4], np.flatnonzero(np.arange(len(sample)) % 4)

    if (
        dimensions > _LENGTHS[3]
        and _close_share(trial[:: len(trial) // 48 + 1], frame.outer) > 1 / 3
    ):
        return Shortener(None, 4, frame.outer + 2.0**-50)  # No screen would reject enough to pay.

    survivor_cost = _SURVIVOR_FIXED + _SURVIVOR_PER_COLUMN * dimensions
    column_cost = pairs * product_cost + rows * dimensions * _FLOAT32_PRODUCT
    best_cost = pairs * (whole * product_cost if whole == dimensions else survivor_cost)
    best = None
    for width in (192, 512):
        width = min(width, dimensions * 3 // 4, len(training) // 2)
        search_cost = _FLOAT32_PRODUCT * width * (3 * len(training) + 10 * width) * dimensions
        if width < _LENGTHS[0] or best_cost < 2 * search_cost + width / 2 * column_cost:
            break
        directions = _principal_directions(sample[training], width)
        rates = _survival_rates(trial @ directions, frame.outer)
        for length, rate in rates.items():
            cost = length * column_cost + pairs * rate * survivor_cost
            if cost < best_cost:
                best_cost, best = cost, directions[:, :length]
        if best_cost < 1.8 * width * column_cost or min(rates.values()) > 0.9:
            break

    projection = None if best is None else contraction(best @ _rotation(best.shape[1]))
    short = trial[:, :whole] if projection is None else trial @ projection
    length = short.shape[1]
    error = shortening_error(dimensions, length, projection is not None) * typical_norm
    return Shortener(projection, length, _step(short, frame.outer + 2 * error + 2.0**-50))


def close_share(points: Points, frame: Frame) -> float:
    """Roughly the share of pairs that are neighbours."""
    return _close_share(frame.coordinates(points.sample(_SAMPLE_ROWS)), frame.outer)


def _close_share(sample: np.ndarray, radius: float) -> float:
    squares = _squared_distances(sample[::2], sample[1::2])
    return int(np.count_nonzero(squares < radius**2)) / max(squares.size, 1)


def _squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.square(a).sum(axis=1)[:, None] + np.square(b).sum(axis=1) - 2 * a @ b.T


def _principal_directions(sample: np.ndarray, width: int) -> np.ndarray:
    """Approximate leading directions, strongest first: one power step from some of the rows.

    The step's own Gram matrix both sorts the result and makes it orthonormal.
    """
    sample = sample / max(np.abs(sample).max(), 1e-30)
    span = (sample.T @ (sample @ sample[:: len(sample) // width][:width].T)).astype(np.float64)
    strengths, mixtures = np.linalg.eigh(span.T @ span)
    gains = np.where(strengths > 1e-12 * strengths[-1], strengths, np.inf) ** -0.5
    return (span @ (mixtures * gains)[:, ::-1]).astype(np.float32)


@cache
def _rotation(length: int) -> np.ndarray:
    """A fixed random rotation, which evens out the coordinates so that one step suits all."""
    return np.linalg.qr(np.random.default_rng(0).standard_normal((length, length), np.float32))[0]


def _step(short: np.ndarray, radius: float) -> float:
    """A step that spans the data, unless the radius needs a finer one and codes must fold."""
    length = short.shape[1]
    spanning = 3.5 * math.sqrt(np.square(short).mean()) / 127
    per_column = radius / math.sqrt(length)
    # In few dimensions, folded rows meet by chance unless the radius is only a few steps.
    return min(max(spanning, per_column / 40), per_column / min(length + 1, 8))


def _survival_rates(projected: np.ndarray, radius: float) -> dict[int, float]:
    """For each length, the share of the pairs between two halves that a screen would pass."""
    first, second = projected[::2], projected[1::2]
    squares = np.zeros((len(first), len(second)), np.float32)
    rates, start = {}, 0
    for length in _LENGTHS:
        if length > projected.shape[1]:
            break
        squares += _squared_distances(first[:, start:length], second[:, start:length])
        residuals = 2 * math.sqrt(length / 12) * _step(projected[:, :length], radius)
        rates[length] = int(np.count_nonzero(squares < (radius + residuals) ** 2)) / squares.size
        start = length
    return rates
