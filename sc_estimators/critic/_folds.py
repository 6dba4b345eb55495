"""Shuffled, stratified folds that keep groups of rows together."""

from __future__ import annotations

import numpy as np

FOLDS = 5


def assign_folds(codes: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
    """Each row's fold. The groups of each class are dealt out in turn, the largest first.

    A group that spans classes is dealt with the rarest of them, which needs it most.
    scikit-learn's StratifiedGroupKFold loops in Python over groups, folds and classes, and here
    nearly every row is a group.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    sizes = np.bincount(groups)
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))
    owners = np.full(len(sizes), len(rarity))
    np.minimum.at(owners, groups, rarity[codes])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, owners))
    return (np.argsort(order) % FOLDS)[groups]
