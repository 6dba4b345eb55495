"""Euclidean and cosine distance, on the fast path."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from .._device import is_on_gpu, to_host
from .._resources import Resources
from .._threads import blocks, thread_map
from .._validation import check_vectors, describe_rows
from . import gpu
from ._arrange import arrange
from ._blocks import find_edges, suits_a_gpu
from ._bounds import is_worth_bounding
from ._centres import distances_to_means
from ._distances import pair_distances
from ._edges import Edges
from ._frame import Frame, Points
from ._gpu_rows import GpuRows, is_resident
from ._metrics import BLOCK_VALUES, FEW_BLOCKS, Metric


class VectorMetric(Metric):
    """Euclidean or cosine distance, exactly."""

    def __init__(self, cosine: bool) -> None:
        self._cosine = cosine
        if cosine:
            self.zero, self.power = 1e-13, 2

    def check(self, X: Any, resources: Resources, name: str = "X", **options: Any) -> Any:
        if is_on_gpu(X) and gpu.is_ready(resources):
            X = GpuRows.checked(X, name, **options)
        else:
            X = super().check(X, resources, name, **options)
        if not self._cosine:
            return X
        peaks = np.maximum(X.max(axis=1), -X.min(axis=1).astype(float))
        if not peaks.all():
            count, first = describe_rows(peaks == 0)
            raise ValueError(
                f"{count} of {name} are all zero {first}, so they have no cosine distance. "
                "Drop them, or use metric='euclidean'."
            )
        exponents = np.frexp(peaks)[1]
        if np.abs(exponents).max() > 200:  # Powers of two keep squares finite, and angles exact.
            return check_vectors(np.ldexp(Points.of(X).read(), -exponents[:, None]))
        return X

    def paired(self, a: Points, b: Points, threads: int) -> np.ndarray:
        if is_resident(a, b):
            return gpu.pair_distances(a, b, self._cosine)

        def measure(block: slice) -> np.ndarray:
            return pair_distances(*a.take(block).load(), *b.take(block).load(), self._cosine)

        pieces = blocks(a.size, max(BLOCK_VALUES // self.width(a), 1))
        threads = threads if len(pieces) > FEW_BLOCKS else 1
        return np.concatenate([np.empty(0), *thread_map(measure, pieces, threads)])

    def eccentricity(
        self, members: Points, weights: np.ndarray, starts: np.ndarray, threads: int
    ) -> np.ndarray:
        return distances_to_means(members, weights, starts, self._cosine, threads)

    def arrange(self, points: Points, others: int, eps: float, resources: Resources) -> np.ndarray:
        pairs = points.size * others // 2
        is_large = is_worth_bounding(min(points.size, others), self.width(points))
        if is_large and not suits_a_gpu(points, pairs, self._cosine, eps, resources):
            return arrange(points, self._cosine, resources.threads)
        return super().arrange(points, others, eps, resources)

    def edges(
        self,
        a: Points,
        b: Points | None,
        eps: float,
        resources: Resources,
        start: int = 0,
        in_bands: bool = False,
    ) -> Iterator[Edges]:
        return find_edges(a, b, self._cosine, eps, resources, start, in_bands)

    def candidates(
        self, queries: Points, pool: Points, count: int, threads: int
    ) -> tuple[np.ndarray, np.ndarray]:
        frame = Frame.around(pool, self._cosine)
        coordinates: Callable[[Points, type], Any] = frame.coordinates
        if is_resident(queries, pool):
            coordinates, threads = partial(gpu.coordinates, frame), 1
        elif pool.size <= queries.size * count:  # They would be converted many times over.
            queries, pool = queries.load(), pool.load()

        def score(q: np.ndarray, rows: Points) -> np.ndarray:
            """Squared distances, less the query's squared norm."""
            w = coordinates(rows, q.dtype.type)
            scores = (-2 * q) @ w.T
            scores += np.einsum("ij,ij->i", w, w)
            return scores

        # float32 picks the candidates, unless they are so near that its rounding could mislead.
        for dtype in (np.float32, np.float64):
            q = coordinates(queries, dtype)
            scores, columns = self._shortlist(partial(score, q), len(q), pool, count, threads)
            squares = to_host(np.einsum("ij,ij->i", q, q))
            if (squares + scores.max(axis=1) > 1e-3 * squares).all():
                break
        repeated = queries.take(np.arange(queries.size).repeat(columns.shape[1]))
        distances = self.paired(repeated, pool.take(columns.ravel()), threads)
        return distances.reshape(columns.shape), columns
