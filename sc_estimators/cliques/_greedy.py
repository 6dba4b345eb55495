"""Few cliques by first fit."""

from __future__ import annotations

import numpy as np

from .._jit import kernel, lean_kernel


@lean_kernel
def first_open(
    seen: np.ndarray, n_seen: int, tallies: np.ndarray, sizes: np.ndarray, n_cliques: int
) -> int:
    """Give a vertex a place in the first clique that it extends, or in a new one, and name it.

    It extends a clique when its neighbours there, counted in `tallies`, are as many as the
    clique's members. `seen` lists the cliques that have any. Their tallies are cleared.
    """
    chosen = n_cliques
    for position in range(n_seen):
        clique = seen[position]
        chosen = min(chosen, clique if tallies[clique] == sizes[clique] else n_cliques)
        tallies[clique] = 0
    sizes[chosen] += 1
    return chosen


@kernel
def first_fit(
    indptr: np.ndarray, indices: np.ndarray, order: np.ndarray, labels: np.ndarray
) -> int:
    """Place each vertex, in `order`, in one pass over the edges; return the number of cliques."""
    unplaced = len(order)
    sizes = np.zeros(unplaced + 1, np.int32)
    tallies = np.zeros(unplaced + 1, np.int32)
    seen = np.empty(unplaced, np.uint32)
    labels[:] = unplaced
    n_cliques = 0
    for vertex in order:
        n_seen = 0
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            seen[n_seen] = labels[np.uint32(indices[edge])]
            n_seen += seen[n_seen] != unplaced
        for position in range(n_seen):
            tallies[seen[position]] += 1
        labels[vertex] = first_open(seen, n_seen, tallies, sizes, n_cliques)
        n_cliques += labels[vertex] == n_cliques
    return n_cliques
