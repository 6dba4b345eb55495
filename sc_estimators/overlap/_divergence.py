"""From held-out logits, free of class priors, to losses in nats and overlap in bits."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._threads import blocks, thread_map
from ..critic import Split

_BLOCK_VALUES = 2**19


@dataclass(frozen=True, eq=False)
class Overlap:
    """The measures of some rows. Each is as `JSOverlapScorer`'s attribute of that name."""

    classes: np.ndarray
    overlap: np.ndarray
    overlap_stderr: np.ndarray
    cross_entropy: np.ndarray
    class_overlap: np.ndarray
    sample_loss: np.ndarray
    confused_with: np.ndarray

    def pairs(self) -> pd.DataFrame:
        """A row for each scored pair of classes, those that overlap most first."""
        a, b = np.nonzero(np.triu(np.isfinite(self.overlap), 1))
        order = np.argsort(-self.cross_entropy[a, b], kind="stable")
        a, b = a[order], b[order]
        return pd.DataFrame(
            {
                "class_a": self.classes[a],
                "class_b": self.classes[b],
                "overlap": self.overlap[a, b],
                "stderr": self.overlap_stderr[a, b],
                "cross_entropy": self.cross_entropy[a, b],
            }
        )


def in_bits(cross_entropy: np.ndarray) -> np.ndarray:
    """Overlap, from a balanced cross-entropy. Past ln 2, the critic does worse than a coin."""
    return np.clip(cross_entropy / math.log(2), 0, 1)


def pair_losses(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """The difference of two classes' logits is that pair's critic. This is its loss."""
    margins = np.subtract(other, own, dtype=np.float64)
    return np.maximum(margins, 0) + np.log1p(np.exp(-np.abs(margins)))


def measure_overlap(logits: np.ndarray, split: Split, classes: np.ndarray, threads: int) -> Overlap:
    """The paper's Eq. 11 for each pair of classes in `split`, with both weighted equally.

    `logits` has a row for each row of the input, and a column for each of `classes`.
    """
    means, variances = np.full((2, len(classes), len(classes)), np.nan)
    losses, rivals = np.full(len(logits), np.nan), np.full(len(logits), None, object)

    def measure(span: slice) -> None:
        rows, code = split.rows[span], split.codes[span.start]
        means[code], variances[code] = _mean_losses(logits, rows, code, split.units[span])
        for block in blocks(len(rows), max(_BLOCK_VALUES // len(classes), 1)):
            losses[rows[block]], likeliest = _sample_losses(logits[rows[block]], code)
            rivals[rows[block]] = classes[likeliest]

    list(thread_map(measure, split.spans(), threads))
    cross_entropy = (means + means.T) / 2
    overlap = in_bits(cross_entropy)
    np.fill_diagonal(overlap, np.nan)
    class_overlap = np.fmax.reduce(overlap, axis=1)
    overlap[np.diag(np.isfinite(means.diagonal()))] = 1.0
    stderr = np.sqrt(variances + variances.T) / (2 * math.log(2))
    return Overlap(classes, overlap, stderr, cross_entropy, class_overlap, losses, rivals)


def _mean_losses(logits: np.ndarray, rows: np.ndarray, code: int, units: np.ndarray) -> np.ndarray:
    """One class's mean loss against each class, and that mean's variance between units."""
    units = pd.factorize(units)[0]
    by_unit = sp.csr_matrix((np.ones(len(rows)), (units, np.arange(len(rows)))))
    count = by_unit.shape[0]
    scale = count / (count - 1) / len(rows) ** 2 if count > 1 else np.nan
    moments = np.empty((2, logits.shape[1]))
    for columns in blocks(logits.shape[1], max(_BLOCK_VALUES // len(rows), 1)):
        losses = pair_losses(logits[rows, code, None], logits[rows, columns])
        mean = losses.mean(axis=0)
        moments[:, columns] = mean, scale * np.square(by_unit @ (losses - mean)).sum(axis=0)
    moments[1] += 1 / count**2  # Few rows may all happen to be easy, and then show no spread.
    moments[:, code] = math.log(2), 0
    return moments


def _sample_losses(logits: np.ndarray, code: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cross-entropy over all classes, and the likeliest class other than its own."""
    others = logits.astype(np.float64)
    others[:, code] = -np.inf
    rivals = others.argmax(axis=1)
    highest = np.take_along_axis(others, rivals[:, None], axis=1)
    # All others against its own: in this form, losses near zero keep their order.
    together = highest[:, 0] + np.log(np.exp(others - highest).sum(axis=1))
    return pair_losses(logits[:, code], together), rivals
