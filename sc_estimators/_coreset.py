"""The estimator that spends a budget of rows."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags

from ._defaults import DEVICE, METRIC, N_JOBS, RANDOM_STATE
from ._device import check_device
from ._indexing import take_rows
from ._progress import stage
from ._resources import Resources
from ._threads import thread_count
from ._validation import draw_seed, encode_labels, forget_fit
from .coreset import budget_count, check_amount, rank_rows, target_weights
from .critic import Critic, Split, check_critic, make_critic, split_rows
from .neighbors import get_metric


class CoresetSelector(BaseEstimator):
    """Rank all rows so that the first k train a better model than k random ones do.

    Each class is ordered by kernel herding, toward its rows that a critic can learn but does not
    find easy. Without labels, the first rows are those that best represent all: what to label
    first. Near-copies of an earlier row come last. The ranking does not depend on the budget, on
    the order of the rows, or on the number of threads.

    Parameters
    ----------
    budget : int or float
        A number of rows, or a share of them: 1 is one row, and 1.0 is all.
    critic : {"auto", "linear", "mlp"}, classifier or None
        As in `JSOverlapScorer`. With None, all rows of a class weigh the same: that is faster,
        but gains less, and does not avoid wrong labels.
    metric : {"euclidean", "cosine"}
    device : {"auto", "cpu", "cuda"}
        Where the critic trains, and near-copies are found.
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the critic.

    Attributes
    ----------
    ranking_ : ndarray of shape (n,)
        All rows, the first choice first. Every prefix has each class in its share, within one
        row, and no class is left out while the prefix could hold them all. Rows labelled None or
        NaN are one more class.
    indices_ : ndarray of shape (k,)
        The prefix that the budget buys.

    Examples
    --------
    >>> X = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]]
    >>> CoresetSelector(budget=2).fit(X, [0, 0, 0, 1, 1, 1]).indices_
    array([1, 4])
    """

    def __init__(
        self,
        budget: float = 0.1,
        *,
        critic: Any = "auto",
        metric: str = METRIC,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.budget = budget
        self.critic = critic
        self.metric = metric
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def check_params(self) -> None:
        """Raise the errors in the parameters that `fit` would, before costly work on its input."""
        check_amount(self.budget)
        if self.critic == "precomputed":
            raise ValueError("The selector needs vectors, so its critic cannot be 'precomputed'.")
        if self.critic is not None:
            check_critic(self.critic)
        if self.metric not in ("euclidean", "cosine"):
            raise ValueError(f"metric must be 'euclidean' or 'cosine', got {self.metric!r}.")
        check_device(self.device)
        thread_count(self.n_jobs)

    def fit(self, X: Any, y: Any = None, copy_labels: Any = None) -> CoresetSelector:
        """Rank the rows of X, of shape (n, d), within the classes y if given.

        `copy_labels` is as in `JSOverlapScorer.fit`.
        """
        forget_fit(self)
        self.check_params()
        resources, seed = Resources.of(self.n_jobs), draw_seed(self.random_state)
        X, threads = get_metric(self.metric).check(X, resources, estimator=self), resources.threads
        classes, codes = encode_labels([None] * len(X) if y is None else y, len(X))
        codes %= len(classes) + 1  # Unlabelled rows come last.
        split = split_rows(
            X, codes, copy_labels, seed, threads, self.verbose, self.device, self.metric
        )
        leaders = split.leaders()
        copies = split.take(~np.isin(split.rows, leaders.rows))
        weights = self._weights(X, leaders, classes, seed)
        # Of the copies, those that stand for few others are the least alike.
        tiers = [(leaders, weights), (copies, 1 / np.bincount(copies.units)[copies.units])]
        with stage("Ranking", len(X), self.verbose) as advance:
            cosine = self.metric == "cosine"
            ranked = [rank_rows(X, s, w, cosine, threads, advance) for s, w in tiers if len(w)]
        self.ranking_ = np.concatenate(ranked)
        self.indices_ = self.ranking_[: budget_count(self.budget, len(X))].copy()
        return self

    def fit_resample(self, X: Any, y: Any = None) -> tuple[Any, Any]:
        """Fit, and return the rows `indices_` of X and y, as imbalanced-learn's samplers do."""
        self.fit(X, y)
        return take_rows(X, self.indices_), take_rows(y, self.indices_)

    def _weights(self, X: np.ndarray, split: Split, classes: np.ndarray, seed: int) -> np.ndarray:
        def make(chosen: np.ndarray) -> Critic:
            threads = thread_count(self.n_jobs)
            return make_critic(
                self.critic, classes, chosen, False, self.device, threads, for_weights=True
            )

        weights, is_labelled = np.ones(len(split.rows)), split.codes < len(classes)
        if self.critic is not None and is_labelled.any():
            with stage("Weighing samples", 1, self.verbose) as advance:
                labelled = split.take(is_labelled)
                weights[is_labelled] = target_weights(make, X, labelled, seed, advance)
        return weights

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags
