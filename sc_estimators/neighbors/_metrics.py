"""What clustering needs from a metric."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import scipy.sparse as sp

from .._threads import blocks, serial_blas, thread_map
from .._validation import check_vectors
from ._csr import Edges, assemble
from ._frame import Points

BLOCK_VALUES = 2**20


class Metric(ABC):
    """A distance between the rows of `Points`."""

    zero = 0.0
    """Distances up to this are rounding error."""
    power = 1
    """Distances grow as this power of a length."""

    def check(self, X: Any, name: str = "X", **options: Any) -> np.ndarray:
        """Validate input for this metric; `options` go to `check_vectors`."""
        return check_vectors(X, name, **options)

    def keep(self, points: Points) -> Points:
        """A copy of `points` to compare later input with, free of the array that held them."""
        return Points.of(check_vectors(points.values[points.rows]))

    def graph(
        self,
        a: Points,
        b: Points | None,
        eps: float,
        threads: int,
        advance: Callable[[float], object] | None = None,
    ) -> sp.csr_matrix:
        """The ε-graph between `a` and `b`, or within `a`. `advance` is told shares of the work."""
        shape = (a.size, a.size if b is None else b.size)
        return assemble(self._edges(a, b, eps, threads), shape, b is None, advance)

    @abstractmethod
    def nearest(self, queries: Points, pool: Points, count: int, threads: int) -> np.ndarray:
        """Each query's `count` smallest distances into `pool`, rising."""

    @abstractmethod
    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        """The distance from each row of `a` to the row of `b` at the same position."""

    @abstractmethod
    def eccentricity(self, members: Points, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Scores, least at the centre, for clusters that lie between consecutive `starts`."""

    @abstractmethod
    def _edges(self, a: Points, b: Points | None, eps: float, threads: int) -> Iterator[Edges]: ...

    def _shortlist(
        self,
        score: Callable[[Points], np.ndarray],
        queries: int,
        pool: Points,
        count: int,
        threads: int,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `count` lowest scores over `pool`, and their positions, in no order."""

        def lowest(scores: np.ndarray, columns: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            best = np.argpartition(scores, min(count, scores.shape[1]) - 1, axis=1)[:, :count]
            return np.take_along_axis(scores, best, 1), np.take_along_axis(columns, best, 1)

        def search(block: slice) -> tuple[np.ndarray, np.ndarray]:
            return lowest(score(pool.take(block)), np.arange(block.start, block.stop)[None])

        size = max(2 * BLOCK_VALUES // max(queries, self._width(pool)), 1)
        with serial_blas():
            found = thread_map(search, blocks(pool.size, size), threads)
            best = next(found)
            for more in found:
                best = lowest(*map(np.hstack, zip(best, more, strict=True)))
        return best

    def _width(self, points: Points) -> int:
        return points.values.shape[1]
