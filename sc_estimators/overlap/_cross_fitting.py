"""Fit a critic to those classes that are large enough, and lay its logits out for all."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._threads import blocks
from ..critic import FOLDS, Critic, Split
from ..neighbors import Points

_BLOCK_VALUES = 2**21


class Fitted(NamedTuple):
    """A critic, if two or more classes could be scored."""

    critic: Critic | None
    is_scored: np.ndarray
    unit_counts: np.ndarray

    def unscored(self, classes: np.ndarray) -> dict[Any, str]:
        """The reason, for each class that is not scored."""
        return {
            name: f"{count} of the {FOLDS} samples needed, with near-copies counted once"
            if count < FOLDS
            else "no other class is large enough to compare with"
            for name, count, scored in zip(
                classes.tolist(), self.unit_counts, self.is_scored, strict=True
            )
            if not scored
        }

    def predict(self, X: np.ndarray) -> np.ndarray:
        """The logits of new rows."""
        if (critic := self.critic) is None:
            return np.full((len(X), len(self.is_scored)), np.nan, np.float32)
        return self.spread(lambda rows: critic.predict(Points(X, rows)), np.arange(len(X)), X.shape)

    def spread(
        self, source: Callable[[np.ndarray], np.ndarray], rows: np.ndarray, shape: tuple[int, ...]
    ) -> np.ndarray:
        """Logits for an input of this `shape`: NaN outside `rows`, and -inf for unscored classes.

        `source` maps positions in `rows` to the logits of the scored classes.
        """
        logits = np.full((shape[0], len(self.is_scored)), np.nan, np.float32)
        for block in blocks(len(rows), max(_BLOCK_VALUES // max(shape[1], logits.shape[1]), 1)):
            part = np.full(logits[block].shape, -np.inf, np.float32)
            part[:, self.is_scored] = source(np.arange(block.start, block.stop))
            logits[rows[block]] = part
        return logits


def cross_fit(
    make: Callable[[np.ndarray], Critic],
    X: np.ndarray,
    split: Split,
    classes: np.ndarray,
    seed: int,
    advance: Callable[[float], object],
) -> tuple[Fitted, Split, np.ndarray]:
    """The critic, the rows that it scored, and the held-out logits of all rows.

    `make` builds a critic, given the positions of the `classes` that it will see.
    """
    unit_counts = np.bincount(split.leaders().codes, minlength=len(classes))
    is_scored = unit_counts >= FOLDS
    is_scored &= is_scored.sum() >= 2
    split = split.take(is_scored[split.codes])
    if not is_scored.any():
        fitted = Fitted(None, is_scored, unit_counts)
        return fitted, split, fitted.predict(X)
    critic = make(np.flatnonzero(is_scored))
    renumbered = split._replace(codes=(is_scored.cumsum() - 1)[split.codes])
    held_out = critic.fit(X, renumbered, seed, advance)
    fitted = Fitted(critic, is_scored, unit_counts)
    return fitted, split, fitted.spread(held_out, split.rows, X.shape)
