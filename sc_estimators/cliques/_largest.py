"""The clique number, by branch and bound with greedy colouring on bit sets."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from .._jit import kernel, lowest_bit
from ._graph import Graph, sweep

_STEPS, _STEPS_PER_EDGE = 100_000_000, 20
_MAX_CANDIDATES = 4096  # The search's stacks take 12 bytes times the square of this.
_BEST, _BUDGET, _EXACT, _IN_CORE, _CORE_WEIGHT = range(5)


class _Buckets(NamedTuple):
    """Vertices in `order` of their remaining degree; each degree's run begins at its start."""

    order: np.ndarray
    positions: np.ndarray
    degrees: np.ndarray
    starts: np.ndarray


def clique_number(
    graph: sp.csr_matrix, weights: np.ndarray, known: int, cores: np.ndarray | None = None
) -> tuple[int, bool]:
    """The heaviest clique's weight, and whether it is proven. One of weight `known` exists.

    Given `core_numbers`, the vertices that they rule out are dropped first.
    """
    if not graph.nnz:
        return int(weights.max()), True
    if cores is not None:  # A clique has at most a member's core number of other members.
        kept = np.flatnonzero(weights + cores * weights.max() > known)
        if not len(kept):
            return known, True
        if len(kept) < len(weights):
            graph, weights = graph[kept][:, kept], weights[kept]
    arrays, count = Graph(graph.indptr, graph.indices), len(weights)
    order, ranks, _ = _degeneracy_order(arrays)
    slots, members = np.full(count, -1, np.int32), np.empty(count, np.int64)
    counters = np.array([known, _STEPS + _STEPS_PER_EDGE * graph.nnz, True, True, 0], np.int64)
    sweep(_heaviest, count, arrays, weights, order, ranks, slots, members, counters, _STEPS)
    return int(counters[_BEST]), bool(counters[_EXACT])


def core_numbers(graph: sp.csr_matrix) -> np.ndarray:
    """For each vertex, the largest k such that it lies in a subgraph of least degree k."""
    order, ranks, degrees = _degeneracy_order(Graph(graph.indptr, graph.indices))
    return np.maximum.accumulate(degrees[order])[ranks]


def _degeneracy_order(graph: Graph) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Vertices as they go when one of least degree is removed each time, and each one's rank and
    degree as it goes."""
    count = len(graph.indptr) - 1
    buckets = _Buckets(*np.zeros((4, count + 1), np.int32))
    _fill_buckets(graph.indptr, buckets)
    sweep(_peel, count, graph, buckets)
    return buckets.order[:count], buckets.positions[:count], buckets.degrees[:count]


@kernel
def _fill_buckets(indptr: np.ndarray, buckets: _Buckets) -> None:
    order, positions, degrees, starts = buckets
    count = len(indptr) - 1
    for vertex in range(count):
        degrees[vertex] = indptr[vertex + 1] - indptr[vertex]
        starts[degrees[vertex]] += 1
    for degree in range(count):
        starts[degree + 1] += starts[degree]
    for vertex in range(count):
        starts[degrees[vertex]] -= 1
        positions[vertex] = starts[degrees[vertex]]
        order[positions[vertex]] = vertex


@kernel
def _peel(graph: Graph, buckets: _Buckets, done: int, steps: int) -> int:
    indptr, indices = graph
    order, positions, degrees, starts = buckets
    while done < len(indptr) - 1 and steps > 0:
        steps -= indptr[order[done] + 1] - indptr[order[done]]
        for edge in range(indptr[order[done]], indptr[order[done] + 1]):
            u = indices[edge]
            if positions[u] > done:  # Move u to the front of its bucket, and close that after it.
                front = max(starts[degrees[u]], done + 1)
                other = order[front]
                order[front], order[positions[u]] = u, other
                positions[other], positions[u] = positions[u], front
                starts[degrees[u]] = front + 1
                degrees[u] -= 1
        done += 1
    return done


@kernel
def _heaviest(
    graph: Graph,
    weights: np.ndarray,
    order: np.ndarray,
    ranks: np.ndarray,
    slots: np.ndarray,
    members: np.ndarray,
    counters: np.ndarray,
    branch_steps: int,
    done: int,
    steps: int,
) -> int:
    """Search each vertex with its later neighbours, from the densest core outward.

    A search cannot pause within a vertex, so `branch_steps` caps each, for Ctrl-C's sake.
    """
    indptr, indices = graph
    while done < len(order) and steps > 0:
        rank = len(order) - 1 - done
        v = order[rank]
        size, reach = 0, weights[v]
        for edge in range(indptr[v], indptr[v + 1]):
            if ranks[indices[edge]] > rank:
                members[size] = ranks[indices[edge]]
                size += 1
                reach += weights[indices[edge]]
        counters[_IN_CORE] &= size == done  # The order ends in a clique, which needs no search.
        if counters[_IN_CORE]:
            counters[_CORE_WEIGHT] += weights[v]
            counters[_BEST] = max(counters[_BEST], counters[_CORE_WEIGHT])
        steps -= indptr[v + 1] - indptr[v]
        done += 1
        if reach <= counters[_BEST]:
            continue
        if counters[_BUDGET] <= 0 or size > _MAX_CANDIDATES:
            counters[_EXACT] = False
            continue

        spent = 0
        _sort_falling(members, size)  # Colouring the densest first gives tighter bounds.
        local_weights = np.empty(size, np.int64)
        for slot in range(size):
            members[slot] = order[members[slot]]
            slots[members[slot]], local_weights[slot] = slot, weights[members[slot]]
        adjacency = np.zeros((size, (size + 63) // 64), np.uint64)
        for slot in range(size):
            u = members[slot]
            for edge in range(np.uint64(indptr[u]), np.uint64(indptr[u + 1])):
                other = slots[np.uint32(indices[edge])]
                if other >= 0:
                    adjacency[slot, other >> 6] |= np.uint64(1) << np.uint64(other & 63)
            spent += indptr[u + 1] - indptr[u]
        for slot in range(size):
            slots[members[slot]] = -1
        allowed = min(counters[_BUDGET] - spent, branch_steps)
        best, left = _branch(adjacency, local_weights, weights[v], counters[_BEST], allowed)
        spent += allowed - left
        counters[_BEST] = best
        counters[_EXACT] &= left > 0
        counters[_BUDGET] -= spent
        steps -= spent
    return done


@kernel
def _sort_falling(values: np.ndarray, size: int) -> None:
    """Shell sort. numba's own sort takes seconds to compile."""
    gap = size
    while gap > 1:
        gap = max(gap // 3, 1)
        for start in range(gap, size):
            value, position = values[start], start
            while position >= gap and values[position - gap] < value:
                values[position] = values[position - gap]
                position -= gap
            values[position] = value


@kernel
def _branch(
    adjacency: np.ndarray, weights: np.ndarray, base: int, best: int, budget: int
) -> tuple[int, int]:
    """Extend a clique of weight `base` within `adjacency`; return `best` and `budget` anew."""
    size, words = adjacency.shape
    candidates = np.zeros((size + 1, words), np.uint64)
    vertices, bounds = np.empty((size + 1, size), np.int32), np.empty((size + 1, size), np.int64)
    left, totals = np.empty(size + 1, np.int64), np.empty(size + 1, np.int64)
    scratch = np.empty((2, words), np.uint64)
    for slot in range(size):
        candidates[0, slot >> 6] |= np.uint64(1) << np.uint64(slot & 63)
    depth, totals[0], left[0] = 0, base, -1
    while depth >= 0 and budget > 0:
        if left[depth] < 0:
            best = max(best, totals[depth])
            left[depth] = _colour(
                adjacency, weights, candidates[depth], scratch, vertices[depth], bounds[depth]
            )
            budget -= (left[depth] + 1) * (words + 2)
        last = left[depth] - 1
        if last < 0 or totals[depth] + bounds[depth, last] <= best:
            depth -= 1
            continue
        vertex, left[depth] = vertices[depth, last], last
        candidates[depth, vertex >> 6] ^= np.uint64(1) << np.uint64(vertex & 63)
        for word in range(words):
            candidates[depth + 1, word] = candidates[depth, word] & adjacency[vertex, word]
        depth += 1
        totals[depth], left[depth] = totals[depth - 1] + weights[vertex], -1
    return best, budget


@kernel
def _colour(
    adjacency: np.ndarray,
    weights: np.ndarray,
    candidates: np.ndarray,
    scratch: np.ndarray,
    vertices: np.ndarray,
    bounds: np.ndarray,
) -> int:
    """List `candidates` by colour. A clique among the first i weighs ``bounds[i - 1]`` at most."""
    words = len(candidates)
    for word in range(words):
        scratch[0, word] = candidates[word]
    count = total = 0
    while True:
        for word in range(words):
            scratch[1, word] = scratch[0, word]
        heaviest = 0
        for word in range(words):
            while scratch[1, word]:
                bit = lowest_bit(scratch[1, word])
                vertex = word * 64 + bit
                scratch[0, word] ^= np.uint64(1) << np.uint64(bit)
                scratch[1, word] ^= np.uint64(1) << np.uint64(bit)
                for rest in range(word, words):
                    scratch[1, rest] &= ~adjacency[vertex, rest]
                heaviest = max(heaviest, weights[vertex])
                vertices[count], bounds[count] = vertex, total + heaviest
                count += 1
        if not heaviest:
            return count
        total += heaviest
