"""Few cliques by first fit."""

from __future__ import annotations

import numpy as np

from .._jit import kernel


@kernel
def first_fit(
    indptr: np.ndarray, indices: np.ndarray, order: np.ndarray, labels: np.ndarray
) -> int:
    """Put each vertex, in `order`, in the first clique that it extends; return their number.

    A vertex extends a clique when its neighbours in it are as many as the clique's members, so
    the cost is one pass over the edges.
    """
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
        chosen = n_cliques
        for position in range(n_seen):
            clique = seen[position]
            tallies[clique] += 1
            chosen = min(chosen, clique if tallies[clique] == sizes[clique] else unplaced)
        for position in range(n_seen):
            tallies[seen[position]] = 0
        labels[vertex] = chosen
        sizes[chosen] += 1
        n_cliques += chosen == n_cliques
    return n_cliques
