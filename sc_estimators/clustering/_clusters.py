"""Cluster every class at one ε, and pick each cluster's dominating row."""

from __future__ import annotations

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from .._progress import stage
from .._resources import Resources
from ..neighbors import Distinct, Metric
from ._components import components, heaviest_clique
from ._graphs import ClassGraphs, Dense, Graph
from ._partitions import Search, Stream, partition_class

# Members whose scores differ by less than this share tie for the centre, as a pair's always do.
_TIE = 1e-9


class Clusters(NamedTuple):
    """Four arrays over distinct rows, and two over classes. Repeats are counted."""

    labels: np.ndarray
    independent: np.ndarray
    degrees: np.ndarray
    components: np.ndarray
    clique_numbers: np.ndarray
    clique_numbers_exact: np.ndarray


def find_clusters(graphs: ClassGraphs, eps: float, search: Search) -> Clusters:
    """Clusters are numbered class by class, the largest first, and then by content."""

    def cluster(span: slice, graph: Graph, resources: Resources) -> Clusters:
        weights = graphs.distinct.weights[span]
        stream = Stream(graphs.metric, graphs.distinct.points.take(span), eps, resources)
        labels, independent = partition_class(stream, weights, graph, search)
        sizes = np.bincount(labels, weights).astype(np.intp)
        labels = np.argsort(np.argsort(-sizes, kind="stable"))[labels]
        if isinstance(graph, Dense):
            degrees, linked = graph.degrees, graph.components
            largest, exact = int(sizes.max()), len(sizes) == 1
        else:
            degrees, linked = np.diff(graph.indptr).astype(np.intp), components(graph, resources)
            if len(repeated := np.flatnonzero(weights > 1)):
                degrees += (weights[repeated] - 1) @ graph[repeated]
            largest, exact = heaviest_clique(graph, weights, int(sizes.max()), resources)
        degrees = degrees + weights - 1
        return Clusters(
            labels, independent, degrees, linked, np.array([largest]), np.array([exact])
        )

    with stage("Clustering", 1, search.verbose) as advance:
        parts = graphs.map(cluster, eps, advance)
    for before, part in pairwise(parts):
        part.labels[:] += before.labels.max() + 1
        part.components[:] += before.components.max() + 1
    return Clusters(*map(np.concatenate, zip(*parts, strict=True)))


def find_centres(
    metric: Metric, distinct: Distinct, labels: np.ndarray, threads: int
) -> np.ndarray:
    """Each cluster's most central distinct row; of several, the first in content order."""
    order = np.argsort(labels, kind="stable")
    starts = np.append(0, np.bincount(labels).cumsum())
    members, weights = distinct.points.take(order), distinct.weights[order]
    scores = metric.eccentricity(members, weights, starts, threads)
    least = np.minimum.reduceat(scores, starts[:-1])
    central = np.flatnonzero(scores <= least[labels[order]] * (1 + _TIE) + metric.zero)
    return order[central[np.searchsorted(central, starts[:-1])]]
