"""Few cliques by a weighting local search over cliques that may overlap.

Whenever every vertex is covered, a clique is dropped. A move then takes an uncovered vertex,
and rebuilds around it the clique that loses the least weight by that. A vertex gains weight each
time it is the one taken, so the hard ones come to be covered first. Cliques are grown until
they are maximal: a vertex that is covered twice costs nothing to move.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._jit import kernel, random_below
from ._graph import Graph, keep_near, sweep

# Well above the gain of 1 a move, so that the weights settle instead of swinging.
_FIRST_WEIGHT = 30
# Cliques looked at in search of the lightest: at each move, and before dropping one for good.
_GLANCE, _SCAN = 4, 256
_MOVE_STEPS = 60
# A bit matrix tests an edge in one step. It may take this many bits a stored edge in a small
# graph, and this many in any.
_SMALL, _SMALL_BITS, _BITS = 8192, 1024, 16
_SPENT, _CLIQUES, _UNCOVERED, _BEST, _LAST, _LIGHTEST, _CURSOR = range(7)


class _Vertices(NamedTuple):
    weights: np.ndarray
    covers: np.ndarray
    """How many cliques hold each vertex."""
    owners: np.ndarray
    """The XOR of them, which names a single one."""
    uncovered: np.ndarray
    places: np.ndarray
    """Where each uncovered vertex stands in `uncovered`."""
    records: np.ndarray
    """The best cover's labels: its number of cliques in the high half, an anchor in the low."""


class _Cliques(NamedTuple):
    """A clique lies among the neighbours of its anchor, a member that anchors no other.

    So a slot for each edge and each vertex holds them all, with the anchor first in its row.
    """

    members: np.ndarray
    starts: np.ndarray
    sizes: np.ndarray
    losses: np.ndarray
    """The weight of the vertices that only this clique holds."""
    births: np.ndarray
    """The best cover's size when this clique was made. If that has fallen, it is in that cover."""


class _Scratch(NamedTuple):
    bits: np.ndarray
    marks: np.ndarray
    candidates: np.ndarray
    tallies: np.ndarray


class CoverSearch:
    """Starts from a partition into `count` cliques. Pausing does not change the search."""

    def __init__(self, graph: Graph, labels: np.ndarray, count: int, seed: int) -> None:
        size, edges = len(labels), len(graph.indices)
        self._graph, self._random = graph, np.full(1, seed, np.uint64)
        self._vertices = _Vertices(
            weights=np.full(size, _FIRST_WEIGHT, np.int64),
            covers=np.ones(size, np.int32),
            owners=labels.copy(),
            uncovered=np.empty(size, np.int32),
            places=np.empty(size, np.int32),
            records=np.full(size, np.iinfo(np.int64).max),
        )
        self._cliques = _Cliques(np.empty(edges + size, np.int32), *np.zeros((4, count), np.int64))
        _fill(graph, self._cliques, labels)
        rows = size if size * size <= (_SMALL_BITS if size <= _SMALL else _BITS) * edges else 0
        self._scratch = _Scratch(
            np.zeros((rows, (size + 63) // 64), np.uint64),
            np.arange(size, dtype=np.int32),
            np.empty(size, np.int32),
            np.zeros(count, np.int64),
        )
        sweep(_set_bits, rows, graph, self._scratch.bits)
        self._counters = np.array([0, count, 0, count, -1, 0, 0])

    @property
    def size(self) -> int:
        """Of the smallest cover so far."""
        return int(self._counters[_BEST])

    def advance(self, until: int, floor: int) -> None:
        """Go on until that many steps are spent in all, or `floor` cliques cover the graph."""
        state = self._vertices, self._cliques, self._scratch, self._counters, self._random
        _search(self._graph, *state, until, floor)

    def labels(self) -> np.ndarray:
        """The smallest cover so far, with each vertex left in one clique."""
        _record(self._vertices, self._cliques, 0, int(self._counters[_CLIQUES]), self.size)
        anchors = self._vertices.records & 0xFFFFFFFF
        return (np.cumsum(np.bincount(anchors) > 0) - 1)[anchors]


@kernel
def _fill(graph: Graph, cliques: _Cliques, labels: np.ndarray) -> None:
    members, starts, sizes, losses, births = cliques
    for vertex in range(len(labels)):
        clique = labels[vertex]
        if not sizes[clique]:
            starts[clique], births[clique] = graph.indptr[vertex] + vertex, len(sizes) + 1
        members[starts[clique] + sizes[clique]] = vertex
        sizes[clique] += 1
        losses[clique] += _FIRST_WEIGHT


@kernel
def _set_bits(graph: Graph, bits: np.ndarray, done: int, steps: int) -> int:
    indptr, indices = graph
    while done < len(bits) and steps > 0:
        for edge in range(np.uint64(indptr[done]), np.uint64(indptr[done + 1])):
            other = np.uint64(indices[edge])
            bits[done, other >> np.uint64(6)] |= np.uint64(1) << (other & np.uint64(63))
        steps -= indptr[done + 1] - indptr[done]
        done += 1
    return done


@kernel
def _search(
    graph: Graph,
    vertices: _Vertices,
    cliques: _Cliques,
    scratch: _Scratch,
    counters: np.ndarray,
    random: np.ndarray,
    until: int,
    floor: int,
) -> None:
    while counters[_SPENT] < until and counters[_BEST] > floor:
        if counters[_UNCOVERED]:
            vertex = np.int64(vertices.uncovered[random_below(random, counters[_UNCOVERED])])
            _look_for_lightest(cliques.losses, counters, _GLANCE)
            clique = _cheapest(graph, vertices, cliques.losses, scratch, counters, vertex)
            _empty(vertices, cliques, counters, clique)
            vertices.weights[vertex] += 1
            _grow(graph, vertices, cliques, scratch, counters, random, clique, vertex)
            counters[_LAST] = clique
        else:
            _look_for_lightest(cliques.losses, counters, _SCAN)
            _drop(vertices, cliques, counters, counters[_LIGHTEST])
        if not counters[_UNCOVERED]:
            counters[_BEST] = counters[_CLIQUES]


@kernel
def _look_for_lightest(losses: np.ndarray, counters: np.ndarray, count: int) -> None:
    """Compare the next `count` cliques with the lightest known: cheaper than keeping a heap."""
    lightest, cursor = counters[_LIGHTEST], counters[_CURSOR]
    count = min(count, counters[_CLIQUES])
    for _ in range(count):
        cursor = cursor + 1 if cursor + 1 < counters[_CLIQUES] else 0
        if losses[cursor] < losses[lightest]:
            lightest = cursor
    counters[_LIGHTEST], counters[_CURSOR] = lightest, cursor
    counters[_SPENT] += count


@kernel
def _cheapest(
    graph: Graph,
    vertices: _Vertices,
    losses: np.ndarray,
    scratch: _Scratch,
    counters: np.ndarray,
    vertex: int,
) -> int:
    """The clique that uncovers the least weight if it keeps only the neighbours of `vertex`."""
    indptr, indices = graph
    near, tallies, count = scratch.candidates, scratch.tallies, 0
    for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
        neighbor = np.uint32(indices[edge])
        near[np.uint32(count)] = neighbor
        count += vertices.covers[neighbor] == 1
    for position in range(count):
        neighbor = np.uint32(near[position])
        tallies[np.uint32(vertices.owners[neighbor])] += vertices.weights[neighbor]
    cheapest = counters[_LIGHTEST]
    least = losses[cheapest] + 1
    for position in range(count):
        clique = np.uint32(vertices.owners[np.uint32(near[position])])
        loss = losses[clique] - tallies[clique]
        tallies[clique] = 0
        if loss < least and clique != counters[_LAST]:  # That would undo the last move.
            cheapest, least = np.int64(clique), loss
    counters[_SPENT] += _MOVE_STEPS + indptr[vertex + 1] - indptr[vertex] + 2 * count
    return int(cheapest)


@kernel
def _grow(
    graph: Graph,
    vertices: _Vertices,
    cliques: _Cliques,
    scratch: _Scratch,
    counters: np.ndarray,
    random: np.ndarray,
    clique: int,
    vertex: np.int64,
) -> None:
    """Make the empty `clique` a maximal one around the uncovered `vertex`."""
    indptr, indices = graph
    weights, covers, owners, uncovered, places, _ = vertices
    members, starts, sizes, losses, births = cliques
    bits, marks, candidates, _ = scratch
    start, count = np.int64(indptr[vertex]), np.int64(indptr[vertex + 1] - indptr[vertex])
    for position in range(count):
        candidates[position] = indices[np.uint64(start + position)]
    starts[clique], births[clique] = start + vertex, counters[_BEST]
    while True:
        members[starts[clique] + sizes[clique]] = vertex
        sizes[clique] += 1
        if covers[vertex] == 1:
            losses[owners[vertex]] -= weights[vertex]
        elif not covers[vertex]:
            losses[clique] += weights[vertex]
            counters[_UNCOVERED] -= 1
            last = uncovered[counters[_UNCOVERED]]
            uncovered[places[vertex]], places[last] = last, places[vertex]
        covers[vertex] += 1
        owners[vertex] ^= clique
        if not count:
            return
        position = _choose(vertices, candidates, count, random_below(random, 1 << 32))
        counters[_SPENT] += 2 * count + 10
        count -= 1
        vertex, candidates[position] = np.int64(candidates[position]), candidates[count]
        if len(bits):
            count = _keep_in_row(bits, vertex, candidates, count)
        else:
            count, cost = keep_near(graph, marks, vertex, candidates, count)
            counters[_SPENT] += cost


@kernel
def _choose(vertices: _Vertices, candidates: np.ndarray, count: int, salt: int) -> int:
    """The position of the next member: the least covered, then by chance, favouring weight.

    Taking a vertex from its only clique's care lightens that clique. The keys and the
    position are packed into one integer, so the loop has no branch.
    """
    top = 0
    for position in range(count):
        candidate = np.uint32(candidates[position])
        chance = ((candidate + 1) * salt >> 16) & 255
        covers = vertices.covers[candidate]
        score = min(vertices.weights[candidate] * (chance + 256) >> 4, (1 << 28) - 1)
        top = max(top, ((2 - min(covers, 2)) << 28 | score) << 32 | position)
    return top & 0xFFFFFFFF


@kernel
def _keep_in_row(bits: np.ndarray, vertex: int, candidates: np.ndarray, count: int) -> int:
    kept = np.uint64(0)
    for position in range(count):
        candidate = np.uint64(candidates[position])
        candidates[kept] = candidate
        word = bits[np.uint64(vertex), candidate >> np.uint64(6)]
        kept += (word >> (candidate & np.uint64(63))) & np.uint64(1)
    return np.int64(kept)  # type: ignore[return-value]


@kernel
def _empty(vertices: _Vertices, cliques: _Cliques, counters: np.ndarray, clique: int) -> None:
    weights, covers, owners, uncovered, places, _ = vertices
    members, starts, sizes, losses, _ = cliques
    _record(vertices, cliques, clique, clique + 1, counters[_BEST])
    for slot in range(starts[clique], starts[clique] + sizes[clique]):
        vertex = np.uint32(members[slot])
        covers[vertex] -= 1
        owners[vertex] ^= clique
        if covers[vertex] == 1:
            losses[owners[vertex]] += weights[vertex]
        elif not covers[vertex]:
            uncovered[counters[_UNCOVERED]], places[vertex] = vertex, counters[_UNCOVERED]
            counters[_UNCOVERED] += 1
    sizes[clique] = losses[clique] = 0


@kernel
def _drop(vertices: _Vertices, cliques: _Cliques, counters: np.ndarray, clique: int) -> None:
    """Remove `clique`, and give its number to the last one."""
    members, starts, sizes, losses, births = cliques
    _empty(vertices, cliques, counters, clique)
    counters[_CLIQUES] = last = counters[_CLIQUES] - 1
    for slot in range(starts[last], starts[last] + sizes[last]):
        vertices.owners[members[slot]] ^= last ^ clique
    starts[clique], sizes[clique] = starts[last], sizes[last]
    losses[clique], births[clique] = losses[last], births[last]
    counters[_LIGHTEST], counters[_LAST] = 0, -1


@kernel
def _record(vertices: _Vertices, cliques: _Cliques, first: int, stop: int, best: int) -> None:
    """Write down those of these cliques that belong to the best cover.

    Each is written just before it changes, since copying the whole cover at every gain would
    take quadratic time. Taking the least record lets newer covers win, in any order of writing.
    """
    members, starts, sizes, _, births = cliques
    for clique in range(first, stop):
        if births[clique] > best:
            record = best << 32 | members[starts[clique]]
            for slot in range(starts[clique], starts[clique] + sizes[clique]):
                vertices.records[members[slot]] = min(vertices.records[members[slot]], record)
