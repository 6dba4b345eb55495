"""Rows that a model is likely to get wrong, and that few others stand for."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._clusterer import EpsilonClusterer
from .._overlap import JSOverlapScorer
from .._validation import (
    SHARED_OPTIONS,
    check_size,
    check_training_size,
    check_vectors,
    encode_labels,
    table_shape,
)


def hardness(losses: np.ndarray, cluster_sizes: np.ndarray) -> np.ndarray:
    """The chance that the critic gives to other classes, halved in a large cluster.

    A row whose loss is NaN takes the others' mean, so its cluster alone places it.
    """
    misses = pd.Series(-np.expm1(-losses))
    return misses.fillna(misses.mean()).fillna(1).to_numpy() * (1 + 1 / cluster_sizes) / 2


def rank_hard_samples(X: Any, y: Any = None, **options: Any) -> pd.DataFrame:
    """Rank all rows by a high held-out loss and a small ε-cluster, the hardest first.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,), optional
        Without two classes there is no loss, and rows with few neighbours come first.
    **options
        Parameters of `EpsilonClusterer`.

    Returns
    -------
    DataFrame
        Indexed by `row`: `hardness` from 0 to 1, `loss`, `confused_with`, `cluster_size` and
        `degree`.

    Examples
    --------
    >>> rank_hard_samples([[0.0], [0.1], [9.0]], eps=1.0).index[0]
    np.int64(2)
    """
    clusterer = EpsilonClusterer(**options)
    if clusterer.metric == "precomputed" and y is not None:
        raise ValueError("Losses need vectors, so with y, metric cannot be 'precomputed'.")
    has_losses = False
    if y is not None:  # Refuse before clustering.
        shape = table_shape(X) or (X := check_vectors(X)).shape
        check_size(shape, "X")
        classes, codes = encode_labels(y, shape[0])
        if has_losses := len(classes) > 1:
            check_training_size(shape, int((codes >= 0).sum()), len(classes), "rank_hard_samples")
    sizes = clusterer.fit(X, y).cluster_sizes_[clusterer.labels_]
    losses, rivals = np.full(len(sizes), np.nan), np.full(len(sizes), None)
    if has_losses:
        scorer = JSOverlapScorer(**{name: getattr(clusterer, name) for name in SHARED_OPTIONS})
        scorer.fit(X, y, clusterer.copy_labels_)
        losses, rivals = scorer.sample_loss_, scorer.confused_with_
    scores = hardness(losses, sizes)
    columns = {"hardness": scores, "loss": losses, "confused_with": rivals, "cluster_size": sizes}
    table = pd.DataFrame({**columns, "degree": clusterer.degrees_}).rename_axis("row")
    return table.iloc[np.lexsort((clusterer.labels_, clusterer.degrees_, -scores))]
