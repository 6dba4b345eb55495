"""First fit, and a greedy independent set, on a graph that is seen once and never stored."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from .._jit import count_bits, kernel, lean_kernel, lowest_bit
from ._greedy import first_open

_WORD = 64


class _State(NamedTuple):
    labels: np.ndarray
    independent: np.ndarray
    sizes: np.ndarray
    tallies: np.ndarray
    mates: np.ndarray
    """For each vertex, the bits of its word that are in its clique, which are counted at once."""
    chosen: np.ndarray
    """`independent`, as words."""


def fit_stream(
    bands: Iterable[tuple[np.ndarray, ...]],
    labels: np.ndarray,
    independent: np.ndarray,
    start: int,
    sizes: np.ndarray,
) -> None:
    """Fill in `labels` and `independent` from the vertex `start` on, in order.

    A band is a CSR of the next vertices' earlier neighbours, as (indptr, panels, words): bit b of
    a word stands for vertex ``64 * panel + b``. `sizes` counts the members of the cliques so far.
    One that has a member outside this graph takes no more.
    """
    n_cliques, count = len(sizes), len(labels)
    sizes = np.append(sizes, np.zeros(count - start, int)).astype(np.int32)
    words = np.zeros(count, np.uint64), np.zeros(-(-count // _WORD), np.uint64)
    state = _State(labels, independent, sizes, np.zeros_like(sizes), *words)
    _enter(state, 0, start)
    for indptr, panels, bits in bands:
        n_cliques = _place(state, start, indptr, panels, bits, n_cliques)
        start += len(indptr) - 1


@lean_kernel
def _enter(state: _State, first: int, stop: int) -> None:
    labels, mates = state.labels, state.mates
    for vertex in range(first, stop):
        bit = np.uint64(1) << np.uint64(vertex % _WORD)
        for other in range(vertex - vertex % _WORD, vertex + 1):
            if labels[other] == labels[vertex]:
                mates[other] |= bit
                mates[vertex] |= np.uint64(1) << np.uint64(other % _WORD)
        if state.independent[vertex]:
            state.chosen[vertex // _WORD] |= bit


@kernel
def _place(
    state: _State,
    first: int,
    indptr: np.ndarray,
    panels: np.ndarray,
    words: np.ndarray,
    n_cliques: int,
) -> int:
    labels, independent, sizes, tallies, mates, chosen = state
    seen = np.empty(len(sizes) + 1, np.uint32)
    for row in range(len(indptr) - 1):
        n_seen, blockers = 0, np.uint64(0)
        for entry in range(np.uint64(indptr[row]), np.uint64(indptr[row + 1])):
            panel, word = np.uint64(panels[entry]), words[entry]
            blockers |= word & chosen[panel]
            while word:
                neighbor = panel * np.uint64(_WORD) + np.uint64(lowest_bit(word))
                clique, same = np.uint32(labels[neighbor]), word & mates[neighbor]
                seen[n_seen] = clique
                n_seen += tallies[clique] == 0
                tallies[clique] += count_bits(same)
                word ^= same
        vertex, clique = first + row, first_open(seen, n_seen, tallies, sizes, n_cliques)
        labels[vertex], independent[vertex] = clique, blockers == 0
        n_cliques += clique == n_cliques
        _enter(state, vertex, vertex + 1)
    return n_cliques
