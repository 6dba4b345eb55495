"""Any classifier, trained on few of the rows."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.utils import Tags, get_tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted, validate_data

from ._clusterer import EpsilonClusterer
from ._coreset import CoresetSelector
from ._defaults import DEVICE, METRIC, N_JOBS, RANDOM_STATE
from ._indexing import take_rows
from ._validation import (
    SHARED_OPTIONS,
    check_size,
    check_vectors,
    describe_rows,
    encode_labels,
    forget_fit,
    table_shape,
)
from .coreset import budget_count


def _wrapped_has(name: str) -> Callable[[CoresetClassifier], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self._unfitted()), name)


class CoresetClassifier(MetaEstimatorMixin, ClassifierMixin, BaseEstimator):
    """Fit a classifier on the dominating samples, or on a budget of rows. It predicts for all rows.

    Parameters
    ----------
    estimator : classifier, optional
        By default logistic regression. It gets the chosen rows as they were given, in their order.
    budget : int or float, optional
        As in `CoresetSelector`, but never fewer rows than classes. By default the dominating
        samples are used, which drop what is redundant. To keep much less, give a budget.
    eps : float or "auto"
        The radius of the dominating samples' clusters. Unused with a budget.
    metric, device, n_jobs, verbose, random_state
        Go to the `EpsilonClusterer` or the `CoresetSelector`.

    Attributes
    ----------
    estimator_ : classifier
    selector_ : EpsilonClusterer or CoresetSelector
    indices_ : ndarray
        The rows that `estimator_` was fitted on, rising.
    classes_ : ndarray of shape (k,)

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [10.0], [11.0], [12.0]], [0, 0, 0, 1, 1, 1]
    >>> model = CoresetClassifier(eps=3.0).fit(X, y)
    >>> model.indices_, model.score(X, y)
    (array([1, 4]), 1.0)
    """

    def __init__(
        self,
        estimator: Any = None,
        budget: float | None = None,
        *,
        eps: float | str = "auto",
        metric: str = METRIC,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.estimator = estimator
        self.budget = budget
        self.eps = eps
        self.metric = metric
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def fit(self, X: Any, y: Any, **params: Any) -> CoresetClassifier:
        """Choose rows, and fit on them. Of `params` such as `sample_weight`, those rows go on."""
        forget_fit(self)
        if self.metric == "precomputed":
            raise ValueError("A classifier needs vectors, so metric cannot be 'precomputed'.")
        validate_data(self, X, y, skip_check_array=True)
        check_size(shape := table_shape(X) or check_vectors(X).shape, "X")
        classes, codes = encode_labels(y, n_rows := shape[0])
        if (codes < 0).any():
            count, first = describe_rows(codes < 0)
            raise ValueError(f"{count} have None or NaN for a label {first}. Drop or label them.")
        shared = ("metric", *SHARED_OPTIONS)
        options, model = {name: getattr(self, name) for name in shared}, clone(self._unfitted())
        if self.budget is None:
            selector = EpsilonClusterer(self.eps, **options).fit(X, y)
            chosen = selector.dominating_indices_
        else:
            selector = CoresetSelector(self.budget, **options).fit(X, y)
            chosen = selector.ranking_[: max(budget_count(self.budget, n_rows), len(classes))]
        rows = np.sort(chosen)
        for name, value in params.items():
            # A list may be ragged, as the `eval_set` of a gradient booster is.
            size = (len(value),) if isinstance(value, list | tuple) else getattr(value, "shape", ())
            if size[:1] == (n_rows,):
                params[name] = take_rows(value, rows)
        model.fit(take_rows(X, rows), take_rows(y, rows), **params)
        self.selector_, self.indices_, self.classes_ = selector, rows, model.classes_
        self.estimator_ = model
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The classifier's predictions."""
        return self._fitted().predict(X)

    @available_if(_wrapped_has("predict_proba"))
    def predict_proba(self, X: Any) -> np.ndarray:
        """The classifier's probabilities, with a column for each of `classes_`."""
        return self._fitted().predict_proba(X)

    @available_if(_wrapped_has("predict_log_proba"))
    def predict_log_proba(self, X: Any) -> np.ndarray:
        """Their logarithms."""
        return self._fitted().predict_log_proba(X)

    @available_if(_wrapped_has("decision_function"))
    def decision_function(self, X: Any) -> np.ndarray:
        """The classifier's scores."""
        return self._fitted().decision_function(X)

    def _unfitted(self) -> Any:
        return LogisticRegression(max_iter=1000) if self.estimator is None else self.estimator

    def _fitted(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self.estimator_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = get_tags(self._unfitted()).input_tags.sparse
        return tags
