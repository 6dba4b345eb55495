"""Shrink a graph without changing its fewest cliques or its largest independent set.

If u is adjacent to v and to all of v's other neighbours, then u can join whichever clique v
ends in, and an independent set that holds u can hold v instead. So u can go. This also settles
any vertex whose neighbours form a clique: they all go, and leave it isolated.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._jit import kernel
from ._graph import Graph, by_degree, keep_near, sweep

_STEPS, _STEPS_PER_EDGE = 5_000_000, 20
# Only a few of those passes are granted at first. Each edge that goes earns more steps, so a
# graph that will not shrink costs little.
_GRANTED_PER_EDGE, _EARNED_PER_EDGE = 2, 40
_HEAD, _TAIL, _REMOVED, _GRANTED = range(4)


class _Reduction(NamedTuple):
    hosts: np.ndarray
    degrees: np.ndarray
    queue: np.ndarray
    """A ring of the vertices whose neighbours have changed since they were last tried."""
    queued: np.ndarray
    removed: np.ndarray
    marks: np.ndarray
    around: np.ndarray
    dominators: np.ndarray
    counters: np.ndarray


def remove_dominators(graph: Graph) -> tuple[np.ndarray, np.ndarray]:
    """Apply the rule until nothing changes, or for a few passes over the edges.

    Returns each vertex's host, a remaining vertex whose clique it joins (itself, if it
    remains), and the remaining vertices' degrees.
    """
    count = len(graph.indptr) - 1
    work = _Reduction(
        hosts=np.arange(count, dtype=np.int32),
        degrees=np.diff(graph.indptr).astype(np.int32),
        queue=by_degree(graph),
        queued=np.ones(count, bool),
        removed=np.empty(count, np.int32),
        marks=np.arange(count, dtype=np.int32),
        around=np.empty(count, np.int32),
        dominators=np.empty(count, np.int32),
        counters=np.array([0, count, 0, _STEPS + _GRANTED_PER_EDGE * len(graph.indices)]),
    )
    budget = _STEPS + _STEPS_PER_EDGE * len(graph.indices)
    sweep(_reduce, budget, graph, work, budget)
    return work.hosts, work.degrees


@kernel
def _reduce(graph: Graph, work: _Reduction, budget: int, spent: int, steps: int) -> int:
    indptr, indices = graph
    hosts, degrees, queue, queued, removed, marks, around, dominators, counters = work
    pause = min(spent + steps, budget)
    while counters[_HEAD] < counters[_TAIL] and spent < min(pause, counters[_GRANTED]):
        v = queue[counters[_HEAD] % len(queue)]
        counters[_HEAD] += 1
        queued[v] = False
        if hosts[v] != v or not degrees[v]:
            continue
        size = count = 0
        for edge in range(np.uint64(indptr[v]), np.uint64(indptr[v + 1])):
            u = np.uint32(indices[edge])
            around[size] = dominators[count] = u
            size += degrees[u] > 0
            count += degrees[u] >= degrees[v]
        spent += indptr[v + 1] - indptr[v]
        # Each neighbour rules out a share of the candidates, so few rows are read. Those of
        # low degree rule out the most.
        for position in range(size):
            if degrees[around[position]] < degrees[around[0]]:
                around[0], around[position] = around[position], around[0]
        for position in range(size):
            if not count:
                break
            count, cost = keep_near(graph, marks, np.int64(around[position]), dominators, count)
            spent += cost
        for position in range(count):
            u = dominators[position]
            counters[_GRANTED] += _EARNED_PER_EDGE * degrees[u]
            hosts[u], degrees[u], removed[counters[_REMOVED]] = v, 0, u
            counters[_REMOVED] += 1
            for edge in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                w = np.uint32(indices[edge])
                degrees[w] = max(degrees[w] - 1, 0)
                if degrees[w] and not queued[w]:
                    queue[counters[_TAIL] % len(queue)], queued[w] = w, True
                    counters[_TAIL] += 1
            spent += indptr[u + 1] - indptr[u]
    if counters[_HEAD] < counters[_TAIL] and spent < min(budget, counters[_GRANTED]):
        return spent
    for position in range(counters[_REMOVED] - 1, -1, -1):  # A host may itself have gone later.
        hosts[removed[position]] = hosts[hosts[removed[position]]]
    return budget
