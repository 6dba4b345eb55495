"""The paper's Eq. 13 for a given division of each class: the mean difference between its parts."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from .._progress import stage
from .._validation import check_class_count
from ..critic import Critic, Split
from ._cross_fitting import cross_fit
from ._divergence import measure_overlap


def dispersity_of_groups(
    make: Callable[[np.ndarray], Critic],
    X: np.ndarray,
    split: Split,
    n_classes: int,
    groups: np.ndarray,
    seed: int,
    verbose: bool,
) -> np.ndarray:
    """For each class, the mean Jensen–Shannon divergence between its groups, in bits.

    `groups` has a code, or -1, for each row of X. Groups too small to score are left out.
    """

    def measure(own: Split) -> float:
        own = own.take(np.argsort(groups[own.rows], kind="stable"))
        present, codes = np.unique(groups[own.rows], return_inverse=True)
        check_class_count(len(codes), max(len(present), 2), "Dispersity by groups")
        within = Split.of(np.arange(len(codes)), codes, own.units, seed)
        _, scored, logits = cross_fit(
            lambda chosen: make(present[chosen]), X[own.rows], within, present, seed, advance
        )
        return 1 - measure_overlap(logits, scored, present, 1).pairs()["overlap"].mean()

    dispersity = np.full(n_classes, np.nan)
    split = split.take(groups[split.rows] >= 0)
    with stage("Comparing groups", n_classes, verbose) as advance:
        for span in split.spans():
            dispersity[split.codes[span.start]] = measure(split.take(span))
    return dispersity


def halves(losses: np.ndarray) -> np.ndarray:
    """Whether each loss is in the upper half."""
    return np.argsort(np.argsort(losses)) >= len(losses) // 2


def dispersity_of_losses(losses: np.ndarray, parts: np.ndarray) -> float:
    """The difference in mean loss between two parts, on average over all pairs; 0 for one part."""
    parts = np.unique(parts, return_inverse=True)[1]
    means = np.sort(np.bincount(parts, losses) / np.bincount(parts))
    count = len(means)
    below = np.arange(1, count)  # The gap after the i-th mean lies between i·(count - i) pairs.
    return float(np.diff(means) @ (below * (count - below)) / max(count * (count - 1) / 2, 1))
