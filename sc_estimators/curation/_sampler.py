"""A torch sampler that draws across clusters."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain, islice
from typing import Any

import numpy as np
import pandas as pd
from torch.utils.data import Sampler

from .._defaults import RANDOM_STATE
from .._validation import as_numpy, draw_seed
from ..theory._arguments import as_count, as_floats

_MEMORY = 0.5  # The share of a cluster's loss that outlasts an update.


class ClusterSampler(Sampler[int]):
    """Draw rows cluster by cluster, so that a thousand copies get no more steps than one row.

    A pass visits each cluster once, in random order, and takes a random member. After `update`,
    the next pass visits clusters with a high loss more often.

    Parameters
    ----------
    clusters : array-like of shape (n,), or a fitted EpsilonClusterer
        Each row's cluster, such as `labels_` or `copy_labels_`. Rows of None, NaN or -1 are each a
        cluster of their own.
    num_samples : int, optional
        The draws of one epoch; by default n.
    focus : float
        The share of the draws, from 0 to 1, that follows the losses. The rest is spread evenly, so
        that no cluster is forgotten.
    random_state : int, RandomState or None
        Each epoch differs, and the sequence of epochs repeats. Give each process its own.

    Examples
    --------
    >>> sampler = ClusterSampler([0, 0, 0, 1], num_samples=100)
    >>> list(sampler).count(3)
    50
    """

    def __init__(
        self,
        clusters: Any,
        num_samples: int | None = None,
        *,
        focus: float = 0.5,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        labels = np.asarray(as_numpy(getattr(clusters, "labels_", clusters)))
        if labels.ndim != 1 or not len(labels):
            raise ValueError(
                "clusters must hold a cluster for each row, or be a fitted EpsilonClusterer; got "
                f"shape {labels.shape}."
            )
        self.focus = float(as_floats(focus, "focus", "from 0 to 1", lambda f: (f >= 0) & (f <= 1)))
        codes = pd.factorize(labels)[0]
        is_alone = (codes < 0) | (labels == -1)
        codes[is_alone] = codes.max() + 1 + np.arange(is_alone.sum())
        self._clusters = pd.factorize(codes)[0] if is_alone.any() else codes
        # A stable argsort takes ten times as long.
        self._members = np.sort(self._clusters << 32 | np.arange(len(codes))) & 0xFFFFFFFF
        self._sizes = np.bincount(self._clusters)
        self._starts = self._sizes.cumsum() - self._sizes
        self._losses = np.full(len(self._sizes), np.nan)
        self._rng = np.random.default_rng(draw_seed(random_state))
        self._due: Iterator[int] = iter(())
        self.num_samples = (
            len(codes) if num_samples is None else as_count(num_samples, "num_samples")
        )

    def __len__(self) -> int:
        return self.num_samples

    def __iter__(self) -> Iterator[int]:
        return islice(chain.from_iterable(self._passes()), self.num_samples)

    def update(self, indices: Any, losses: Any) -> None:
        """Take in the losses of these rows, one for each, as from ``reduction="none"``."""
        rows, values = (np.asarray(as_numpy(array)) for array in (indices, losses))
        if rows.ndim != 1 or rows.shape != values.shape:
            raise ValueError(
                f"Give one loss for each index, got shapes {rows.shape} and {values.shape}."
            )
        if not len(rows):
            return
        if rows.dtype.kind not in "iu" or rows.min() < 0 or rows.max() >= len(self._clusters):
            raise ValueError(f"indices must be whole numbers below {len(self._clusters):,}.")
        if not (np.isfinite(values) & (values >= 0)).all():
            raise ValueError("losses must be finite, and not negative.")
        clusters, positions = np.unique(self._clusters[rows], return_inverse=True)
        new, old = np.bincount(positions, values) / np.bincount(positions), self._losses[clusters]
        self._losses[clusters] = np.where(np.isnan(old), new, _MEMORY * old + (1 - _MEMORY) * new)

    def probabilities(self) -> np.ndarray:
        """Each row's chance at a draw of the next pass.

        Weighting a row's loss by ``1 / (n * chance)`` gives the plain mean loss in expectation.
        """
        return (self._chances() / self._sizes)[self._clusters]

    def _chances(self) -> np.ndarray:
        losses = self._losses
        if not (losses > 0).any():
            return np.full(len(losses), 1 / len(losses))
        known = np.nan_to_num(losses, nan=np.nanmean(losses))
        return (1 - self.focus) / len(known) + self.focus * known / known.sum()

    def _passes(self) -> Iterator[Iterator[int]]:
        """A pass may span epochs, and the next is drawn only once it is needed."""
        while True:
            yield self._due
            self._due = iter(self._pass().tolist())

    def _pass(self) -> np.ndarray:
        """Evenly spaced draws give each cluster its expected visits, rounded up or down."""
        clusters = self._rng.permutation(count := len(self._sizes))
        if (self._losses > 0).any():
            marks = (np.arange(count) + self._rng.random()) / count
            visits = np.searchsorted(self._chances()[clusters].cumsum()[:-1], marks, "right")
            clusters = self._rng.permutation(clusters[visits])
        offsets = (self._rng.random(count) * self._sizes[clusters]).astype(np.intp)
        return self._members[self._starts[clusters] + offsets]
