"""A large independent set by local search: the proof that few cliques could be saved."""

from __future__ import annotations

import numpy as np

from .._jit import kernel, random_below


@kernel
def grow_independent(
    indptr: np.ndarray,
    indices: np.ndarray,
    order: np.ndarray,
    chosen: np.ndarray,
    budget: int,
    state: np.ndarray,
) -> int:
    """Make `chosen` maximal in `order`, then walk by swaps for `budget` steps; return its size.

    A vertex with one chosen neighbour can trade places with it at no loss. Whenever a trade
    leaves some vertex with none, that one joins.
    """
    count = len(order)
    blockers = np.zeros(count, np.int32)  # How many chosen neighbours each vertex has,
    names = np.zeros(count, np.int32)  # and the XOR of them, which names a single one.
    size = 0
    for vertex in range(count):
        if chosen[vertex]:
            size += _toggle(indptr, indices, vertex, 1, chosen, blockers, names)
    for vertex in order:
        if not chosen[vertex] and not blockers[vertex]:
            size += _toggle(indptr, indices, vertex, 1, chosen, blockers, names)
    while budget > 0:
        vertex = random_below(state, count)
        budget -= 1
        if blockers[vertex] != 1:
            continue
        leaving = np.int64(names[vertex])
        _toggle(indptr, indices, leaving, -1, chosen, blockers, names)
        _toggle(indptr, indices, vertex, 1, chosen, blockers, names)
        for edge in range(indptr[leaving], indptr[leaving + 1]):
            freed = np.int64(indices[edge])
            if not blockers[freed] and not chosen[freed]:
                size += _toggle(indptr, indices, freed, 1, chosen, blockers, names)
        budget -= indptr[vertex + 1] - indptr[vertex] + indptr[leaving + 1] - indptr[leaving]
    return size


@kernel
def _toggle(
    indptr: np.ndarray,
    indices: np.ndarray,
    vertex: int,
    change: int,
    chosen: np.ndarray,
    blockers: np.ndarray,
    names: np.ndarray,
) -> int:
    chosen[vertex] = change > 0
    for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
        neighbor = np.uint32(indices[edge])
        blockers[neighbor] += change
        names[neighbor] ^= vertex
    return change
