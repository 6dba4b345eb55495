"""The estimator of Jensen–Shannon overlap between classes."""

from __future__ import annotations

import math
import warnings
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ._device import check_device, torch_device
from ._progress import stage
from ._threads import serial_blas, thread_count, torch_threads
from ._validation import check_vectors, draw_seed, encode_labels
from .critic import FOLDS, pairwise_cross_entropy, plan_folds, sample_losses, standardise
from .neighbors import Distinct, Points, automatic_radii, copy_groups, distinct_rows, get_metric

MAX_CLASSES = 5_000
MAX_LOGITS = 1_500_000_000
_CRITICS = {"auto": ("linear", "mlp"), "linear": ("linear",), "mlp": ("mlp",)}


def check_overlap_size(n_rows: int, n_classes: int) -> None:
    """Raise if the overlap of so many classes cannot be scored."""
    if n_classes < 2:
        raise ValueError(f"Overlap needs two or more classes; the labels hold {n_classes} class.")
    if n_classes > MAX_CLASSES or n_rows * n_classes > MAX_LOGITS:
        raise ValueError(
            f"Overlap is limited to {MAX_CLASSES:,} classes, and to {MAX_LOGITS:,} rows times "
            f"classes; the labels hold {n_classes:,} classes in {n_rows:,} rows."
        )


class JSOverlapScorer(BaseEstimator):
    """Measure how far each pair of classes blurs together, from 0 (separable) to 1 (the same).

    Overlap is one minus the Jensen–Shannon divergence in bits. It is read from the balanced
    cross-entropy of a critic (Eq. 11 of Mei et al., AAAI 2022), on rows that the critic did not
    train on. An imperfect critic overstates it on average, more so with few rows in many
    dimensions. Near-copies share a fold, so they cannot vouch for each other. The fit
    holds a float32 copy of X, and two logits for each row and class.

    Parameters
    ----------
    critic : {"auto", "linear", "mlp"}
        "auto" trains both, and blends them by their held-out loss.
    device : {"auto", "cpu", "cuda"}
        Where the critic trains.
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the folds and the training.

    Attributes
    ----------
    classes_ : ndarray of shape (k,)
    overlap_ : ndarray of shape (k, k)
        Symmetric, with 1 on the diagonal; NaN for a class in `unscored_`.
    cross_entropy_ : ndarray of shape (k, k)
        The same in nats, unclipped: ln 2 means no separation.
    class_overlap_ : ndarray of shape (k,)
        Each class's largest overlap with another.
    sample_loss_ : ndarray of shape (n,)
        Each row's held-out cross-entropy, with all classes equally likely beforehand. NaN for
        a row labelled None or NaN, or of an unscored class.
    confused_with_ : ndarray of shape (n,), dtype object
        The likeliest class other than the row's own; None where the loss is NaN.
    unscored_ : dict
        The reason, for each class too small to score.

    Examples
    --------
    >>> X = np.random.default_rng(0).normal(size=(2000, 2))
    >>> y = np.arange(2000) % 2
    >>> X[:, 0] += 2 * y  # Two unit Gaussians, 2 apart, overlap by 0.51.
    >>> print(JSOverlapScorer().fit(X, y).overlap_.round(1))
    [[1.  0.5]
     [0.5 1. ]]
    """

    def __init__(
        self,
        critic: str = "auto",
        *,
        device: str = "auto",
        n_jobs: int | None = -1,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.critic = critic
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, copy_labels: Any = None) -> JSOverlapScorer:
        """Score the classes y of the rows of X, of shape (n, d).

        `copy_labels`, such as a fitted `EpsilonClusterer.copy_labels_`, gives one number to rows
        that must share a fold. By default Euclidean near-copies are found here.
        """
        if not isinstance(self.critic, str) or self.critic not in _CRITICS:
            raise ValueError(f"critic must be one of {tuple(_CRITICS)}, got {self.critic!r}.")
        if y is None:
            raise ValueError("JSOverlapScorer requires y to be passed, but the target y is None.")
        check_device(self.device)
        threads = thread_count(self.n_jobs)
        X = check_vectors(X, estimator=self)
        classes, codes = encode_labels(y, len(X))
        check_overlap_size(len(X), len(classes))
        labelled = np.flatnonzero(codes >= 0)
        distinct = distinct_rows(Points(X, labelled), codes[labelled], threads)
        groups = self._groups(distinct, copy_labels, threads)

        seed = draw_seed(self.random_state)
        rows, repeats, folds, sizes = plan_folds(distinct.classes, distinct.weights, groups, seed)
        enough = sizes >= FOLDS
        self.classes_ = classes
        self.unscored_ = {
            name: f"{size} of the {FOLDS} samples needed, with near-copies counted once"
            if size < FOLDS
            else "no other class is large enough to compare with"
            for name, size in zip(classes.tolist(), sizes, strict=True)
            if size < FOLDS or enough.sum() < 2
        }
        self.cross_entropy_ = np.full((len(classes),) * 2, np.nan)
        self.sample_loss_ = np.full(len(X), np.nan)
        self.confused_with_ = np.full(len(X), None, object)
        if enough.sum() >= 2:
            kept = enough[distinct.classes[rows]]
            rows, repeats, folds = rows[kept], repeats[kept], folds[kept]
            kept_codes = (enough.cumsum() - 1)[distinct.classes[rows]]
            logits = self._logits(distinct.points.take(rows), kept_codes, repeats, folds, seed)
            pairs = np.ix_(enough, enough)
            self.cross_entropy_[pairs] = pairwise_cross_entropy(logits, kept_codes, repeats)
            losses, rivals = sample_losses(logits, kept_codes)
            scored = kept[distinct.inverse]
            positions = (kept.cumsum() - 1)[distinct.inverse[scored]]
            self.sample_loss_[labelled[scored]] = losses[positions]
            self.confused_with_[labelled[scored]] = classes[enough][rivals[positions]]
        self.overlap_ = np.clip(self.cross_entropy_ / math.log(2), 0, 1)
        self.overlap_[np.diag(np.isfinite(self.overlap_.diagonal()))] = 1.0
        others = np.where(np.eye(len(classes), dtype=bool), np.nan, self.overlap_)
        self.class_overlap_ = np.fmax.reduce(others, axis=1)
        if self.unscored_:
            name, reason = next(iter(self.unscored_.items()))
            warnings.warn(
                f"Overlap is NaN for {len(self.unscored_):,} of {len(classes):,} classes (first: "
                f"{name!r}: {reason}). See unscored_.",
                stacklevel=2,
            )
        return self

    def _groups(self, distinct: Distinct, copy_labels: Any, threads: int) -> np.ndarray:
        """A number for each distinct row's near-copies, in order of first appearance."""
        if copy_labels is None:
            metric = get_metric("euclidean")
            radius = automatic_radii(metric, distinct, threads).copy_eps
            return copy_groups(metric, distinct, radius, threads, self.verbose).astype(np.intp)
        copy_labels, count = np.asarray(copy_labels), len(distinct.points.values)
        if copy_labels.shape != (count,):
            raise ValueError(f"X has {count:,} rows but copy_labels has shape {copy_labels.shape}.")
        return pd.factorize(copy_labels[distinct.points.rows], use_na_sentinel=False)[0]

    def _logits(
        self, points: Points, codes: np.ndarray, repeats: np.ndarray, folds: np.ndarray, seed: int
    ) -> np.ndarray:
        from .critic._training import held_out_logits  # torch takes seconds to import.

        kinds, device = _CRITICS[self.critic], torch_device(self.device)
        with (
            stage("Measuring class overlap", len(kinds), self.verbose) as advance,
            torch_threads(thread_count(self.n_jobs)),
            serial_blas(),
        ):
            features = standardise(points)
            return held_out_logits(features, codes, repeats, folds, kinds, seed, device, advance)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags
