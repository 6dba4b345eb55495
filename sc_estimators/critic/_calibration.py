"""Scale and blend held-out logits, so that their loss reflects the data and not overconfidence.

Some share of the labels, the noise, is taken to be drawn at random. A softmax alone could allow
for those only by doubting every row, which would overstate the overlap.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from ._folds import FOLDS

MAX_NOISE = 0.5
_MAX_GAIN, _LEAST_NOISE, _FIRST_NOISE = 50.0, 1e-9, 0.05
_SAMPLE_VALUES = 2**17


class Calibration(NamedTuple):
    """A gain for each candidate, the noise, and the loss that they give."""

    gains: np.ndarray
    noise: float
    loss: float

    def among(self, count: int, position: int) -> Calibration:
        """This calibration of one candidate, for `count` of which the others have no say."""
        return self._replace(gains=self.gains * (np.arange(count) == position))

    def allow_for_noise(self, logits: np.ndarray) -> np.ndarray:
        """From the blended logits, of shape (rows, classes), to log probabilities."""
        clean = log_softmax(logits, axis=1)
        mixed = np.log((1 - self.noise) * np.exp(clean) + self.noise / logits.shape[1])
        return mixed - 1e-4 * np.log1p(-clean)  # Rows and classes far below the floor keep order.


class Calibrator:
    """A bounded sample of each class's `rows`, on which all classes count equally."""

    def __init__(self, codes: np.ndarray, seed: int) -> None:
        counts = np.bincount(codes)
        quota = max(_SAMPLE_VALUES // len(counts) ** 2, FOLDS)
        order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
        self.rows = order[np.arange(len(codes)) - (counts.cumsum() - counts)[codes[order]] < quota]
        self._codes = codes[self.rows]
        self._weights = 1 / (len(counts) * counts.clip(max=quota))[self._codes]

    def loss(self, logits: np.ndarray) -> float:
        """Of the logits of `rows`, as they are."""
        return -log_softmax(logits, axis=1)[np.arange(len(logits)), self._codes] @ self._weights

    def fit(
        self, candidates: Sequence[np.ndarray], start: Calibration | None = None
    ) -> Calibration:
        """The non-negative gains and the noise that minimise the loss of the candidates' sum.

        Each candidate holds the logits of `rows`. So few unknowns cannot memorise rows.
        """
        # With classes first, the softmax runs along whole rows of memory, which is far faster.
        stacked = np.array([logits.T for logits in candidates], np.float32, order="C")
        stacked -= stacked[:, self._codes, np.arange(len(self.rows))][:, None]
        flat, chance = stacked.reshape(len(stacked), -1), 1 / stacked.shape[1]

        def objective(unknowns: np.ndarray) -> tuple[float, np.ndarray]:
            gains, noise = unknowns[:-1].astype(np.float32), math.exp(unknowns[-1])
            margins = np.dot(gains, flat).reshape(stacked.shape[1:])
            highest = margins.max(axis=0)
            margins -= highest
            odds = np.exp(np.maximum(margins, -50, out=margins), out=margins)  # No subnormals.
            totals = odds.sum(axis=0)
            clean = np.exp(-highest, dtype=np.float64) / totals
            mixed = (1 - noise) * clean + noise * chance
            odds *= (self._weights * (1 - noise) * clean / mixed / totals + 1e-15).astype("f")
            by_noise = noise * ((clean - chance) / mixed) @ self._weights
            return -np.log(mixed) @ self._weights, np.append(flat @ odds.ravel(), by_noise)

        gains, noise = np.full(len(flat), 1 / len(flat)), _FIRST_NOISE
        if start is not None:
            gains, noise = start.gains, max(start.noise, _FIRST_NOISE / 10)
        result = minimize(
            objective,
            np.append(gains, math.log(noise)),
            jac=True,
            method="L-BFGS-B",
            bounds=[*[(0, _MAX_GAIN)] * len(flat), np.log([_LEAST_NOISE, MAX_NOISE])],
            options={"ftol": 1e-5, "gtol": 1e-4, "maxiter": 50},
        )
        return Calibration(result.x[:-1], math.exp(result.x[-1]), float(result.fun))
