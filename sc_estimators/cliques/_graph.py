"""What the searches share: a graph's bare arrays, and passes over them that Ctrl-C can stop."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .._jit import kernel
from .._threads import check_interrupt

# A step is about one edge read. This many take a tenth of a second if they all miss the cache.
STEPS_PER_CALL = 8_000_000
# A binary search costs about as much as reading this many edges in a row.
_SEARCH_STEPS = 32


class Graph(NamedTuple):
    """A CSR without its data."""

    indptr: np.ndarray
    indices: np.ndarray


def sweep(advance: Callable[..., int], count: int, *arguments: object) -> None:
    """Call ``advance(*arguments, done, steps)``, which returns `done` anew, until it is `count`."""
    done = 0
    while done < count:
        check_interrupt()
        done = advance(*arguments, done, STEPS_PER_CALL)


def by_degree(graph: Graph) -> np.ndarray:
    """The vertices in rising degree."""
    degrees = np.diff(graph.indptr)
    # NumPy sorts short integers in linear time.
    return np.argsort(degrees.astype(np.min_scalar_type(degrees.max(initial=0))), kind="stable")


def subgraph(graph: Graph, vertices: np.ndarray, degrees: np.ndarray) -> Graph:
    """The graph among sorted `vertices`, in which they have `degrees`."""
    if len(vertices) == len(graph.indptr) - 1:
        return graph
    names = np.full(len(graph.indptr) - 1, -1, np.int32)
    names[vertices] = np.arange(len(vertices))
    indptr = np.zeros(len(vertices) + 1, graph.indptr.dtype)
    np.cumsum(degrees, out=indptr[1:])
    indices = np.empty(indptr[-1] + 1, graph.indices.dtype)  # The copy writes one ahead.
    sweep(_copy_rows, len(vertices), graph, Graph(indptr, indices), vertices, names)
    return Graph(indptr, indices[:-1])


@kernel
def _copy_rows(
    graph: Graph, part: Graph, vertices: np.ndarray, names: np.ndarray, done: int, steps: int
) -> int:
    indptr, indices = graph
    while done < len(vertices) and steps > 0:
        vertex, end = vertices[done], np.uint64(part.indptr[done])
        for edge in range(np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])):
            name = names[np.uint32(indices[edge])]
            part.indices[end] = name
            end += np.uint64(name >= 0)
        steps -= indptr[vertex + 1] - indptr[vertex]
        done += 1
    return done


@kernel
def keep_near(
    graph: Graph, marks: np.ndarray, vertex: int, candidates: np.ndarray, count: int
) -> tuple[int, int]:
    """Of the first `count` candidates, keep `vertex` and its neighbours, in order.

    Returns how many are left, and the steps taken. ``marks[u]`` is u or a neighbour of u, here
    and on entry, so it never needs clearing.
    """
    indptr, indices = graph
    start, stop = np.uint64(indptr[vertex]), np.uint64(indptr[vertex + 1])
    degree, kept = np.int64(stop - start), 0
    if degree <= _SEARCH_STEPS * count:
        marks[vertex] = vertex
        for edge in range(start, stop):
            marks[np.uint32(indices[edge])] = vertex
        for position in range(count):
            candidate = np.uint32(candidates[position])
            candidates[np.uint32(kept)] = candidate
            kept += marks[candidate] == vertex
        return kept, int(degree + count)
    for position in range(count):
        candidate, low, span = candidates[position], start, stop - start
        while span > np.uint64(1):
            half = span >> np.uint64(1)
            low += half * np.uint64(indices[low + half] <= candidate)
            span -= half
        candidates[np.uint32(kept)] = candidate
        kept += (indices[low] == candidate) | (candidate == vertex)
    return kept, _SEARCH_STEPS * count
