"""Shuffled, stratified folds that keep near-copies together."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

FOLDS = 5
# Repeats from which a value may be one that the data really takes often, rather than a copy.
_COMMON_REPEATS, _COMMON_SHARE = 10, 0.1


class Folds(NamedTuple):
    """What a critic trains on. Every distinct row comes first, once and in order."""

    rows: np.ndarray
    repeats: np.ndarray
    folds: np.ndarray
    units: np.ndarray
    """For each class, how many parts can be held out separately."""


def plan_folds(codes: np.ndarray, repeats: np.ndarray, groups: np.ndarray, seed: int) -> Folds:
    """Folds for distinct rows, given their classes, their repeats and their near-copy groups.

    Two things look like copies and are not. A common value, as in discrete data, must be seen
    in training to be scored, so it is shared out over all folds. And a group that is exactly one
    class is a tight class, so its rows go separately.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    n_classes = codes.max() + 1
    pair_groups, pair_codes = np.divmod(np.unique(groups * n_classes + codes), n_classes)
    is_class = (np.bincount(pair_groups)[groups] == 1) & (np.bincount(pair_codes)[codes] == 1)
    groups = np.where(is_class, len(groups) + np.arange(len(groups)), groups)

    reduced = repeats // np.gcd.reduce(repeats)  # Copying a whole set changes nothing.
    is_large = repeats >= _COMMON_SHARE * np.bincount(codes, repeats)[codes]
    common = np.flatnonzero(
        (reduced >= _COMMON_REPEATS) & (is_large | (reduced.mean() >= _COMMON_REPEATS))
    )
    shares = repeats.astype(float)
    shares[common] /= FOLDS
    folds = _deal(codes, groups, seed)
    rows = np.concatenate([np.arange(len(codes)), common.repeat(FOLDS - 1)])
    others = (folds[common, None] + np.arange(1, FOLDS)) % FOLDS

    units = np.bincount(np.unique(groups * n_classes + codes) % n_classes)
    units += (FOLDS - 1) * np.bincount(codes[common], minlength=n_classes)
    return Folds(rows, shares[rows], np.concatenate([folds, others.ravel()]), units)


def _deal(codes: np.ndarray, groups: np.ndarray, seed: int) -> np.ndarray:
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
