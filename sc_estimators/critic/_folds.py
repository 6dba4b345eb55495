"""Shuffled, stratified folds that keep near-copies together."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._defaults import METRIC
from .._device import graph_device
from .._resources import Resources
from .._threads import runs
from .._validation import as_numpy
from ..neighbors import Distinct, Points, automatic_radii, copy_groups, distinct_rows, get_metric

FOLDS = 5
# A value is common, not copied, from so many repeats, if chance would give this share of them.
_COMMON_REPEATS, _BY_CHANCE = 10, 0.05


class Split(NamedTuple):
    """Labelled rows, class after class, in an order that depends on their content alone."""

    rows: np.ndarray
    codes: np.ndarray
    units: np.ndarray
    """Rows of one unit, such as near-copies, are one observation: they share a fold."""
    folds: np.ndarray

    @classmethod
    def of(cls, rows: np.ndarray, codes: np.ndarray, units: np.ndarray, seed: int) -> Split:
        units = pd.factorize(units)[0]
        return cls(rows, codes, units, deal(codes, units, seed) % FOLDS)

    def take(self, positions: np.ndarray | slice) -> Split:
        return Split(*(column[positions] for column in self))

    def spans(self) -> list[slice]:
        """The positions of each class that has rows."""
        return runs(self.codes)

    def worth(self) -> int:
        """How many independent rows would give a mean as steady as these rows' (Kish's size)."""
        sizes = np.bincount(self.units).astype(float)
        return round(sizes.sum() ** 2 / max(sizes @ sizes, 1))

    def leaders(self) -> Split:
        """The first row of each unit in each class."""
        pairs = self.codes * (self.units.max(initial=0) + 1) + self.units
        return self.take(np.unique(pairs, return_index=True)[1])


def split_rows(
    X: np.ndarray,
    codes: np.ndarray,
    copy_labels: Any,
    seed: int,
    threads: int,
    verbose: bool,
    device: str = "cpu",
    metric_name: str = METRIC,
) -> Split:
    """Split the rows whose code is not -1. Without `copy_labels`, near-copies are found here."""
    distinct, rows, given = _in_content_order(X, codes, copy_labels, threads)
    values = np.arange(distinct.points.size).repeat(distinct.weights)
    if copy_labels is None:
        metric = get_metric(metric_name)
        radius = automatic_radii(metric, distinct, threads, needs_eps=False).copy_eps
        resources = Resources.of(threads, device=graph_device(device))
        groups = copy_groups(metric, distinct.points, radius, resources, verbose)[values]
    else:
        groups = np.where(given < 0, len(X) + values, given)
    groups, codes = pd.factorize(groups)[0], codes[rows]

    # Two things look like copies and are not. A group of whole classes is of tight classes.
    n_classes = codes.max() + 1
    pair_groups, pair_codes = np.divmod(np.unique(groups * n_classes + codes), n_classes)
    is_partial = np.bincount(pair_groups, np.bincount(pair_codes)[pair_codes] > 1) > 0
    units = np.where(is_partial[groups], groups, len(rows) + values)
    # And a common value must be seen in training to be scored. Groups that divide its repeats
    # are not about copies, and stay.
    last = distinct.weights.cumsum() - 1
    is_free = _is_common(distinct) & (groups[last] == groups[last + 1 - distinct.weights])
    units = np.where(is_free[values], 2 * len(rows) + np.arange(len(rows)), units)
    return Split.of(rows, codes, units, seed)


def split_as_given(
    X: np.ndarray, codes: np.ndarray, copy_labels: Any, seed: int, threads: int
) -> Split:
    """`split_rows`, where only `copy_labels` can make two rows one unit."""
    _, rows, given = _in_content_order(X, codes, copy_labels, threads)
    return Split.of(rows, codes[rows], np.where(given < 0, len(X) + rows, given), seed)


def _in_content_order(
    X: np.ndarray, codes: np.ndarray, copy_labels: Any, threads: int
) -> tuple[Distinct, np.ndarray, np.ndarray]:
    """The distinct rows, all labelled rows in their order, and each one's copy label or -1."""
    given = np.full(len(X), -1)
    if copy_labels is not None:
        if (shape := np.shape(copy_labels)) != (len(X),):
            raise ValueError(f"X has {len(X):,} rows but copy_labels has shape {shape}.")
        given = pd.factorize(pd.Series(as_numpy(copy_labels)), sort=True)[0]
    labelled = np.flatnonzero(codes >= 0)
    distinct = distinct_rows(Points(X, labelled), codes[labelled], threads)
    rows = labelled[np.lexsort((given[labelled], distinct.inverse))]
    return distinct, rows, given[rows]


def _is_common(distinct: Distinct) -> np.ndarray:
    """Whether each row repeats because the data is discrete, rather than because it was copied.

    If the columns were independent, a row would recur with the product of its values' shares.
    For a copy of continuous data, that falls to nothing within a few columns.
    """
    (X, rows), repeats = distinct.points, distinct.weights
    suspects = np.flatnonzero(repeats >= _COMMON_REPEATS)
    expected = np.full(len(suspects), float(repeats.sum()))
    for column in range(X.shape[1]):
        if not len(suspects):
            break
        levels = pd.factorize(X[rows, column])[0]
        expected *= np.bincount(levels, repeats)[levels[suspects]] / repeats.sum()
        is_likely = expected >= _BY_CHANCE * repeats[suspects]
        suspects, expected = suspects[is_likely], expected[is_likely]
    return np.isin(np.arange(len(rows)), suspects)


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
