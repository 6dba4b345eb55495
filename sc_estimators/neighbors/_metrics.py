"""What clustering needs from a metric."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._device import to_host
from .._resources import Resources
from .._threads import blocks, serial_blas, thread_map
from .._validation import check_vectors, float_type
from ._edges import Edges
from ._frame import Points
from ._gpu_rows import is_resident, pieces

BLOCK_VALUES = 2**20
FEW_BLOCKS = 4
"""Of distances, so many take no longer than starting threads would."""


class Metric(ABC):
    """A distance between the rows of `Points`."""

    zero = 0.0
    """Distances up to this are rounding error."""
    power = 1
    """Distances grow as this power of a length."""

    def check(self, X: Any, resources: Resources, name: str = "X", **options: Any) -> Any:
        """Validate input for this metric; `options` go to `check_vectors`."""
        return check_vectors(X, name, memory=resources.memory, **options)

    def keep(self, points: Points, memory: int) -> Points | None:
        """A copy of `points` to compare later input with, or None if it would pass `memory`."""
        itemsize = np.dtype(float_type(points.values.dtype)).itemsize
        return points.copy() if points.size * self.width(points) * itemsize <= memory else None

    def arrange(self, points: Points, others: int, eps: float, resources: Resources) -> np.ndarray:
        """The order in which `edges` best compares `points` with so many other rows."""
        return np.arange(points.size)

    @abstractmethod
    def edges(
        self,
        a: Points,
        b: Points | None,
        eps: float,
        resources: Resources,
        start: int = 0,
        in_bands: bool = False,
    ) -> Iterator[Edges]:
        """The edges from `a` to `b`, or else from each row of `a` to earlier ones, by position.

        Rows before `start` are left out. With `in_bands`, so few rows are open at a time that
        all their edges fit in memory, however dense the graph is. Read it under `serial_blas`,
        which a generator cannot hold itself: after Ctrl-C it would not let go.
        """

    def lengths(self, a: Points, b: Points, graph: sp.csr_matrix, threads: int) -> np.ndarray:
        """For each entry of a graph from `a` to `b`, the distance that `edges` compares with ε."""
        lengths = np.empty(graph.nnz)

        def measure(rows: slice) -> None:
            indptr = graph.indptr[rows.start : rows.stop + 1]
            own = np.arange(rows.start, rows.stop).repeat(np.diff(indptr))
            span = slice(indptr[0], indptr[-1])
            lengths[span] = self._lengths(a, own, b, graph.indices[span])

        entries = graph.nnz + 1 if is_resident(a, b) else max(BLOCK_VALUES // self.width(a), 64)
        cuts = np.searchsorted(graph.indptr, np.arange(0, graph.nnz, entries), "right") - 1
        starts = np.unique(cuts).tolist()
        threads = threads if len(starts) > FEW_BLOCKS else 1
        list(thread_map(measure, map(slice, starts, [*starts[1:], a.size]), threads))
        return lengths

    def nearest(self, queries: Points, pool: Points, count: int, threads: int) -> np.ndarray:
        """Each query's `count` smallest distances into `pool`, rising."""
        return np.sort(self.candidates(queries, pool, count, threads)[0], axis=1)

    @abstractmethod
    def candidates(
        self, queries: Points, pool: Points, count: int, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Those distances, and their positions in `pool`, in no order."""

    @abstractmethod
    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        """The distance from each row of `a` to the row of `b` at the same position."""

    @abstractmethod
    def eccentricity(
        self, members: Points, weights: np.ndarray, starts: np.ndarray, threads: int
    ) -> np.ndarray:
        """Scores, least at the centre, for clusters that lie between consecutive `starts`."""

    def _lengths(self, a: Points, rows: np.ndarray, b: Points, columns: np.ndarray) -> np.ndarray:
        """`lengths` of some entries, whose `rows` rise."""
        return self.paired(a.take(rows), b.take(columns), 1)

    def _shortlist(
        self,
        score: Callable[[Points], np.ndarray],
        queries: int,
        pool: Points,
        count: int,
        threads: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `count` lowest scores over `pool`, and their positions, in no order."""

        def lowest(scores: Any) -> tuple[np.ndarray, np.ndarray]:
            best = np.argpartition(scores, min(count, scores.shape[1]) - 1, axis=1)[:, :count]
            return to_host(np.take_along_axis(scores, best, 1)), to_host(best)

        def search(block: slice) -> tuple[np.ndarray, np.ndarray]:
            scores, columns = lowest(score(pool.take(block)))
            return scores, columns + block.start

        width = max(queries, self.width(pool))
        size = max(2 * BLOCK_VALUES // width, 1)
        if queries * pool.size > BLOCK_VALUES // 4:  # Worth two threads, even in one block.
            size = min(size, -(-pool.size // 2))
        parts = pieces(pool.size, width) if is_resident(pool) else blocks(pool.size, size)
        with serial_blas():
            found = thread_map(search, parts, threads)
            best = next(found)
            for more in found:
                scores, columns = map(np.hstack, zip(best, more, strict=True))
                scores, kept = lowest(scores)
                best = scores, np.take_along_axis(columns, kept, 1)
        return best

    def width(self, points: Points) -> int:
        """The values that one distance reads from a row."""
        return points.values.shape[1]


def old_then_new(
    metric: Metric, points: Points, is_old: np.ndarray, eps: float, resources: Resources
) -> tuple[np.ndarray, int]:
    """The `order` and `start` with which `Metric.edges` finds just the new rows' edges."""
    old, new = np.flatnonzero(is_old), np.flatnonzero(~is_old)
    parts = (
        part[metric.arrange(points.take(part), len(new), eps, resources)] for part in (old, new)
    )
    return np.concatenate(list(parts)), len(old)
