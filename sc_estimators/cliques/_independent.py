"""A large independent set by local search: the proof that few cliques could be saved."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._jit import kernel, random_below

# Sweeps over the vertices without a gain, after which one is forced in at a loss.
_IDLE_SWEEPS = 6


class _Walk(NamedTuple):
    indptr: np.ndarray
    indices: np.ndarray
    chosen: np.ndarray
    blockers: np.ndarray
    """How many chosen neighbours each vertex has."""
    names: np.ndarray
    """The XOR of them, which names a single one."""


def grow_independent(
    graph: sp.csr_matrix, order: np.ndarray, best: np.ndarray, budget: int, state: np.ndarray
) -> int:
    """Make `best` maximal in `order`, then improve it for `budget` steps; return its size.

    A vertex with one chosen neighbour can trade places with it at no loss. Whenever a trade
    leaves some vertex with none, that one joins.
    """
    counters = np.zeros((2, len(order)), np.int32)
    walk = _Walk(graph.indptr, graph.indices, np.zeros_like(best), *counters)
    _search(walk, order, best, budget, state)
    return int(best.sum())


@kernel
def _search(
    walk: _Walk, order: np.ndarray, best: np.ndarray, budget: int, state: np.ndarray
) -> None:
    indptr, indices, chosen, blockers, names = walk
    size = best_size = idle = 0
    for vertex in order:
        if best[vertex]:
            size += _toggle(walk, vertex)
    size += _admit(walk, order)
    while True:
        vertex = random_below(state, len(order))
        budget -= 1
        idle += 1
        is_stuck = idle > _IDLE_SWEEPS * len(order) and blockers[vertex] > 1
        if (is_stuck or budget <= 0) and size >= best_size:
            best_size = size
            for other in order:
                best[other] = chosen[other]
        if budget <= 0:
            return
        if blockers[vertex] == 1:
            leaving = np.int64(names[vertex])
            _toggle(walk, leaving)
            _toggle(walk, vertex)
            gained = _admit(walk, indices[indptr[leaving] : indptr[leaving + 1]])
            size, idle = size + gained, 0 if gained else idle
            budget -= indptr[vertex + 1] - indptr[vertex] + indptr[leaving + 1] - indptr[leaving]
        elif is_stuck:
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                if chosen[indices[edge]]:
                    size += _toggle(walk, np.int64(indices[edge]))
            size += _toggle(walk, vertex)
            size, idle = size + _admit(walk, order), 0


@kernel
def _admit(walk: _Walk, vertices: np.ndarray) -> int:
    """Choose, in turn, those of `vertices` that nothing blocks; return how many."""
    count = 0
    for vertex in vertices:
        if not walk.blockers[vertex] and not walk.chosen[vertex]:
            count += _toggle(walk, np.int64(vertex))
    return count


@kernel
def _toggle(walk: _Walk, vertex: int) -> int:
    """Choose `vertex` or let it go; return the change in the set's size."""
    indptr, indices, chosen, blockers, names = walk
    chosen[vertex] = not chosen[vertex]
    change = 1 if chosen[vertex] else -1
    for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
        neighbor = np.uint32(indices[edge])
        blockers[neighbor] += change
        names[neighbor] ^= vertex
    return change
