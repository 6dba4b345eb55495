"""Distinct rows, in an order that depends on their content alone.

Everything downstream works in this order, which is why shuffling the input changes nothing.
Identical rows become one weighted row, so they cost no edges and are never parted.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._jit import kernel
from .._threads import blocks, runs
from ._frame import Points
from ._hashes import row_hashes


class Distinct(NamedTuple):
    """The distinct rows of each class, class after class."""

    points: Points
    """Each one's first occurrence in the input."""
    weights: np.ndarray
    """How often each occurs."""
    classes: np.ndarray
    """Each one's class code, rising."""
    hashes: np.ndarray
    """Each one's hash, rising within its class."""
    inverse: np.ndarray
    """For each input row, its position here."""

    def spans(self) -> list[slice]:
        """The positions of each class that has rows."""
        return runs(self.classes)

    def pool(self) -> Points:
        """Each value once, whatever its classes, in content order."""
        return self.points.take(np.unique(self.hashes, return_index=True)[1])


def distinct_rows(points: Points, classes: np.ndarray, threads: int) -> Distinct:
    """Sort `points` by class code and then by a hash of their values, and merge equal rows."""
    hashes = row_hashes(points, threads)
    order = np.lexsort((hashes, classes))
    hashes, classes = hashes[order], classes[order]
    is_new = np.append(True, (hashes[1:] != hashes[:-1]) | (classes[1:] != classes[:-1]))
    repeats = np.flatnonzero(~is_new)
    for piece in blocks(len(repeats), max(2**20 // points.values.shape[1], 1)):
        later, earlier = (points.take(order[repeats[piece] - step]).load() for step in (0, 1))
        is_new[repeats[piece]] = _differ(*later, *earlier)  # Equal hashes prove nothing.
    positions = np.cumsum(is_new) - 1
    inverse = np.empty_like(positions)
    inverse[order] = positions
    firsts = points.take(order[is_new])
    return Distinct(firsts, np.bincount(positions), classes[is_new], hashes[is_new], inverse)


@kernel
def _differ(X: np.ndarray, x_rows: np.ndarray, Y: np.ndarray, y_rows: np.ndarray) -> np.ndarray:
    differ = np.zeros(len(x_rows), np.bool_)
    for pair in range(len(x_rows)):
        for column in range(X.shape[1]):
            differ[pair] |= X[x_rows[pair], column] != Y[y_rows[pair], column]
    return differ
