"""Critics in closed form, from each class's mean or spread in the folds other than one.

Gradient descent is slow to reach what these give at once: very many classes far apart, or a
difference in spread that no single column shows.
"""

from __future__ import annotations

import torch

from ._folds import FOLDS
from ._networks import LINEAR, Networks

_LEAST_VARIANCE = (
    1e-6  # Of a column's own, so that a column which is constant in each class counts.
)


def outside_folds(
    values: torch.Tensor, codes: torch.Tensor, folds: torch.Tensor, n_classes: int
) -> torch.Tensor:
    """Each class's sum of `values` without each fold, of shape (folds, classes, columns)."""
    sums = values.new_zeros(FOLDS * n_classes, values.shape[1])
    sums = _add_rows(sums, folds * n_classes + codes, values).view(FOLDS, n_classes, -1).double()
    return sums.sum(0) - sums


def by_means(
    features: torch.Tensor, codes: torch.Tensor, folds: torch.Tensor, counts: torch.Tensor
) -> list[Networks]:
    """Gaussians with one diagonal covariance. `counts` is `outside_folds` of ones."""
    means = outside_folds(features, codes, folds, counts.shape[1]) / counts
    squares = features.new_zeros(FOLDS, features.shape[1])
    for x, fold in zip(features.split(4096), folds.split(4096), strict=True):
        _add_rows(squares, fold, x.square())
    within = (squares.sum(0) - squares - (counts * means.square()).sum(1)) / counts.sum(1)
    weights = means / within.clamp(min=_LEAST_VARIANCE / features.shape[1])[:, None]
    return _linear(weights, -(weights * means).sum(2, keepdim=True) / 2)


def by_spread(
    squares: torch.Tensor, codes: torch.Tensor, folds: torch.Tensor, counts: torch.Tensor, d: int
) -> list[Networks]:
    """Round Gaussians in `d` dimensions with one centre, on the rows' squared lengths."""
    variances = outside_folds(squares, codes, folds, counts.shape[1]) / counts + _LEAST_VARIANCE
    return _linear(-d / 2 / variances, -d / 2 * variances.log())


def _add_rows(sums: torch.Tensor, bins: torch.Tensor, values: torch.Tensor) -> torch.Tensor:
    """Add each row to its bin, in place, by whichever op keeps a fixed order on this device."""
    if sums.is_cpu:
        return sums.index_add_(0, bins, values)
    return sums.index_put_((bins,), values, accumulate=True)


def _linear(weights: torch.Tensor, biases: torch.Tensor) -> list[Networks]:
    values = torch.cat([weights.flatten(), biases.flatten()]).float()
    return Networks([LINEAR] * FOLDS, weights.shape[2], weights.shape[1], values).members()
