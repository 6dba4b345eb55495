"""From held-out logits, free of class priors, to losses in nats."""

from __future__ import annotations

import numpy as np
from scipy.special import logsumexp

from .._threads import blocks


def pairwise_cross_entropy(
    logits: np.ndarray, codes: np.ndarray, repeats: np.ndarray
) -> np.ndarray:
    """The paper's Eq. 11 for each pair of classes, with both weighted equally.

    The difference of two logits is the pair's own critic. On the diagonal it is zero: ln 2.
    """
    losses = np.empty((logits.shape[1],) * 2)
    order = np.argsort(codes, kind="stable")
    for code, rows in enumerate(np.split(order, np.bincount(codes).cumsum()[:-1])):
        own = logits[rows].astype(np.float64)
        losses[code] = np.average(np.logaddexp(0, own - own[:, [code]]), 0, repeats[rows])
    return (losses + losses.T) / 2


def sample_losses(logits: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cross-entropy over all classes, and the likeliest class other than its own."""
    losses, rivals = np.empty(len(codes)), np.empty(len(codes), np.intp)
    for block in blocks(len(codes), max(2**20 // logits.shape[1], 1)):
        margins = logits[block].astype(np.float64)
        own = np.arange(len(margins)), codes[block]
        margins -= margins[own][:, None]
        margins[own] = -np.inf
        # In this form, losses near zero keep their order.
        losses[block] = np.logaddexp(0, logsumexp(margins, axis=1))
        rivals[block] = margins.argmax(axis=1)
    return losses, rivals
