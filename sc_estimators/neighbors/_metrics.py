"""What clustering needs from a metric, for our two fast ones and for scikit-learn's."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances

from .._threads import blocks, serial_blas, thread_map
from .._validation import check_vectors, describe_rows
from ._cascade import find_edges
from ._centres import distances_to_means
from ._csr import Edges, assemble
from ._distances import pair_distances
from ._frame import Frame, Points

_BLOCK_VALUES = 2**20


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

        size = max(2 * _BLOCK_VALUES // max(queries, self._width(pool)), 1)
        with serial_blas():
            found = thread_map(search, blocks(pool.size, size), threads)
            best = next(found)
            for more in found:
                best = lowest(*map(np.hstack, zip(best, more, strict=True)))
        return best

    def _width(self, points: Points) -> int:
        return points.values.shape[1]


class VectorMetric(Metric):
    """Euclidean or cosine distance, exactly."""

    def __init__(self, cosine: bool) -> None:
        self._cosine = cosine
        if cosine:
            self.zero, self.power = 1e-13, 2

    def check(self, X: Any, name: str = "X", **options: Any) -> np.ndarray:
        X = super().check(X, name, **options)
        if not self._cosine:
            return X
        peaks = np.maximum(X.max(axis=1), -X.min(axis=1))
        if not peaks.all():
            count, first = describe_rows(peaks == 0)
            raise ValueError(
                f"{count} of {name} are all zero {first}, so they have no cosine distance. "
                "Drop them, or use metric='euclidean'."
            )
        exponents = np.frexp(peaks)[1]
        if np.abs(exponents).max() > 200:  # Powers of two keep squares finite, and angles exact.
            return check_vectors(np.ldexp(X, -exponents[:, None]))
        return X

    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        def measure(block: slice) -> np.ndarray:
            return pair_distances(*a.take(block), *b.take(block), self._cosine)

        pieces = blocks(a.size, max(4 * _BLOCK_VALUES // self._width(a), 1))
        return np.concatenate([np.empty(0), *thread_map(measure, pieces, threads)])

    def eccentricity(self, members: Points, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
        return distances_to_means(*members, weights, starts, self._cosine)

    def _edges(self, a: Points, b: Points | None, eps: float, threads: int) -> Iterator[Edges]:
        return find_edges(a, b, self._cosine, eps, threads)

    def nearest(self, queries: Points, pool: Points, count: int, threads: int) -> np.ndarray:
        frame = Frame.around(pool, self._cosine)

        def score(q: np.ndarray, rows: Points) -> np.ndarray:
            """Squared distances, less the query's squared norm."""
            w = frame.coordinates(rows, q.dtype.type)
            scores = (-2 * q) @ w.T
            scores += np.einsum("ij,ij->i", w, w)
            return scores

        # float32 picks the candidates, unless they are so near that its rounding could mislead.
        for dtype in (np.float32, np.float64):
            q = frame.coordinates(queries, dtype)
            scores, columns = self._shortlist(partial(score, q), len(q), pool, count, threads)
            squares = np.einsum("ij,ij->i", q, q)
            if (squares + scores.max(axis=1) > 1e-3 * squares).all():
                break
        repeated = queries.take(np.arange(queries.size).repeat(columns.shape[1]))
        distances = self.paired(repeated, pool.take(columns.ravel()), threads)
        return np.sort(distances.reshape(columns.shape), axis=1)


class ScikitLearnMetric(Metric):
    """Any metric of `sklearn.metrics.pairwise_distances`, a block at a time, in float64."""

    def __init__(self, metric: str | Callable[..., float]) -> None:
        self._metric = metric

    def _block(self, a: Points, b: Points) -> np.ndarray:
        left, right = (side.values[side.rows].astype(np.float64) for side in (a, b))
        distances = pairwise_distances(left, right, metric=self._metric)
        undefined = np.argwhere(np.isnan(distances))
        if len(undefined):
            i, j = undefined[0]
            raise ValueError(
                f"The metric {self._metric!r} gives NaN between rows {a.rows[i]} and {b.rows[j]}."
            )
        return distances

    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        def measure(block: slice) -> np.ndarray:
            return self._block(a.take(block), b.take(block)).diagonal().copy()

        return np.concatenate([np.empty(0), *thread_map(measure, blocks(a.size, 32), threads)])

    def eccentricity(self, members: Points, weights: np.ndarray, starts: np.ndarray) -> np.ndarray:
        """Each member's summed distance to its cluster, which the medoid minimises."""
        scores = np.zeros(members.size)
        for cluster in np.flatnonzero(np.diff(starts) > 1):
            span = slice(starts[cluster], starts[cluster + 1])
            rows = members.take(span)
            for block in blocks(rows.size, max(_BLOCK_VALUES // rows.size, 1)):
                scores[span][block] = self._block(rows.take(block), rows) @ weights[span]
        return scores

    def _edges(self, a: Points, b: Points | None, eps: float, threads: int) -> Iterator[Edges]:
        side = min(max(8 * _BLOCK_VALUES // self._width(a), 1), 1024)
        other = a if b is None else b
        tiles = [
            (rows, columns)
            for rows in blocks(a.size, side)
            for columns in blocks(other.size, side)
            if b is not None or columns.start >= rows.start
        ]

        def search(tile: tuple[slice, slice]) -> Edges:
            rows, columns = tile
            close = self._block(a.take(rows), other.take(columns)) < eps
            if b is None and rows == columns:
                close = np.triu(close, 1)
            pairs = np.argwhere(close) + np.array([rows.start, columns.start])
            return Edges(np.ascontiguousarray(pairs, np.int32), 1 / len(tiles))

        return thread_map(search, tiles, threads)

    def nearest(self, queries: Points, pool: Points, count: int, threads: int) -> np.ndarray:
        found = self._shortlist(partial(self._block, queries), queries.size, pool, count, threads)
        return np.sort(found[0], axis=1)


class PrecomputedMetric(ScikitLearnMetric):
    """The first `Points` holds the distances; the second only names columns."""

    def __init__(self) -> None:
        super().__init__("precomputed")

    def check(self, X: Any, name: str = "X", **options: Any) -> np.ndarray:
        if sp.issparse(X):
            raise ValueError(
                "metric='precomputed' needs a dense matrix: in a sparse one, a missing distance "
                "could mean zero or far. Fill far pairs with a large number."
            )
        X = super().check(X, name, **options)
        negative = X.min(axis=1) < 0
        if negative.any():
            count, first = describe_rows(negative)
            raise ValueError(f"Negative values in data: {count} hold a negative distance {first}.")
        if options.get("reset", True):
            self._check_square(X)
        return X

    @staticmethod
    def _check_square(X: np.ndarray) -> None:
        if X.shape[0] != X.shape[1]:
            raise ValueError(f"metric='precomputed' needs a square matrix, got shape {X.shape}.")
        tolerance = 1e-3 * X.max()  # Distances from a float32 product are this rough near zero.
        if X.diagonal().max() > 10 * tolerance:
            raise ValueError(
                "metric='precomputed' needs distances, but the diagonal is not zero. "
                "Are these similarities?"
            )
        for rows in blocks(len(X), max(_BLOCK_VALUES // len(X), 1)):
            uneven = np.argwhere(np.abs(X[rows] - X[:, rows].T) > tolerance)
            if len(uneven):
                i, j = uneven[0][0] + rows.start, uneven[0][1]
                raise ValueError(
                    f"metric='precomputed' needs a symmetric matrix, but X[{i}, {j}] is "
                    f"{X[i, j]:g} and X[{j}, {i}] is {X[j, i]:g}."
                )

    def keep(self, points: Points) -> Points:
        return Points(np.empty((0, 0)), points.rows)

    def _block(self, a: Points, b: Points) -> np.ndarray:
        return a.values[np.ix_(a.rows, b.rows)].astype(np.float64)

    def _width(self, points: Points) -> int:
        return 1


def get_metric(metric: str | Callable[..., float]) -> Metric:
    """The `Metric` for a name or a callable."""
    if metric in ("euclidean", "l2", "minkowski", "cosine"):
        return VectorMetric(cosine=metric == "cosine")
    if metric == "precomputed":
        return PrecomputedMetric()
    if metric in ("seuclidean", "mahalanobis"):
        raise ValueError(
            f"The metric {metric!r} depends on the whole data set. Standardise or whiten X, "
            "and use metric='euclidean'."
        )
    if not callable(metric):
        pairwise_distances(np.eye(2, dtype=bool), metric=metric)  # Raises for an unknown name.
    return ScikitLearnMetric(metric)
