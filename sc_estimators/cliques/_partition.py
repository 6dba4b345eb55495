"""A partition into few cliques, with a certificate of how few there could be."""

from __future__ import annotations

from functools import partial
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._threads import thread_map
from . import _graph
from ._cover import CoverSearch
from ._graph import Graph, by_degree, subgraph
from ._greedy import first_fit
from ._independent import IndependentSearch
from ._reductions import remove_dominators

# A pass is as many steps as the graph has stored edges. The searches get a number of passes, up
# to a cap in steps, but never fewer than a floor: so large graphs take linear time.
_PASSES_PER_SQUARED_DEGREE, _PASSES_PER_VERTEX, _LOW_DEGREE = 7, 4, 5
_COVER_CAP, _COVER_FLOOR = 300_000_000, 20
_WALK_CAP, _WALK_FLOOR = 100_000_000, 35  # The independent set settles far sooner.
_FIRST_TURN = 20_000
# Starting threads costs more than a shorter turn could save.
_THREADED_TURN = 1_000_000


class Partition(NamedTuple):
    """`labels` numbers the cliques from 0. No edge joins two `independent` vertices."""

    labels: np.ndarray
    independent: np.ndarray


def partition_cliques(
    graph: sp.csr_matrix, seed: int, effort: float = 1.0, threads: int = 1, certify: bool = True
) -> Partition:
    """Reduce the graph exactly, and search what is left.

    `effort` scales the search's steps, and more of it only continues the same search. At 0 the
    results are greedy. Without `certify` the labels are the same, but the independent set stays
    greedy. `threads` does not change the result.
    """
    whole = Graph(graph.indptr, graph.indices)
    hosts, degrees = remove_dominators(whole)
    independent = (hosts == np.arange(len(hosts))) & (degrees == 0)
    labels = np.cumsum(independent) - 1
    vertices = np.flatnonzero(degrees)
    if len(vertices):
        core = subgraph(whole, vertices, degrees[vertices])
        cover_steps, walk_steps = _budgets(whole, core)
        steps = int(effort * cover_steps), int(effort * walk_steps) if certify else 0
        found = _search(core, seed, *steps, threads)
        labels[vertices] = found.labels + np.count_nonzero(independent)
        independent[vertices] = found.independent
    return Partition(labels[hosts], independent)


def _budgets(whole: Graph, core: Graph) -> tuple[int, int]:
    """Steps for the cover and for the independent set, at an effort of 1.

    The gap that greedy answers leave grows with the mean degree, and a small graph has few covers
    to try.
    """
    edges, size = len(core.indices), len(core.indptr) - 1
    squared_degree = len(whole.indices) ** 2 // (len(whole.indptr) - 1) ** 2
    passes = _PASSES_PER_SQUARED_DEGREE * max(squared_degree, _LOW_DEGREE**2)
    wanted = min(passes, _PASSES_PER_VERTEX * size) * edges
    return (
        max(min(wanted, _COVER_CAP), _COVER_FLOOR * edges),
        max(min(wanted, _WALK_CAP), _WALK_FLOOR * edges),
    )


def _search(graph: Graph, seed: int, cover_steps: int, walk_steps: int, threads: int) -> Partition:
    """The two searches take turns of growing length, and stop when they meet."""
    order = by_degree(graph)
    labels = np.empty(len(order), np.int32)
    count = first_fit(*graph, order, labels)
    walk = IndependentSearch(graph, order, seed)
    if not cover_steps or walk.size == count:
        return Partition(labels, walk.independent())
    cover, spent = CoverSearch(graph, labels, count, seed), 0
    while spent < cover_steps and walk.size < cover.size:
        turn = min(max(spent, _FIRST_TURN), _graph.STEPS_PER_CALL, cover_steps - spent)
        spent += turn
        tasks = (
            partial(walk.advance, spent * walk_steps // cover_steps, cover.size),
            partial(cover.advance, spent, walk.size),
        )
        list(thread_map(lambda task: task(), tasks, threads if turn > _THREADED_TURN else 1))
    return Partition(cover.labels(), walk.independent())
