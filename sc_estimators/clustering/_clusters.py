"""Cluster every class at one ε, and pick each cluster's dominating row."""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple, TypeVar

import numpy as np
import scipy.sparse as sp

from .._progress import stage
from .._threads import serial_blas, thread_map
from ..cliques import clique_number, partition_cliques
from ..neighbors import Distinct, Metric, Points

Result = TypeVar("Result")
# Members whose scores differ by less than this share tie for the centre, as a pair's always do.
_TIE = 1e-9


class Clusters(NamedTuple):
    """Arrays over distinct rows, then over clusters, then over classes. Repeats are counted."""

    labels: np.ndarray
    independent: np.ndarray
    degrees: np.ndarray
    sizes: np.ndarray
    centres: np.ndarray
    clique_numbers: np.ndarray
    clique_numbers_exact: np.ndarray


def map_class_graphs(
    function: Callable[[slice, sp.csr_matrix], Result],
    metric: Metric,
    distinct: Distinct,
    eps: float,
    threads: int,
    advance: Callable[[float], object] | None = None,
) -> list[Result]:
    """Call `function` on each class's span and ε-graph. `advance` is told counts of rows."""
    spans = distinct.spans()
    # A class too large to balance against the others gets all the threads to itself.
    large = distinct.points.size / (2 * threads)

    def run(span: slice, threads: int = 1, report: Callable | None = None) -> Result:
        return function(span, metric.graph(distinct.points.take(span), None, eps, threads, report))

    def report(rows: float) -> None:
        if advance is not None:
            advance(rows)

    results = {}
    with serial_blas():
        for span in spans:
            if (rows := span.stop - span.start) > large:
                results[span.start] = run(span, threads, lambda share, n=rows: report(share * n))
        small = [span for span in spans if span.start not in results]
        for span, result in zip(small, thread_map(run, small, threads), strict=True):
            results[span.start] = result
            report(span.stop - span.start)
    return [results[span.start] for span in spans]


def find_clusters(
    metric: Metric, distinct: Distinct, eps: float, seed: int, threads: int, verbose: bool
) -> Clusters:
    """Clusters are numbered class by class, the largest first, and then by content."""

    def cluster(span: slice, graph: sp.csr_matrix) -> Clusters:
        weights = distinct.weights[span]
        labels, independent = partition_cliques(graph, seed)
        sizes = np.bincount(labels, weights).astype(np.intp)
        by_size = np.argsort(-sizes, kind="stable")
        labels = np.argsort(by_size)[labels]
        degrees = np.diff(graph.indptr) + weights - 1
        repeated = np.flatnonzero(weights > 1)
        if len(repeated):
            degrees += (weights[repeated] - 1) @ graph[repeated]
        centres = span.start + _centres(metric, distinct.points.take(span), weights, labels)
        largest, exact = map(np.atleast_1d, clique_number(graph, weights, int(sizes.max())))
        return Clusters(labels, independent, degrees, sizes[by_size], centres, largest, exact)

    with stage("Clustering", distinct.points.size, verbose) as advance:
        parts = map_class_graphs(cluster, metric, distinct, eps, threads, advance)
    first = 0
    for part in parts:
        part.labels[:] += first
        first += len(part.sizes)
    return Clusters(*map(np.concatenate, zip(*parts, strict=True)))


def _centres(metric: Metric, points: Points, weights: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each cluster's most central row; of several, the first in content order."""
    order = np.argsort(labels, kind="stable")
    starts = np.append(0, np.bincount(labels).cumsum())
    scores = metric.eccentricity(points.take(order), weights[order], starts)
    least = np.minimum.reduceat(scores, starts[:-1])
    central = np.flatnonzero(scores <= least[labels[order]] * (1 + _TIE))
    return order[central[np.searchsorted(central, starts[:-1])]]
