"""Which rows a selection should resemble: those that a model can learn, but does not find easy."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from scipy.special import softmax

from .._threads import blocks
from .._validation import MAX_CLASSES
from ..critic import FOLDS, Critic, Split
from ..neighbors import Advance, Points

# The critic holds six bytes a value. Past this it trains on a sample of each class.
_MOST_VALUES, _MOST_ROWS, _ENOUGH_FOR_A_CLASS = 2**26, 100_000, 100
_BLOCK_VALUES = 2**21
_EASY_WEIGHT, _LEAST_WEIGHT = 0.02, 1e-9


def target_weights(
    make: Callable[[np.ndarray], Critic],
    X: np.ndarray,
    split: Split,
    seed: int,
    advance: Advance,
) -> np.ndarray:
    """For each row of `split`, q √(1 − q) + 0.02 q, where q is the held-out chance of its class.

    A wrong label has a q near 0 and an easy row one near 1, so both weigh little. Rows weigh the
    same in a class that is too small to score. `make` is as in `cross_fit`.
    """
    sizes = np.bincount(split.codes)
    is_scored, weights = sizes >= FOLDS, np.ones(len(split.rows))
    if not 2 <= is_scored.sum() <= MAX_CLASSES:
        return weights
    share = min(_MOST_VALUES // X.shape[1], _MOST_ROWS) / len(split.rows)
    quotas = np.maximum(sizes * share, _ENOUGH_FOR_A_CLASS) * is_scored
    # Content order is a random order, so the first rows of a class are a sample of it.
    is_trained = np.arange(len(split.rows)) < (sizes.cumsum() - sizes + quotas)[split.codes]
    codes = (is_scored.cumsum() - 1)[split.codes]
    trained, rest = np.flatnonzero(is_trained), np.flatnonzero(is_scored[split.codes] & ~is_trained)
    critic = make(np.flatnonzero(is_scored))
    sample = Split.of(split.rows[trained], codes[trained], split.units[trained], seed)
    held_out = critic.fit(X, sample, seed, advance)

    def weigh(positions: np.ndarray, logits: np.ndarray) -> None:
        q = softmax(logits.astype(float), axis=1)[np.arange(len(logits)), codes[positions]]
        weights[positions] = q * (np.sqrt(1 - q) + _EASY_WEIGHT) + _LEAST_WEIGHT

    size = max(_BLOCK_VALUES // max(X.shape[1], is_scored.sum()), 1)
    for block in blocks(len(trained), size):
        weigh(trained[block], held_out(np.arange(block.start, block.stop)))
    for block in blocks(len(rest), size):
        weigh(rest[block], critic.predict(Points(X, split.rows[rest[block]])))
    return weights
