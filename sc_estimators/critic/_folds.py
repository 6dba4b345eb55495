"""Shuffled, stratified folds that keep near-copies together."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._threads import runs
from ..neighbors import Distinct, Points, automatic_radii, copy_groups, distinct_rows, get_metric

FOLDS = 5
# Repeats from which a value may be one that the data really takes often, rather than a copy.
_COMMON_REPEATS, _COMMON_SHARE = 10, 0.1


class Split(NamedTuple):
    """Labelled rows, class after class, in an order that depends on their content alone."""

    rows: np.ndarray
    codes: np.ndarray
    units: np.ndarray
    """Rows of one unit, such as near-copies, are one observation: they share a fold."""
    folds: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, codes: np.ndarray, units: np.ndarray, seed: int) -> Split:
        units = pd.factorize(units, use_na_sentinel=False)[0]
        return cls(rows, codes, units, deal(codes, units, seed) % FOLDS)

    def take(self, positions: np.ndarray | slice) -> Split:
        return Split(*(column[positions] for column in self))

    def spans(self) -> list[slice]:
        """The positions of each class that has rows."""
        return runs(self.codes)

    def leaders(self) -> Split:
        """The first row of each unit in each class."""
        pairs = self.codes * (self.units.max(initial=0) + 1) + self.units
        return self.take(np.unique(pairs, return_index=True)[1])


def split_rows(
    X: np.ndarray, codes: np.ndarray, copy_labels: Any, seed: int, threads: int, verbose: bool
) -> Split:
    """Split the rows whose code is not -1. Without `copy_labels`, near-copies are found here."""
    distinct, rows = _in_content_order(X, codes, threads)
    if copy_labels is None:
        metric = get_metric("euclidean")
        radius = automatic_radii(metric, distinct, threads, within_classes=False).copy_eps
        groups = copy_groups(metric, distinct, radius, threads, verbose)
    else:
        groups = _checked(copy_labels, len(X))[distinct.points.rows]
    groups = pd.factorize(groups, use_na_sentinel=False)[0]
    return Split.of(rows, codes[rows], _units(distinct.classes, distinct.weights, groups), seed)


def split_as_given(
    X: np.ndarray, codes: np.ndarray, copy_labels: Any, seed: int, threads: int
) -> Split:
    """`split_rows`, where only `copy_labels` can make two rows one unit."""
    _, rows = _in_content_order(X, codes, threads)
    units = rows if copy_labels is None else _checked(copy_labels, len(X))[rows]
    return Split.of(rows, codes[rows], units, seed)


def _in_content_order(
    X: np.ndarray, codes: np.ndarray, threads: int
) -> tuple[Distinct, np.ndarray]:
    labelled = np.flatnonzero(codes >= 0)
    distinct = distinct_rows(Points(X, labelled), codes[labelled], threads)
    return distinct, labelled[np.argsort(distinct.inverse, kind="stable")]


def _checked(copy_labels: Any, n_rows: int) -> np.ndarray:
    copy_labels = np.asarray(copy_labels)
    if copy_labels.shape != (n_rows,):
        raise ValueError(f"X has {n_rows:,} rows but copy_labels has shape {copy_labels.shape}.")
    return copy_labels


def _units(codes: np.ndarray, repeats: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A unit for each repeat of each distinct row, given the rows' groups of near-copies.

    Two things look like copies and are not. A group made of whole classes is of tight classes, so
    its rows go separately. So do the repeats of a common value, as in discrete data, which must
    be seen in training to be scored.
    """
    n_classes = codes.max() + 1
    pair_groups, pair_codes = np.divmod(np.unique(groups * n_classes + codes), n_classes)
    is_partial = np.bincount(pair_groups, np.bincount(pair_codes)[pair_codes] > 1) > 0
    groups = np.where(is_partial[groups], groups, len(groups) + np.arange(len(groups)))

    copies = np.gcd.reduce(repeats)  # Copying a whole set changes nothing.
    is_large = repeats >= _COMMON_SHARE * np.bincount(codes, repeats)[codes]
    is_often = repeats >= _COMMON_REPEATS * copies
    is_common = is_often & (is_large | (repeats.mean() >= _COMMON_REPEATS * copies))
    separate = 2 * len(groups) + np.arange(repeats.sum()) // copies
    return np.where(is_common.repeat(repeats), separate, groups.repeat(repeats))


def deal(codes: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """Each row's turn when the units of each class are dealt out, the largest first.

    Turns modulo k are k stratified parts. A unit that spans classes is dealt with the rarest of
    them, which needs it most. scikit-learn's StratifiedGroupKFold loops in Python over groups,
    folds and classes, and here nearly every row is a group.
    """
    units = np.unique(units, return_inverse=True)[1]
    sizes = np.bincount(units)
    rarity = np.argsort(np.argsort(np.bincount(codes), kind="stable"))
    owners = np.full(len(sizes), len(rarity))
    np.minimum.at(owners, units, rarity[codes])
    order = np.lexsort((np.random.default_rng(seed).permutation(len(sizes)), -sizes, owners))
    return np.argsort(order)[units]
