"""Scale and blend held-out logits, so that their loss reflects the data and not overconfidence."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy.optimize import minimize

from ._folds import FOLDS

_MAX_GAIN = 50.0
_SAMPLE_VALUES = 2**17


class Calibrator:
    """A bounded sample of each class's `rows`, on which all classes count equally."""

    def __init__(self, codes: np.ndarray, seed: int) -> None:
        counts = np.bincount(codes)
        quota = max(_SAMPLE_VALUES // len(counts) ** 2, FOLDS)
        order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
        self.rows = order[np.arange(len(codes)) - (counts.cumsum() - counts)[codes[order]] < quota]
        self._codes = codes[self.rows]
        self._weights = (1 / (len(counts) * counts.clip(max=quota))).astype(np.float32)[self._codes]

    def fit(
        self, candidates: Sequence[np.ndarray], start: np.ndarray | None = None
    ) -> tuple[np.ndarray, float]:
        """Non-negative gains, one a candidate, that minimise their sum's loss; and that loss.

        Each candidate holds the logits of `rows`. The problem is convex, and its few unknowns
        cannot memorise rows.
        """
        # With classes first, the softmax runs along whole rows of memory, which is far faster.
        stacked = np.array([logits.T for logits in candidates], np.float32, order="C")
        stacked -= stacked[:, self._codes, np.arange(len(self.rows))][:, None]
        flat = stacked.reshape(len(stacked), -1)

        def objective(gains: np.ndarray) -> tuple[float, np.ndarray]:
            margins = np.dot(gains.astype(np.float32), flat).reshape(stacked.shape[1:])
            highest = margins.max(axis=0)
            margins -= highest
            odds = np.exp(np.maximum(margins, -50, out=margins), out=margins)  # No subnormals.
            totals = odds.sum(axis=0)
            odds *= self._weights / totals
            return float((highest + np.log(totals)) @ self._weights), flat @ odds.ravel()

        result = minimize(
            objective,
            np.full(len(flat), 1 / len(flat)) if start is None else start,
            jac=True,
            method="L-BFGS-B",
            bounds=[(0, _MAX_GAIN)] * len(flat),
            options={"ftol": 1e-5, "gtol": 1e-4, "maxiter": 30},
        )
        return result.x, float(result.fun)
