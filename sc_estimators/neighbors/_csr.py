"""Assemble batches of edges into a sparse matrix."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .._jit import count_bits, kernel, lean_kernel, lowest_bit, prefetch
from .._resources import Resources
from .._threads import blocks, check_interrupt, thread_map
from . import gpu
from ._edges import Edges
from ._products import PANEL

PAIR_BYTES = 26
"""The most that a pair of rows takes, from the search to the end of assembly."""
MAX_PAIRS = 2**30 - 1
"""Offsets are int32."""
_TASK_ENTRIES = 2**17


def gather(batches: Iterator[Edges], found: list[Edges], limit: int) -> bool:
    """Move `batches` to `found`, but stop, and return False, once they pass `limit` edges."""
    for batch in batches:
        found.append(batch)
        if (limit := limit - batch.size) < 0:
            return False
    return True


def assemble(
    found: list[Edges], rows: np.ndarray, columns: np.ndarray | None, resources: Resources
) -> sp.csr_matrix:
    """A boolean matrix with sorted indices. It empties `found` on the way, to save memory.

    The edges' row r is the matrix's ``rows[r]``, and likewise for `columns`. Without those,
    each edge is entered in both directions.
    """
    mirror = columns is None
    names = (rows if columns is None else columns).astype(np.int32)
    if gpu.can_assemble(found, mirror, resources):
        arrays = gpu.assemble_on_gpu(found, rows, names, mirror)
    else:
        arrays = _assemble(found, rows, names, mirror, resources.threads)
    graph = sp.csr_matrix((np.ones(len(arrays[0]), bool), *arrays), (len(rows), len(names)))
    graph.has_canonical_format = True
    return graph


def _assemble(
    found: list[Edges], rows: np.ndarray, names: np.ndarray, mirror: bool, threads: int
) -> tuple[np.ndarray, np.ndarray]:
    starts, indptr = np.zeros((2, len(rows) + 1), np.int32)
    for batch in found:
        _count(batch.places, batch.words, mirror, starts[1:])
    indptr[1:][rows] = starts[1:]
    np.cumsum(indptr, out=indptr)
    np.cumsum(starts, out=starts)

    # Rows are filled in the order of the search, where those that are written together lie close.
    unsorted, cursors = np.empty(starts[-1], np.int32), starts.copy()
    while found:
        check_interrupt()
        _scatter(*found.pop()[:2], names, mirror, cursors, unsorted)
    indices = np.empty_like(unsorted)

    def finish(piece: slice) -> None:
        _sort_rows(starts[piece.start :], unsorted, indptr[rows[piece]], len(names), indices)

    size = max(_TASK_ENTRIES * len(rows) // (len(indices) + 1), 1)
    list(thread_map(finish, blocks(len(rows), size), threads))
    return indices, indptr


@lean_kernel
def _count(places: np.ndarray, words: np.ndarray, mirror: bool, counts: np.ndarray) -> None:
    for entry in range(len(words)):
        word = words[entry]
        counts[np.uint32(places[entry, 0])] += count_bits(word)
        while mirror and word:
            counts[np.uint32(places[entry, 1] * PANEL + lowest_bit(word))] += 1
            word &= word - np.uint64(1)


@lean_kernel
def _scatter(
    places: np.ndarray,
    words: np.ndarray,
    names: np.ndarray,
    mirror: bool,
    cursors: np.ndarray,
    out: np.ndarray,
) -> None:
    for entry in range(len(words)):
        row, word = np.uint32(places[entry, 0]), words[entry]
        while word:
            column = np.uint32(places[entry, 1] * PANEL + lowest_bit(word))
            word &= word - np.uint64(1)
            out[np.uint32(cursors[row])] = names[column]
            cursors[row] += 1
            if mirror:
                out[np.uint32(cursors[column])] = names[row]
                cursors[column] += 1


@kernel
def _sort_rows(
    starts: np.ndarray, unsorted: np.ndarray, targets: np.ndarray, width: int, out: np.ndarray
) -> None:
    """Write row r, sorted, from ``out[targets[r]]`` on. Comparison sorts would branch at random."""
    present = np.zeros(width // 64 + 1, np.uint64)
    for row in range(len(targets)):
        prefetch(np.intp(out.ctypes.data) + 4 * targets[min(row + 8, len(targets) - 1)])
        first, stop, target = np.uint64(starts[row]), np.uint64(starts[row + 1]), targets[row]
        if (stop - first) ** 2 < 16 * len(present):  # Count the smaller ones.
            for edge in range(first, stop):
                rank, value = np.int32(0), unsorted[edge]
                for other in range(first, stop):
                    rank = np.int32(rank + (unsorted[other] < value))
                out[np.uint32(target + rank)] = value
            continue
        for edge in range(first, stop):
            present[np.uint32(unsorted[edge]) >> 6] |= np.uint64(1) << np.uint64(
                unsorted[edge] & 63
            )
        for panel in range(len(present)):
            while present[panel]:
                out[target] = 64 * panel + lowest_bit(present[panel])
                present[panel] &= present[panel] - np.uint64(1)
                target += 1
