"""A large independent set by local search: the proof that few cliques could be saved.

A vertex with one chosen neighbour can trade places with it at no loss. Whenever a trade leaves
some vertex with none, that one joins. After k sweeps over the vertices without such a gain, one
with k chosen neighbours may be forced in, so the smallest losses are tried first.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._jit import kernel, random_below
from ._graph import Graph

_DRAW_STEPS = 4
_SPENT, _SIZE, _BEST, _IDLE = range(4)


class _Walk(NamedTuple):
    chosen: np.ndarray
    blockers: np.ndarray
    """How many chosen neighbours each vertex has."""
    names: np.ndarray
    """The XOR of them, which names a single one."""


class IndependentSearch:
    """Starts from the greedy set in `order`. Pausing does not change the walk."""

    def __init__(self, graph: Graph, order: np.ndarray, seed: int) -> None:
        count = len(order)
        self._graph, self._order = graph, order.astype(graph.indices.dtype)
        self._walk = _Walk(np.zeros(count, bool), *np.zeros((2, count), np.int32))
        self._best, self._random = np.zeros(count, bool), np.full(1, seed, np.uint64)
        self._counters = np.array([0, _admit(graph, self._walk, self._order), 0, 0])

    @property
    def size(self) -> int:
        """Of the largest set so far."""
        return int(max(self._counters[_SIZE], self._counters[_BEST]))

    def advance(self, until: int, ceiling: int) -> None:
        """Go on until that many steps are spent in all, or the set has `ceiling` vertices."""
        state = self._walk, self._best, self._counters, self._random
        _search(self._graph, self._order, *state, until, ceiling)

    def independent(self) -> np.ndarray:
        """The largest set so far, as a mask."""
        return self._best if self._counters[_BEST] > self._counters[_SIZE] else self._walk.chosen


@kernel
def _search(
    graph: Graph,
    order: np.ndarray,
    walk: _Walk,
    best: np.ndarray,
    counters: np.ndarray,
    random: np.ndarray,
    until: int,
    ceiling: int,
) -> None:
    indptr, indices = graph
    chosen, blockers, names = walk
    spent, size, idle = counters[_SPENT], counters[_SIZE], counters[_IDLE]
    while spent < until and size < ceiling:
        vertex = random_below(random, len(order))
        spent += _DRAW_STEPS
        idle += 1
        if blockers[vertex] == 1:
            leaving = np.int64(names[vertex])
            _toggle(graph, walk, vertex, 1)
            if _toggle(graph, walk, leaving, -1):
                size += _admit(graph, walk, indices[indptr[leaving] : indptr[leaving + 1]])
                idle = 0
            spent += indptr[vertex + 1] - indptr[vertex] + indptr[leaving + 1] - indptr[leaving]
        elif blockers[vertex] and idle > blockers[vertex] * len(order):
            if size > counters[_BEST]:
                counters[_BEST] = size
                for other in range(len(order)):
                    best[other] = chosen[other]
            size += 1 - blockers[vertex]
            for edge in range(indptr[vertex], indptr[vertex + 1]):
                if chosen[indices[edge]]:
                    _toggle(graph, walk, np.int64(indices[edge]), -1)
            _toggle(graph, walk, vertex, 1)
            size, idle = size + _admit(graph, walk, order), 0
    counters[_SPENT], counters[_SIZE], counters[_IDLE] = spent, size, idle


@kernel
def _admit(graph: Graph, walk: _Walk, vertices: np.ndarray) -> int:
    """Choose, in turn, those of `vertices` that nothing blocks; return how many."""
    count = 0
    for vertex in vertices:
        if not walk.blockers[vertex] and not walk.chosen[vertex]:
            _toggle(graph, walk, np.int64(vertex), 1)
            count += 1
    return count


@kernel
def _toggle(graph: Graph, walk: _Walk, vertex: int, change: int) -> bool:
    """Choose `vertex` (1) or let it go (-1); return whether two neighbours are left unblocked.

    In a trade, one of them is the vertex that has just come in, so the other is a gain.
    """
    indptr, indices = graph
    chosen, blockers, names = walk
    chosen[vertex], unblocked = change > 0, 0
    for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
        neighbor = np.uint32(indices[edge])
        blockers[neighbor] += change
        unblocked += blockers[neighbor] == 0
        names[neighbor] ^= vertex
    return unblocked > 1
