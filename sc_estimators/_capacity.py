"""The estimator of how big a model the data needs."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from ._clusterer import EpsilonClusterer
from ._defaults import DEVICE, N_JOBS, RANDOM_STATE
from ._device import check_device, graph_device, torch_device
from ._progress import stage
from ._threads import thread_count
from ._validation import check_training_set, draw_seed, forget_fit, warn_of_fit
from .capacity import (
    EstimatorFamily,
    Family,
    Forest,
    Holdout,
    capacity_curve,
    check_families,
    describe_bounds,
    hold_out,
    learning_curve,
    smallest_sufficient,
)
from .critic import split_rows
from .theory import DELTA, linear_vc_dimension
from .theory._arguments import as_count, as_delta

MAX_CAPACITY = 16_384


class CapacityProbe(BaseEstimator):
    """Measure how big a model the data needs, and whether more data would help.

    Capacity is counted as in Mei et al. (AAAI 2022): the nodes of a tree that fits all rows, and
    the trees of a forest or the hidden width of an MLP that reach a held-out accuracy. A
    stratified fifth of the rows is held out, with near-copies on one side only. Beyond X, the fit
    holds up to ten bytes for each of its values.

    Parameters
    ----------
    forest_sizes : sequence of int
        Numbers of trees. Empty leaves the forest out.
    mlp_widths : sequence of int
        Widths of a 3-layer MLP: input, one hidden layer, and output. Empty leaves it out.
    families : dict, optional
        Further models, as ``{name: (classifier, parameter, values)}``, with the values listed
        from the least capacity to the most.
    tolerance : float
        How far below a family's best accuracy is good enough.
    dominating : bool or EpsilonClusterer
        Train on dominating samples alone; those of this clusterer, if one is given. The held-out
        rows are the same, and have no part in the clusters that are trained on.
    vc_dimension : int, optional
        For `bounds_`. By default a linear classifier's, the number of columns plus one.
    target_error : float
        The error bar for which `bounds_` gives sample sizes.
    delta : float
        The chance that an interval misses, or that a bound fails.
    device : {"auto", "cpu", "cuda"}
        Where the MLPs train.
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the split and the models.

    Attributes
    ----------
    tree_nodes_, tree_leaves_ : int
        Of an entropy tree, fully grown on all labelled rows, or on their dominating samples.
    tree_accuracy_ : float
        On those rows. It is below 1 only where equal rows have different labels.
    curves_ : DataFrame
        `family`, `capacity`, held-out `accuracy`, and its interval from `low` to `high`.
    min_capacity_ : dict
        For each family, the least capacity within `tolerance` of its best accuracy.
    best_family_ : str or None
        The family that is most accurate at that capacity. None if no row could be held out.
    learning_curve_ : DataFrame
        That model's `accuracy`, `low` and `high` against `n_train`.
    chance_accuracy_ : float
        The accuracy of always naming the largest class. A model no better says nothing of size.
    bounds_ : DataFrame
        For each classical bound, its `value`, whether it is `vacuous`, and its `meaning`.
    classes_ : ndarray of shape (k,)
    train_indices_, test_indices_ : ndarray
        The rows that the curves' models trained on, and those held out.
    unscored_ : dict
        The reason, for each class that could never be held out.
    cautions_ : list of str
        The fit's other warnings.

    Examples
    --------
    >>> X = np.random.default_rng(0).uniform(-1, 1, size=(1000, 2))
    >>> p = CapacityProbe().fit(X, X[:, 0] > 0)  # One threshold is enough.
    >>> p.tree_nodes_, p.tree_leaves_, p.min_capacity_["mlp"]
    (3, 2, 2)
    """

    def __init__(
        self,
        *,
        forest_sizes: Sequence[int] = (1, 2, 4, 8, 16, 32, 64, 128),
        mlp_widths: Sequence[int] = (2, 4, 8, 16, 32, 64, 128, 256),
        families: Mapping[str, tuple[Any, str, Sequence[Any]]] | None = None,
        tolerance: float = 0.01,
        dominating: bool | EpsilonClusterer = False,
        vc_dimension: int | None = None,
        target_error: float = 0.05,
        delta: float = DELTA,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.forest_sizes = forest_sizes
        self.mlp_widths = mlp_widths
        self.families = families
        self.tolerance = tolerance
        self.dominating = dominating
        self.vc_dimension = vc_dimension
        self.target_error = target_error
        self.delta = delta
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def check_params(self) -> None:
        """Raise the errors in the parameters that `fit` would, before costly work on its input."""
        self._grids()
        for name, least in (("tolerance", 0), ("target_error", 1e-6)):
            value = getattr(self, name)
            if (
                isinstance(value, bool)
                or not isinstance(value, Real)
                or not least <= float(value) < 1
            ):
                raise ValueError(f"{name} must be from {least:g} to below 1, got {value!r}.")
        if isinstance(self.dominating, EpsilonClusterer):
            self.dominating.check_params()
            if self.dominating.metric == "precomputed":
                raise ValueError("The probe needs vectors, so its clusterer cannot be precomputed.")
        elif not isinstance(self.dominating, bool | np.bool_):
            raise ValueError(
                f"dominating must be True, False or an EpsilonClusterer, got {self.dominating!r}."
            )
        if self.vc_dimension is not None:
            as_count(self.vc_dimension, "vc_dimension")
        as_delta(self.delta)
        check_device(self.device)
        thread_count(self.n_jobs)

    def fit(self, X: Any, y: Any, copy_labels: Any = None) -> CapacityProbe:
        """Probe the classes y of the rows of X, of shape (n, d). Unlabelled rows are left out.

        `copy_labels` is as in `JSOverlapScorer.fit`.
        """
        forget_fit(self)
        self.check_params()
        threads, seed = thread_count(self.n_jobs), draw_seed(self.random_state)
        X, self.classes_, codes = check_training_set(X, y, type(self).__name__, estimator=self)
        split = split_rows(X, codes, copy_labels, seed, threads, self.verbose, self.device)
        holdout, everything = hold_out(split, self.delta), np.arange(len(split.rows))
        if self.dominating:
            everything, train = self._dominating(X, holdout, seed)
            holdout = holdout._replace(train=train)
        self.train_indices_ = np.sort(split.rows[holdout.train])
        self.test_indices_ = np.sort(split.rows[holdout.test])
        lone = self.classes_[np.bincount(split.leaders().codes) < 2].tolist()
        self.unscored_ = dict.fromkeys(lone, "it has one sample, with near-copies counted once")

        with stage("Growing a tree", 1, self.verbose) as advance:
            forest = Forest(X, split, seed, threads)
            tree = forest.full_tree(everything, advance)
        self._measure(self._families(X, holdout, forest, seed), holdout, seed)
        self.chance_accuracy_ = holdout.chance()
        self.tree_nodes_, self.tree_leaves_, self.tree_accuracy_ = tree
        dimension = self.vc_dimension or linear_vc_dimension(X.shape[1])
        self.bounds_ = describe_bounds(holdout, dimension, len(self.curves_), self.target_error)
        self.cautions_ = self._cautions()
        warn_of_fit(self, "Held-out accuracy leaves out")
        return self

    def _cautions(self) -> list[str]:
        found = []
        if self.tree_accuracy_ < 1:
            found.append(
                "The tree cannot reach 100%: equal rows have different labels, so it fits "
                f"{math.floor(self.tree_accuracy_ * 1e4) / 1e4:.2%} of them."
            )
        if self.curves_["accuracy"].max() <= self.chance_accuracy_ + self.tolerance:
            found.append(
                f"No model beats naming the largest class ({self.chance_accuracy_:.1%}) by the "
                "tolerance, so the least capacities say nothing. Balance the classes, or lower it."
            )
        return found

    def _grids(self) -> dict[str, list[Any]]:
        """Each family's capacities, rising."""
        grids: dict[str, list[Any]] = {}
        for family, name in (("forest", "forest_sizes"), ("mlp", "mlp_widths")):
            if np.ndim(values := getattr(self, name)) != 1:
                raise ValueError(f"{name} must be a list of whole numbers, got {values!r}.")
            if len(values):
                grids[family] = sorted({as_count(v, name, most=MAX_CAPACITY) for v in values})
        check_families(families := {} if self.families is None else self.families)
        for family, (_, _, values) in families.items():
            if family in ("forest", "mlp"):
                raise ValueError(f"The family name {family!r} is taken by ours. Choose another.")
            grids[family] = values.tolist() if isinstance(values, np.ndarray) else list(values)
        return grids

    def _dominating(self, X: np.ndarray, holdout: Holdout, seed: int) -> list[np.ndarray]:
        """The dominating samples of all rows and of the training rows, at one ε."""
        clusterer = self.dominating
        if not isinstance(clusterer, EpsilonClusterer):
            clusterer = EpsilonClusterer(
                device=graph_device(self.device),
                n_jobs=self.n_jobs,
                verbose=self.verbose,
                random_state=seed,
            )
        clusterer, found = clone(clusterer), []
        for positions in (np.arange(len(holdout.split.rows)), holdout.train):
            own = holdout.split.take(positions)
            clusterer.fit(X[own.rows], own.codes)
            clusterer.set_params(eps=clusterer.eps_, copy_eps=clusterer.copy_eps_, n_clusters=None)
            found.append(np.sort(positions[clusterer.dominating_indices_]))
        return found

    def _families(
        self, X: np.ndarray, holdout: Holdout, forest: Forest, seed: int
    ) -> dict[str, Family]:
        families: dict[str, Family] = {"forest": forest}
        if len(self.mlp_widths):
            from .capacity._mlps import Mlps  # torch takes seconds to import.

            device, threads = torch_device(self.device), thread_count(self.n_jobs)
            families["mlp"] = Mlps(X, holdout.split, seed, device, threads)
        for name, (classifier, parameter, _) in (self.families or {}).items():
            rows = X, holdout.split, self.classes_
            families[name] = EstimatorFamily(classifier, parameter, *rows, seed)
        return families

    def _measure(self, families: dict[str, Family], holdout: Holdout, seed: int) -> None:
        curves = {}
        for name, capacities in self._grids().items() if len(holdout.test) else ():
            with stage(f"Probing {name}", 1, self.verbose) as advance:
                curves[name] = capacity_curve(families[name], capacities, holdout, advance)
        points = {name: smallest_sufficient(curves[name], self.tolerance) for name in curves}
        self.min_capacity_ = {name: point["capacity"] for name, point in points.items()}
        self.best_family_ = max(points, key=lambda name: points[name]["accuracy"], default=None)
        if self.best_family_ is None:
            scores = holdout.scores([]).columns
            self.curves_ = pd.DataFrame(columns=["family", "capacity", *scores])
            self.learning_curve_ = pd.DataFrame(columns=["n_train", *scores])
            return
        self.curves_ = pd.concat(curves, names=["family"]).reset_index(0).reset_index(drop=True)
        with stage("Measuring the learning curve", 1, self.verbose) as advance:
            best = families[self.best_family_], points[self.best_family_]
            self.learning_curve_ = learning_curve(*best, holdout, seed, advance)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "bounds_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = tags.input_tags.sparse = True
        return tags
