"""A partition into few cliques, with a certificate of how few there could be."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from ._greedy import first_fit, iterate_greedy
from ._independent import grow_independent
from ._reductions import remove_dominators

# The two searches take turns, and stop when they meet. A round is one pass over the edges.
_TURNS = 10
_MIN_ROUNDS, _MAX_ROUNDS = 2, 20
_STEPS_PER_TURN = 10_000_000
_REDUCTION_STEPS, _REDUCTION_PASSES = 5_000_000, 20


class Partition(NamedTuple):
    """`labels` numbers the cliques from 0. No edge joins two `independent` vertices."""

    labels: np.ndarray
    independent: np.ndarray


def partition_cliques(
    graph: sp.csr_matrix, seed: int, effort: float = 1.0, threads: int = 1, certify: bool = True
) -> Partition:
    """Reduce the graph exactly, and search what is left.

    Without `certify` the cliques are as many, in half the time, but the independent set is small.
    """
    budget = _REDUCTION_STEPS + _REDUCTION_PASSES * graph.nnz
    hosts, degrees = remove_dominators(graph.indptr, graph.indices, _by_degree(graph), budget)
    remains = hosts == np.arange(len(hosts))
    independent = remains & (degrees == 0)
    labels = np.cumsum(independent) - 1
    core = np.flatnonzero(remains & (degrees > 0))
    if len(core):
        found = _search(graph[core][:, core], seed, certify)
        labels[core] = found.labels + np.count_nonzero(independent)
        independent[core] = found.independent
    return Partition(labels[hosts], independent)


def _by_degree(graph: sp.csr_matrix) -> np.ndarray:
    return np.argsort(np.diff(graph.indptr), kind="stable")


def _search(graph: sp.csr_matrix, seed: int, certify: bool) -> Partition:
    arrays, order = (graph.indptr, graph.indices), _by_degree(graph)
    labels, independent = np.empty(len(order), np.int32), np.zeros(len(order), bool)
    walk_state, state = np.full((2, 1), seed, np.uint64)
    rounds = min(max(_STEPS_PER_TURN // graph.nnz, _MIN_ROUNDS), _MAX_ROUNDS)
    steps = rounds * graph.nnz
    n_cliques = first_fit(*arrays, order, labels)
    for _ in range(_TURNS):
        if certify and grow_independent(graph, order, independent, steps, walk_state) == n_cliques:
            break
        n_cliques = iterate_greedy(*arrays, labels, n_cliques, rounds, state)
    return Partition(labels, independent)
