"""Shrink a graph without changing its fewest cliques or its largest independent set.

If u is adjacent to v and to all of v's other neighbours, then u can join whichever clique v
ends in, and an independent set that holds u can hold v instead. So u can go. This also settles
any vertex whose neighbours form a clique: they all go, and leave it isolated.
"""

from __future__ import annotations

import numpy as np

from .._jit import kernel


@kernel
def remove_dominators(
    indptr: np.ndarray, indices: np.ndarray, order: np.ndarray, budget: int
) -> tuple[np.ndarray, np.ndarray]:
    """Apply the rule until nothing changes or `budget` steps are spent, trying `order` first.

    Returns each vertex's host, a remaining vertex whose clique it joins (itself, if it
    remains), and the remaining vertices' degrees.
    """
    count = len(order)
    hosts, degrees = np.empty(count, np.int64), np.empty(count, np.int64)
    queue, queued = order.copy(), np.ones(count, np.bool_)
    for vertex in range(count):
        hosts[vertex], degrees[vertex] = vertex, indptr[vertex + 1] - indptr[vertex]
    around, removed = np.empty(count, np.int64), np.empty(count, np.int64)
    head, tail, n_removed = 0, count, 0
    while head < tail and budget > 0:
        v = queue[head % count]
        head += 1
        queued[v] = False
        if hosts[v] != v:
            continue
        size = 0
        for edge in range(indptr[v], indptr[v + 1]):
            around[size] = indices[edge]
            size += hosts[indices[edge]] == indices[edge]
        budget -= indptr[v + 1] - indptr[v]
        for position in range(size):
            u = around[position]
            if degrees[u] < degrees[v]:
                continue
            edge, stop, dominates = indptr[u], indptr[u + 1], True
            for other in range(size):
                w = around[other]
                budget -= 1
                if w != u and hosts[w] == w:
                    while edge < stop and indices[edge] < w:
                        edge += 1
                    if edge == stop or indices[edge] != w:
                        dominates = False
                        break
            budget -= edge - indptr[u]
            if dominates:
                hosts[u], removed[n_removed] = v, u
                n_removed += 1
                for edge in range(indptr[u], stop):
                    w = indices[edge]
                    degrees[w] -= 1
                    if hosts[w] == w and not queued[w]:
                        queue[tail % count], queued[w] = w, True
                        tail += 1
            if budget <= 0:
                break
    for position in range(n_removed - 1, -1, -1):  # A host may itself have gone later.
        hosts[removed[position]] = hosts[hosts[removed[position]]]
    return hosts, degrees
