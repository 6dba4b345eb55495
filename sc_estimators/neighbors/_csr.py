"""Assemble batches of edges into a sparse matrix."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._jit import kernel

MAX_EDGES = 250_000_000  # About 4.5 GB at the peak of assembly.


class TooManyEdgesError(ValueError):
    """The graph would pass `MAX_EDGES`."""


class Edges(NamedTuple):
    """Pairs (row, column) as int32, and the share of the search that produced them.

    Across batches, the pairs of any one row come in rising order, and so do those of any one
    column. Scattering them in that order therefore leaves every row sorted.
    """

    pairs: np.ndarray
    share: float


def assemble(
    batches: Iterable[Edges],
    shape: tuple[int, int],
    mirror: bool,
    advance: Callable[[float], object] | None = None,
) -> sp.csr_matrix:
    """A boolean matrix with sorted indices. With `mirror`, pairs lie above the diagonal."""
    found, total = [], 0
    for pairs, share in batches:
        found.append(pairs)
        total += len(pairs)
        if total > MAX_EDGES:
            raise TooManyEdgesError(
                f"This radius joins more than {MAX_EDGES:,} pairs of rows, which is the limit. "
                "Use a smaller eps, more clusters or fewer rows."
            )
        if advance is not None:
            advance(share)
    sides = (1, 0) if mirror else (0,)
    indptr = np.zeros(shape[0] + 1, np.int32)
    for pairs in found:
        for side in sides:
            _count(pairs, side, indptr[1:])
    np.cumsum(indptr, out=indptr)
    indices, cursors = np.empty(indptr[-1], np.int32), indptr[:-1].copy()
    for side in sides:
        for pairs in found:
            _scatter(pairs, side, cursors, indices)
    graph = sp.csr_matrix((np.ones(len(indices), bool), indices, indptr), shape=shape)
    graph.has_canonical_format = True
    return graph


@kernel
def _count(pairs: np.ndarray, side: int, degrees: np.ndarray) -> None:
    for pair in range(len(pairs)):
        degrees[pairs[pair, side]] += 1


@kernel
def _scatter(pairs: np.ndarray, side: int, cursors: np.ndarray, indices: np.ndarray) -> None:
    for pair in range(len(pairs)):
        row = pairs[pair, side]
        indices[cursors[row]] = pairs[pair, 1 - side]
        cursors[row] += 1
