"""Assemble batches of edges into a sparse matrix."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from .._jit import count_bits, kernel, lowest_bit
from .._threads import blocks, check_interrupt
from ._edges import Edges
from ._products import PANEL

PAIR_BYTES = 26
"""The most that a pair of rows takes, from the search to the end of assembly."""
MAX_PAIRS = 2**30 - 1
"""Offsets are int32."""


def gather(batches: Iterator[Edges], found: list[Edges], limit: int) -> bool:
    """Move `batches` to `found`, but stop, and return False, once they pass `limit` edges."""
    for batch in batches:
        found.append(batch)
        if (limit := limit - batch.size) < 0:
            return False
    return True


def assemble(found: list[Edges], rows: np.ndarray, columns: np.ndarray | None) -> sp.csr_matrix:
    """A boolean matrix with sorted indices. It empties `found` on the way, to save memory.

    The edges' row r is the matrix's ``rows[r]``, and likewise for `columns`. Without those,
    each edge is entered in both directions.
    """
    mirror = columns is None
    columns = rows if columns is None else columns
    starts = np.zeros(len(columns) + 1, np.int32)
    row_counts = starts[1:] if mirror else np.zeros(len(rows), np.int32)
    for batch in found:
        _count(batch.places, batch.words, row_counts, starts[1:])
    indptr = np.zeros(len(rows) + 1, np.int32)
    indptr[1:][rows] = row_counts
    np.cumsum(indptr, out=indptr)
    np.cumsum(starts, out=starts)

    # Sort by column first. Reading the columns in their final order then leaves each row sorted.
    by_column, cursors = np.empty(starts[-1], np.int32), starts.copy()
    while found:
        check_interrupt()
        _scatter(*found.pop()[:2], rows, mirror, cursors, by_column)
    positions = np.empty(len(columns), np.int32)
    positions[columns] = np.arange(len(columns))
    indices, cursors = np.empty_like(by_column), indptr.copy()
    for piece in blocks(len(columns), max(2**24 * len(columns) // (len(indices) + 1), 1)):
        check_interrupt()
        _transpose(starts, by_column, positions[piece], piece.start, cursors, indices)
    del by_column
    graph = sp.csr_matrix((np.ones(len(indices), bool), indices, indptr), (len(rows), len(columns)))
    graph.has_canonical_format = True
    return graph


@kernel
def _count(places: np.ndarray, words: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    for entry in range(len(words)):
        word = words[entry]
        rows[places[entry, 0]] += count_bits(word)
        while word:
            columns[places[entry, 1] * PANEL + lowest_bit(word)] += 1
            word &= word - np.uint64(1)


@kernel
def _scatter(
    places: np.ndarray,
    words: np.ndarray,
    names: np.ndarray,
    mirror: bool,
    cursors: np.ndarray,
    by_column: np.ndarray,
) -> None:
    for entry in range(len(words)):
        row, word = places[entry, 0], words[entry]
        while word:
            column = places[entry, 1] * PANEL + lowest_bit(word)
            word &= word - np.uint64(1)
            by_column[cursors[column]] = names[row]
            cursors[column] += 1
            if mirror:
                by_column[cursors[row]] = names[column]
                cursors[row] += 1


@kernel
def _transpose(
    starts: np.ndarray,
    by_column: np.ndarray,
    positions: np.ndarray,
    first: int,
    cursors: np.ndarray,
    indices: np.ndarray,
) -> None:
    for column in range(len(positions)):
        position = positions[column]
        for edge in range(np.uint64(starts[position]), np.uint64(starts[position + 1])):
            row = np.uint32(by_column[edge])
            indices[np.uint32(cursors[row])] = first + column
            cursors[row] += 1
