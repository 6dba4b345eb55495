"""scikit-learn's other metrics, and precomputed distances."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
import scipy.sparse as sp
from sklearn.metrics import pairwise_distances

from .._resources import Resources
from .._threads import blocks, check_interrupt, runs, thread_map
from .._validation import describe_rows
from ._edges import Edges
from ._frame import Points
from ._metrics import BLOCK_VALUES, Metric
from ._products import PANEL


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

    def _compared(self, a: Points, b: Points, within: bool) -> np.ndarray:
        """The distances that are compared with ε."""
        return self._block(a, b)

    def _lengths(self, a: Points, rows: np.ndarray, b: Points, columns: np.ndarray) -> np.ndarray:
        lengths = np.empty(len(rows))
        for span in runs(rows // 16):  # A call to scikit-learn costs more than many distances.
            (left, i), (right, j) = (
                np.unique(s[span], return_inverse=True) for s in (rows, columns)
            )
            lengths[span] = self._compared(a.take(left), b.take(right), a is b)[i, j]
        return lengths

    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        def measure(block: slice) -> np.ndarray:
            return self._block(a.take(block), b.take(block)).diagonal().copy()

        return np.concatenate([np.empty(0), *thread_map(measure, blocks(a.size, 32), threads)])

    def eccentricity(
        self, members: Points, weights: np.ndarray, starts: np.ndarray, threads: int
    ) -> np.ndarray:
        """Each member's summed distance to its cluster, which the medoid minimises."""
        scores = np.zeros(members.size)
        for cluster in np.flatnonzero(np.diff(starts) > 1):
            span = slice(starts[cluster], starts[cluster + 1])
            rows = members.take(span)
            for block in blocks(rows.size, max(BLOCK_VALUES // rows.size, 1)):
                check_interrupt()
                scores[span][block] = self._block(rows.take(block), rows) @ weights[span]
        return scores

    def edges(
        self,
        a: Points,
        b: Points | None,
        eps: float,
        resources: Resources,
        start: int = 0,
        in_bands: bool = False,
    ) -> Iterator[Edges]:
        side = min(max(8 * BLOCK_VALUES // self.width(a) // PANEL, 1) * PANEL, 1024)
        other = a if b is None else b
        strips = [slice(top, min(top + side, a.size)) for top in range(start, a.size, side)]
        widths = [rows.stop if b is None else other.size for rows in strips]
        share = 1 / max(sum(-(-width // side) for width in widths), 1)

        def search(tile: tuple[slice, slice, bool]) -> Edges:
            rows, columns, is_last = tile
            close = self._compared(a.take(rows), other.take(columns), b is None) < eps
            if b is None and columns.stop > rows.start:
                close = np.tril(close, rows.start - columns.start - 1)
            found = Edges.of_matrix(close, rows.start, columns.start)
            return found._replace(share=share, done=rows.stop if is_last else rows.start)

        tiles = (
            (rows, columns, columns.stop == width)
            for rows, width in zip(strips, widths, strict=True)
            for columns in blocks(width, side)
        )
        return thread_map(search, tiles, resources.threads)

    def candidates(
        self, queries: Points, pool: Points, count: int, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        return self._shortlist(partial(self._block, queries), queries.size, pool, count, threads)


class PrecomputedMetric(ScikitLearnMetric):
    """The first `Points` holds the distances; the second only names columns."""

    def __init__(self) -> None:
        super().__init__("precomputed")

    def check(self, X: Any, resources: Resources, name: str = "X", **options: Any) -> np.ndarray:
        if sp.issparse(X):
            raise ValueError(
                "metric='precomputed' needs a dense matrix: in a sparse one, a missing distance "
                "could mean zero or far. Fill far pairs with a large number."
            )
        X = super().check(X, resources, name, **options)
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
        tolerance = 1e-3 * float(
            X.max()
        )  # Distances from a float32 product are this rough near zero.
        if X.diagonal().max() > 10 * tolerance:
            raise ValueError(
                "metric='precomputed' needs distances, but the diagonal is not zero. "
                "Are these similarities?"
            )
        for rows in blocks(len(X), max(BLOCK_VALUES // len(X), 1)):
            uneven = np.argwhere(np.abs(X[rows].astype(float) - X[:, rows].T) > tolerance)
            if len(uneven):
                i, j = uneven[0][0] + rows.start, uneven[0][1]
                raise ValueError(
                    f"metric='precomputed' needs a symmetric matrix, but X[{i}, {j}] is "
                    f"{X[i, j]:g} and X[{j}, {i}] is {X[j, i]:g}."
                )

    def keep(self, points: Points, memory: int) -> Points:
        return Points(np.empty((0, 0)), points.rows)

    def _block(self, a: Points, b: Points) -> np.ndarray:
        return a.values[np.ix_(a.rows, b.rows)].astype(np.float64)

    def _compared(self, a: Points, b: Points, within: bool) -> np.ndarray:
        """Both entries must agree, in case the matrix is symmetric only roughly."""
        block = self._block(a, b)
        return np.maximum(block, self._block(b, a).T) if within else block

    def width(self, points: Points) -> int:
        return 1
