"""Each class's ε-graph: stored where that pays and fits, and otherwise only its degrees."""

from __future__ import annotations

from collections.abc import Callable
from itertools import chain
from typing import NamedTuple, TypeAlias, TypeVar

import numpy as np
import scipy.sparse as sp

from .._resources import Resources
from .._threads import serial_blas, thread_map
from ..neighbors import (
    LEAST_REMOTE_PAIRS,
    MAX_PAIRS,
    Advance,
    Components,
    Degrees,
    Distinct,
    Edges,
    Metric,
    Points,
    assemble,
    copy_groups,
    gather,
    reporting,
)
from ._components import components

Result = TypeVar("Result")
_SEARCH_BYTES, _KEPT_BYTES = 48, 16  # For each pair: while cliques are searched, and in `_Kept`.
# Past both of these a graph is streamed even where it would fit, which is faster.
_STORED_PAIRS, _STORED_PAIRS_PER_ROW = 2**23, 256
_PAIRS_PER_LENGTH = 10_000  # Screening so many pairs costs what measuring one does.
_LENGTHS_PER_PLAN = 8192  # And so many could be measured while a search is planned and encoded.
_BRIEF_ROWS = 200  # Smaller classes are mostly Python's work, so threads would only take turns.


class Dense(NamedTuple):
    """What is known of a graph that is not stored. `degrees` add up the neighbours' weights."""

    degrees: np.ndarray
    components: np.ndarray
    pairs: int


Graph: TypeAlias = sp.csr_matrix | Dense


class _Kept(NamedTuple):
    """A graph's lower triangle, which holds that of every smaller ε."""

    eps: float
    lower: sp.csr_matrix
    lengths: np.ndarray

    def at(self, eps: float) -> sp.csr_matrix:
        lower = _entries(self.lower, self.lengths < eps)
        return lower + lower.T if lower.nnz else lower


def _entries(graph: sp.csr_matrix, is_kept: np.ndarray) -> sp.csr_matrix:
    kept = np.flatnonzero(is_kept)
    indptr = np.searchsorted(kept, graph.indptr).astype(graph.indptr.dtype)
    return sp.csr_matrix((graph.data[: len(kept)], graph.indices[kept], indptr), graph.shape)


def storable_pairs(rows: int, resources: Resources) -> int:
    """The most pairs that a stored graph of so many rows may have."""
    worthwhile = max(_STORED_PAIRS, _STORED_PAIRS_PER_ROW * rows)
    return min(worthwhile, resources.memory // 2 // _SEARCH_BYTES, MAX_PAIRS)


class ClassGraphs:
    """With `keep`, one search of the rows serves its own ε and all smaller ones."""

    def __init__(
        self, metric: Metric, distinct: Distinct, resources: Resources, keep: bool = False
    ) -> None:
        self.metric, self.distinct, self.resources = metric, distinct, resources
        self._kept: dict[int, _Kept] = {}
        rows = distinct.points.size
        self._kept_per_row = resources.memory / 4 / _KEPT_BYTES / rows
        if not keep:  # A graph of all the rows may still spare `chains` a search.
            is_whole = distinct.classes[0] == distinct.classes[-1]
            lengths = rows**2 / _PAIRS_PER_LENGTH + _LENGTHS_PER_PLAN
            self._kept_per_row = min(self._kept_per_row, is_whole * lengths / rows)

    def chains(self, radius: float, verbose: bool) -> np.ndarray:
        """`copy_groups` of all the rows. The kept graphs are let go."""
        kept, self._kept = self._kept.get(0), {}
        points = self.distinct.points
        if kept is not None and kept.lower.shape[0] == points.size and radius <= kept.eps:
            return components(kept.at(radius), self.resources)
        return copy_groups(self.metric, points, radius, self.resources, verbose)

    def map(
        self,
        function: Callable[[slice, Graph, Resources], Result],
        eps: float,
        advance: Advance | None = None,
    ) -> list[Result]:
        """Call `function` on each class's span and graph. `advance` is told shares of the work.

        It meets a `Dense` graph only on the calling thread, and with all the resources.
        """
        spans, points, resources = self.distinct.spans(), self.distinct.points, self.resources
        work = {span.start: (span.stop - span.start) ** 2 for span in spans}
        total = sum(work.values())
        # A class too large to balance against the others gets all the threads, or the cluster.
        large = min(points.size / (2 * resources.threads), (2 * LEAST_REMOTE_PAIRS) ** 0.5)
        small = [span for span in spans if span.stop - span.start <= large]

        def report(span: slice) -> Advance:
            return lambda share: advance and advance(share * work[span.start] / total)

        def run_beside_others(span: slice) -> Result | Dense:
            graph = self._graph(span, eps, share := resources.for_one_thread())
            return graph if isinstance(graph, Dense) else function(span, graph, share)

        def finish(span: slice) -> Result:
            if span.start not in early:
                return function(span, self._graph(span, eps, resources, report(span)), resources)
            if not isinstance(found := early[span.start], Dense):
                return found
            # How a class is clustered must not depend on the number of threads.
            fits = found.pairs <= storable_pairs(span.stop - span.start, resources)
            return function(span, self._graph(span, eps, resources) if fits else found, resources)

        early: dict[int, Result | Dense] = {}
        with serial_blas():
            is_brief = sum(work[span.start] for span in small) < _BRIEF_ROWS**2 * len(small)
            results = thread_map(run_beside_others, small, 1 if is_brief else resources.threads)
            for span, result in zip(small, results, strict=True):
                early[span.start] = result
                report(span)(1)
            return list(map(finish, spans))

    def _graph(
        self, span: slice, eps: float, resources: Resources, advance: Advance | None = None
    ) -> Graph:
        if (kept := self._kept.get(span.start)) is not None and eps <= kept.eps:
            if advance is not None:
                advance(1)
            return kept.at(eps)
        points = self.distinct.points.take(span)
        graph = _search(self.metric, points, self.distinct.weights[span], eps, resources, advance)
        if not isinstance(graph, Dense) and graph.nnz / 2 < self._kept_per_row * points.size:
            rows = np.arange(points.size, dtype=np.int32).repeat(np.diff(graph.indptr))
            lower = _entries(graph, graph.indices < rows)
            lengths = self.metric.lengths(points, points, lower, resources.threads)
            self._kept[span.start] = _Kept(eps, lower, lengths)
        return graph


def _search(
    metric: Metric,
    points: Points,
    weights: np.ndarray,
    eps: float,
    resources: Resources,
    advance: Advance | None,
) -> Graph:
    """One pass, which keeps the edges until they are too many, and from then on only counts."""
    order = metric.arrange(points, points.size, eps, resources)
    batches = reporting(metric.edges(points.take(order), None, eps, resources), advance)
    found: list[Edges] = []
    if gather(batches, found, storable_pairs(points.size, resources)):
        return assemble(found, order, None, resources)
    degrees, linked, pairs = Degrees(weights[order]), Components(np.full(points.size, -1)), 0
    for batch in chain((found.pop() for _ in range(len(found))), batches):
        degrees.add(batch)
        linked.add(batch)
        pairs += batch.size
    return Dense(degrees.totals()[np.argsort(order)], linked.labels(order), pairs)
