"""The estimator of Jensen–Shannon overlap between classes, and of dispersity within them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._clusterer import EpsilonClusterer
from ._defaults import DEVICE, N_JOBS, RANDOM_STATE
from ._device import check_device
from ._progress import stage
from ._resources import check_room
from ._threads import thread_count
from ._validation import (
    check_training_set,
    check_vectors,
    draw_seed,
    encode_labels,
    forget_fit,
    warn_of_fit,
)
from .critic import Critic, Split, check_critic, make_critic, split_as_given, split_rows
from .overlap import (
    Overlap,
    cross_fit,
    dispersity_of_groups,
    dispersity_of_losses,
    dispersity_of_modes,
    halves,
    logit_columns,
    measure_overlap,
    overlapping_clusters,
)


class JSOverlapScorer(BaseEstimator):
    """Measure how far each pair of classes blurs together, and how far each falls apart.

    Overlap is one minus the Jensen–Shannon divergence in bits, from 0 (separable) to 1 (the
    same). It is read from the balanced cross-entropy of a critic (Eq. 11 of Mei et al., AAAI
    2022), on rows that the critic did not train on. An imperfect critic overstates it on average,
    more so with few rows in many dimensions. Near-copies share a fold, so they cannot vouch for
    each other. The fit holds up to six bytes a value of X, and a logit for each row and class.

    Parameters
    ----------
    critic : {"auto", "linear", "mlp", "precomputed"} or classifier
        "auto" trains both of ours, and blends them by their held-out loss. A scikit-learn
        classifier is fitted once for each fold. With "precomputed", X holds the logits of your
        own model: a column for each class, by name or in sorted order. They understate overlap if
        it trained on these rows.
    calibrate : bool
        Whether to fit the temperature of "precomputed" logits, and a floor for random labels. The
        paper does not. Critics that are trained here are always calibrated.
    device : {"auto", "cpu", "cuda"}
        Where our critics train.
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
    overlap_stderr_ : ndarray of shape (k, k)
        Its standard error, with near-copies counted once. The critic's bias is not included.
    cross_entropy_ : ndarray of shape (k, k)
        Overlap in nats, unclipped: ln 2 means no separation.
    class_overlap_ : ndarray of shape (k,)
        Each class's largest overlap with another.
    dispersity_ : ndarray of shape (k,)
        The divergence in bits between two modes found in each class: 0 for a single peak, and NaN
        under 30 rows. Given `groups`, the mean divergence between those instead.
    loss_dispersity_ : ndarray of shape (k,)
        The mean loss of each class's harder half, less that of its easier half, in nats.
    logits_ : ndarray of shape (n, k)
        Held out, with all classes equally likely beforehand. NaN for a row labelled None or NaN,
        or of an unscored class.
    sample_loss_ : ndarray of shape (n,)
        Each row's cross-entropy under `logits_`.
    confused_with_ : ndarray of shape (n,), dtype object
        The likeliest class other than the row's own; None where the loss is NaN.
    unscored_ : dict
        The reason, for each class too small to score.
    cautions_ : list of str
        The fit's other warnings.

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
        critic: Any = "auto",
        *,
        calibrate: bool = False,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.critic = critic
        self.calibrate = calibrate
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def check_params(self) -> None:
        """Raise the errors in the parameters that `fit` would, before costly work on its input."""
        check_critic(self.critic)
        if not isinstance(self.calibrate, bool | np.bool_):
            raise ValueError(f"calibrate must be True or False, got {self.calibrate!r}.")
        check_device(self.device)
        thread_count(self.n_jobs)

    def fit(
        self, X: Any, y: Any, copy_labels: Any = None, *, groups: Any = None
    ) -> JSOverlapScorer:
        """Score the classes y of the rows of X, of shape (n, d).

        `copy_labels`, such as a fitted `EpsilonClusterer.copy_labels_`, gives one number to rows
        that must share a fold. By default Euclidean near-copies are found here. `groups`, such as
        each row's camera or site, divides the classes for `dispersity_`.
        """
        forget_fit(self)
        self.check_params()
        threads, seed = thread_count(self.n_jobs), draw_seed(self.random_state)
        names = getattr(X, "columns", None)
        X, classes, codes = check_training_set(X, y, type(self).__name__, estimator=self)
        check_room(4 * len(X) * len(classes), "A logit for each row and class", "Use fewer rows.")
        divisions = None if groups is None else encode_labels(groups, len(X), "groups")
        self._columns = None
        if self.critic == "precomputed":
            self._columns = logit_columns(X, names, y, classes)
        split = self._split(X, codes, copy_labels, seed)

        make = self._maker(self.critic, classes)
        with stage("Measuring class overlap", 1, self.verbose) as advance:
            self._fitted, scored, self.logits_ = cross_fit(
                make, self._input(X), split, classes, seed, advance
            )
        self._scored = scored
        self._overlap = measured = measure_overlap(self.logits_, scored, classes, threads)
        self.classes_, self.unscored_ = classes, self._fitted.unscored(classes)
        self.overlap_, self.overlap_stderr_ = measured.overlap, measured.overlap_stderr
        self.cross_entropy_, self.class_overlap_ = measured.cross_entropy, measured.class_overlap
        self.sample_loss_, self.confused_with_ = measured.sample_loss, measured.confused_with
        self.loss_dispersity_ = self._dispersity_by(lambda rows: halves(self.sample_loss_[rows]))
        if divisions is None:
            self.dispersity_ = dispersity_of_modes(
                X, split, len(classes), seed, threads, self.verbose
            )
        else:
            make = self._maker("linear" if self.critic == "linear" else "auto", divisions[0])
            self.dispersity_ = dispersity_of_groups(
                make, X, split, len(classes), divisions[1], seed, self.verbose
            )
        self.cautions_ = []
        if divisions is not None and np.isnan(self.dispersity_).all():
            self.cautions_.append("Dispersity is NaN: no class has two large enough groups.")
        if self._columns is not None and (self.cross_entropy_ > 2 * math.log(2)).any():
            self.cautions_.append(
                "For some classes these logits do far worse than chance. The model is fooled or "
                "overconfident, or its columns are not in the order of the classes."
            )
        warn_of_fit(self, "Overlap is NaN for")
        return self

    def pairs(self) -> pd.DataFrame:
        """A row for each scored pair of classes, those that overlap most first."""
        check_is_fitted(self)
        return self._overlap.pairs()

    def cluster_overlap(self, clusterer: EpsilonClusterer) -> pd.DataFrame:
        """Eq. 11 for ε-clusters of different classes, those that overlap most first.

        `clusterer` was fitted on the same rows and classes. There is a row for each two clusters
        whose dominating samples are within ε. The critic is that of their classes.
        """
        labels = self._cluster_labels(clusterer)
        codes = np.full(len(labels), -1)
        codes[self._scored.rows] = self._scored.codes
        graph = clusterer.cluster_graph().tocoo()
        pairs = overlapping_clusters(self.logits_, codes, self.classes_, labels, *graph.coords)
        return pairs.sort_values("cross_entropy", ascending=False, kind="stable", ignore_index=True)

    def cluster_dispersity(self, clusterer: EpsilonClusterer) -> np.ndarray:
        """For each class, how far two of its ε-clusters differ in mean loss, on average."""
        return self._dispersity_by(self._cluster_labels(clusterer).take)

    def predict_logits(self, X: Any) -> np.ndarray:
        """As `logits_`, for new rows: the mean over the critics of all folds."""
        return self._fitted_logits(X)[1]

    def evaluate(self, X: Any, y: Any, copy_labels: Any = None) -> Overlap:
        """Measure new rows with the fitted critic, which does not train on them.

        The result has this estimator's `overlap`, `sample_loss` and so on, for `classes_`.
        """
        X, logits = self._fitted_logits(X)
        return self._measure(X, logits, self._known_codes(y, len(X)), copy_labels)

    def score(self, X: Any, y: Any) -> float:
        """Minus the critic's loss on new rows, as a mean over classes. Higher is better."""
        X, logits = self._fitted_logits(X)
        codes = self._known_codes(y, len(X))
        losses = self._measure(X, logits, codes, np.arange(len(X))).sample_loss
        return -float(pd.Series(losses).groupby(codes).mean().mean())

    def _known_codes(self, y: Any, n_rows: int) -> np.ndarray:
        """New labels' positions in `classes_`; -1 for no label, or an unscored class."""
        names, codes = encode_labels(y, n_rows)
        known = {name: code for code, name in enumerate(self.classes_.tolist())}
        if unknown := [name for name in names.tolist() if name not in known]:
            raise ValueError(f"y holds classes that the critic has not seen: {unknown[:5]}.")
        positions = np.array([*map(known.get, names.tolist()), -1])
        codes = np.where(self._fitted.is_scored[positions], positions, -1)[codes]
        if (codes < 0).all():
            raise ValueError("No row has the label of a class that the critic could score.")
        return codes

    def _measure(
        self, X: np.ndarray, logits: np.ndarray, codes: np.ndarray, copy_labels: Any
    ) -> Overlap:
        split = self._split(X, codes, copy_labels, 0)
        return measure_overlap(logits, split, self.classes_, thread_count(self.n_jobs))

    def _split(self, X: np.ndarray, codes: np.ndarray, copy_labels: Any, seed: int) -> Split:
        if self._columns is not None:  # Rows with equal logits need not be copies.
            return split_as_given(X, codes, copy_labels, seed, thread_count(self.n_jobs))
        return split_rows(
            X, codes, copy_labels, seed, thread_count(self.n_jobs), self.verbose, self.device
        )

    def _maker(self, critic: Any, classes: np.ndarray) -> Callable[[np.ndarray], Critic]:
        options = self.calibrate, self.device, thread_count(self.n_jobs)
        return lambda chosen: make_critic(critic, classes, chosen, *options)

    def _input(self, X: np.ndarray) -> np.ndarray:
        if self._columns is None or np.array_equal(self._columns, np.arange(X.shape[1])):
            return X
        return X[:, self._columns]

    def _fitted_logits(self, X: Any) -> tuple[np.ndarray, np.ndarray]:
        check_is_fitted(self)
        X = check_vectors(X, estimator=self, reset=False)
        return X, self._fitted.predict(self._input(X))

    def _cluster_labels(self, clusterer: EpsilonClusterer) -> np.ndarray:
        check_is_fitted(self)
        check_is_fitted(clusterer)
        if len(clusterer.labels_) != len(self.sample_loss_):
            raise ValueError(
                f"The clusterer was fitted on {len(clusterer.labels_):,} rows, and the scorer on "
                f"{len(self.sample_loss_):,}. Fit both on the same rows."
            )
        return clusterer.labels_

    def _dispersity_by(self, parts_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
        dispersity = np.full(len(self.classes_), np.nan)
        for span in self._scored.spans():
            rows, code = self._scored.rows[span], self._scored.codes[span.start]
            dispersity[code] = dispersity_of_losses(self.sample_loss_[rows], parts_of(rows))
        return dispersity

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "dispersity_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags
