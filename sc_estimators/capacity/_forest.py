"""Random forests of every size as prefixes of one, and the single tree that fits all rows."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from .._threads import blocks, thread_map
from ..critic import Split
from ._tree import LEAF, descend, grow, impurity_table

_TOP_LEVELS = 6
# Gini's trees shed about one class a level. Past this, entropy's are many times shallower.
_MAX_GINI_CLASSES = 128


class TreeSize(NamedTuple):
    nodes: int
    leaves: int
    accuracy: float


class Forest:
    """A `Family` like scikit-learn's default: bootstrapped, by Gini, √d columns a split.

    No tree is kept, only its votes.
    """

    def __init__(self, X: np.ndarray, split: Split, seed: int, threads: int) -> None:
        self._X, self._split, self._seed, self._threads = X, split, seed, threads
        self._ranks = _rank_columns(X, split.rows, threads)
        self._bits = max(int(self._ranks.max()).bit_length(), 1)
        self._tables = {gini: impurity_table(len(split.rows), gini) for gini in (False, True)}

    def _grow(
        self, positions: np.ndarray, gini: bool, tries: int, seed: int, root_only: bool = False
    ) -> tuple[np.ndarray, int]:
        weights = np.bincount(positions, minlength=len(self._split.rows))
        rows = self._ranks, self._bits, self._split.codes, weights
        return grow(*rows, self._tables[gini], gini, tries, seed, root_only)

    def full_tree(self, positions: np.ndarray, advance: Callable[[float], object]) -> TreeSize:
        """Grow one entropy tree on these rows, with the best split over all columns.

        Its top levels are split a node at a time, which gives the threads branches to share.
        """
        branches, leaves, misfit = [positions], 0, 0
        for level in range(_TOP_LEVELS + 1):
            is_top = level < _TOP_LEVELS
            grow_branch = partial(
                self._grow, gini=False, tries=len(self._ranks), seed=self._seed, root_only=is_top
            )
            grown, below = thread_map(grow_branch, branches, self._threads), []
            for rows, (nodes, wrong) in zip(branches, grown, strict=True):
                column, _, last, _ = nodes[0]
                if is_top and column != LEAF:
                    is_left = self._ranks[column, rows] <= self._ranks[column, last]
                    below += [rows[is_left], rows[~is_left]]
                else:
                    leaves, misfit = leaves + (len(nodes) + 1) // 2, misfit + wrong
                advance(len(rows) / len(positions) / (2 * _TOP_LEVELS if is_top else 2))
            branches = below
        return TreeSize(2 * leaves - 1, leaves, 1 - misfit / len(positions))

    def predict(
        self,
        capacities: Sequence[int],
        train: np.ndarray,
        test: np.ndarray,
        advance: Callable[[float], object],
    ) -> list[np.ndarray]:
        rows, tries = self._split.rows, math.isqrt(len(self._ranks))
        n_classes = int(self._split.codes.max()) + 1

        def vote(number: int) -> np.ndarray:
            rng = np.random.default_rng([self._seed, number])
            sample, seed = rng.choice(train, len(train)), int(rng.integers(2**62))
            nodes, _ = self._grow(sample, n_classes <= _MAX_GINI_CLASSES, tries, seed)
            return descend(nodes, self._X, rows, rows[test])

        size = max(capacities)
        votes = np.zeros((len(test), n_classes), np.min_scalar_type(size))
        found = {}
        for count, codes in enumerate(thread_map(vote, range(size), self._threads), 1):
            votes[np.arange(len(test)), codes] += 1
            if count in capacities:
                found[count] = votes.argmax(axis=1)
            advance(1 / size)
        return [found[count] for count in capacities]


def _rank_columns(X: np.ndarray, rows: np.ndarray, threads: int) -> np.ndarray:
    """Of shape (columns, rows): each value's place among the distinct values of its column."""
    ranks = np.zeros((X.shape[1], len(rows)), np.uint16 if len(rows) <= 2**16 else np.uint32)

    def rank(columns: slice) -> None:
        values = np.ascontiguousarray(X[rows, columns].T)
        order = values.argsort(axis=1)
        values.sort(axis=1)
        places = np.cumsum(values[:, 1:] != values[:, :-1], axis=1, dtype=ranks.dtype)
        np.put_along_axis(ranks[columns], order[:, 1:], places, axis=1)

    list(thread_map(rank, blocks(X.shape[1], max(2**19 // len(rows), 4)), threads))
    return ranks
