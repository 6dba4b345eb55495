"""Batches of edges, as a search yields them, and what can be read from them in passing."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

import numpy as np
import pandas as pd

from .._jit import count_bits, kernel, lowest_bit
from ._products import PANEL

Advance = Callable[[float], object]


class Edges(NamedTuple):
    """Up to 64 edges an entry, so a dense graph passes at a quarter of a byte for each.

    ``places[e]`` is (row, panel), as int32. Bit b of ``words[e]`` joins that row to column
    ``64 * panel + b``. Entries come in no order, and no edge comes twice.
    """

    places: np.ndarray
    words: np.ndarray
    share: float = 0.0
    """Of the whole search."""
    done: int = 0
    """No later batch has an edge of the rows before this one."""

    @classmethod
    def join(cls, parts: Iterable[tuple], share: float = 0.0, done: int = 0) -> Edges:
        """One batch from `parts`, each of which starts with places and words."""
        nothing = np.empty((0, 2), np.int32), np.empty(0, np.uint64)
        places, words = zip(nothing, *(part[:2] for part in parts), strict=True)
        return cls(np.concatenate(places), np.concatenate(words), share, done)

    @classmethod
    def of_matrix(cls, close: np.ndarray, first_row: int, first_column: int) -> Edges:
        """The true entries of a boolean tile, whose first column starts a panel."""
        padded = np.pad(close, ((0, 0), (0, -close.shape[1] % PANEL)))
        words = np.packbits(np.ascontiguousarray(padded), axis=1, bitorder="little").view("<u8")
        places = np.argwhere(words) + np.array([first_row, first_column // PANEL])
        return cls(np.ascontiguousarray(places, np.int32), words[words != 0])

    @property
    def size(self) -> int:
        """The number of edges."""
        return int(np.bitwise_count(self.words).sum())

    def moved(self, rows: int, columns: int) -> Edges:
        """Renumber, in place, the edges of a block that starts at this row and column."""
        if rows or columns:
            self.places[:] += np.array([rows, columns // PANEL], np.int32)
        return self._replace(done=self.done + rows)


def reporting(batches: Iterable[Edges], advance: Advance | None) -> Iterator[Edges]:
    """Pass `batches` on, and tell `advance` each one's share."""
    for batch in batches:
        yield batch
        if advance is not None:
            advance(batch.share)


def bands(batches: Iterable[Edges], first: int) -> Iterator[tuple[np.ndarray, ...]]:
    """Regroup the rows from `first` on into consecutive bands, as (indptr, panels, words)."""
    waiting = []
    for batch in batches:
        waiting.append(batch)
        if batch.done > first:
            places, words, *_ = Edges.join(waiting)
            waiting.clear()
            yield _by_row(places, words, first, batch.done - first)
            first = batch.done


@kernel
def _by_row(
    places: np.ndarray, words: np.ndarray, first: int, rows: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    cursors = np.zeros(rows + 2, np.int64)
    for entry in range(len(words)):
        cursors[places[entry, 0] - first + 2] += 1
    for row in range(rows):
        cursors[row + 2] += cursors[row + 1]
    panels, sorted_words = np.empty(len(words), np.int32), np.empty_like(words)
    for entry in range(len(words)):
        slot = cursors[places[entry, 0] - first + 1]
        cursors[places[entry, 0] - first + 1] += 1
        panels[slot], sorted_words[slot] = places[entry, 1], words[entry]
    return cursors[:-1], panels, sorted_words


class Degrees:
    """For each row of one set, the summed `weights` of its neighbours so far."""

    def __init__(self, weights: np.ndarray) -> None:
        self._count = len(weights)
        self._weights = np.zeros(-(-len(weights) // PANEL) * PANEL, np.int32)
        self._weights[: len(weights)] = weights
        self._sums = np.zeros_like(self._weights)
        # A full word, the commonest in a dense graph, is settled for its whole panel at once.
        self._panel_weights = self._weights.reshape(-1, PANEL).sum(axis=1, dtype=np.int32)
        self._panel_sums = np.zeros_like(self._panel_weights)

    def add(self, edges: Edges) -> None:
        arrays = self._weights, self._sums, self._panel_weights, self._panel_sums
        _add_degrees(edges.places, edges.words, *arrays)

    def totals(self) -> np.ndarray:
        return (self._sums + self._panel_sums.repeat(PANEL))[: self._count]


@kernel
def _add_degrees(
    places: np.ndarray,
    words: np.ndarray,
    weights: np.ndarray,
    sums: np.ndarray,
    panel_weights: np.ndarray,
    panel_sums: np.ndarray,
) -> None:
    for entry in range(len(words)):
        row, panel, word = np.uint32(places[entry, 0]), np.uint32(places[entry, 1]), words[entry]
        first, weight, total = np.uint64(panel * PANEL), weights[row], np.int32(0)
        if count_bits(word) > PANEL // 2:  # Count it as full, and take back the bits it lacks.
            panel_sums[panel] += weight
            sums[row] += panel_weights[panel]
            word, sign = ~word, -1
        else:
            sign = 1
        while word:
            column = first + np.uint64(lowest_bit(word))
            word &= word - np.uint64(1)
            sums[column] += sign * weight
            total += weights[column]
        sums[row] += sign * total


class Components:
    """Union-find over the edges so far. `known` numbers earlier components, and is -1 elsewhere."""

    def __init__(self, known: np.ndarray) -> None:
        self._parents = np.arange(len(known), dtype=np.int32)
        rows = np.flatnonzero(known >= 0)
        _, firsts, numbers = np.unique(known[rows], return_index=True, return_inverse=True)
        self._parents[rows] = rows[firsts[numbers]]
        self._joined = np.zeros(len(known), np.uint64)

    def add(self, edges: Edges) -> None:
        _unite(edges.places, edges.words, self._parents, self._joined)

    def labels(self, order: np.ndarray) -> np.ndarray:
        """Numbers by first row, where the edges' row r is row ``order[r]``."""
        roots = self._parents
        while not np.array_equal(above := roots[roots], roots):
            roots = above
        by_row = np.empty_like(roots)
        by_row[order] = roots
        return pd.factorize(by_row)[0]


@kernel
def _unite(places: np.ndarray, words: np.ndarray, parents: np.ndarray, joined: np.ndarray) -> None:
    """``joined[v]`` holds rows of v's panel that are known to be connected to v."""
    for entry in range(len(words)):
        word = words[entry]
        while word:
            column = places[entry, 1] * PANEL + lowest_bit(word)
            word &= (word - np.uint64(1)) & ~joined[column]
            joined[column] |= words[entry]
            a, b = np.int64(places[entry, 0]), column
            while parents[a] != parents[b]:  # Rem's method: splice the two paths while climbing.
                if parents[a] < parents[b]:
                    a, b = b, a
                above, parents[a] = parents[a], parents[b]
                a = above
