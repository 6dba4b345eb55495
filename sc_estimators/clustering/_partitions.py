"""Partition one class into cliques, whether its graph is stored or not."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from .._progress import stage
from .._resources import Resources
from ..cliques import Partition, fit_stream, partition_cliques
from ..neighbors import Advance, Metric, Points, bands, graph_within, reporting
from ._graphs import Dense, Graph, storable_pairs

_SAMPLE_DEGREE, _LEAST_SAMPLE_DEGREE = 512, 32
_ROUNDS, _LEAST_GAIN = 8, 0.01
_ROUND_WORK = 5e11  # Edges times columns, over all rounds.
_LEVELS = 4  # For each doubling of a row's odds of being another's neighbour.


class Search(NamedTuple):
    """How cliques are searched for."""

    seed: int
    effort: float
    verbose: bool


class Stream(NamedTuple):
    """The graph of some rows, as passes over its tiles."""

    metric: Metric
    points: Points
    eps: float
    resources: Resources

    def positions(self, others: int) -> np.ndarray:
        """Each row's position in an order that keeps near rows together."""
        resources = self.resources._replace(device="cpu")  # Clusters depend on this order.
        return np.argsort(self.metric.arrange(self.points, others, self.eps, resources))

    def fit(self, found: Partition, order: np.ndarray, advance: Advance | None = None) -> None:
        """Place, in place and by first fit, those rows of `order` whose label is -1.

        They come last in it. Rows that it leaves out must have no neighbour among them.
        """
        labels, independent = found.labels[order], found.independent[order]
        start, sizes = int((labels >= 0).sum()), np.bincount(found.labels[found.labels >= 0])
        rows = self.points.take(order)
        edges = self.metric.edges(rows, None, self.eps, self.resources, start, in_bands=True)
        fit_stream(bands(reporting(edges, advance), start), labels, independent, start, sizes)
        found.labels[order], found.independent[order] = labels, independent


def fitting_order(
    labels: np.ndarray, degrees: np.ndarray, positions: np.ndarray, rows: np.ndarray
) -> np.ndarray:
    """`rows`: first the placed ones, clique by clique, and then the rest by rising degree.

    Degrees count only roughly, so that near rows stay together and tiles can be skipped.
    """
    placed, rest = rows[labels[rows] >= 0], rows[labels[rows] < 0]
    firsts = np.full(labels.max() + 1, len(labels))
    np.minimum.at(firsts, labels[placed], positions[placed])
    odds = (degrees[rest] + 1.0) / (degrees.max() * 1.05 + 1 - degrees[rest])
    levels = np.frexp(odds**_LEVELS)[1]
    return np.append(
        placed[np.lexsort((positions[placed], firsts[labels[placed]]))],
        rest[np.lexsort((positions[rest], levels))],
    )


def partition_class(
    stream: Stream, weights: np.ndarray, graph: Graph, search: Search, certify: bool = True
) -> Partition:
    """Few cliques, and an independent set that is large if `certify`."""
    threads = stream.resources.threads
    if not isinstance(graph, Dense):
        return partition_cliques(graph, search.seed, search.effort, threads, certify)
    # A row that neighbours all the others can join any clique.
    is_hub = graph.degrees + weights == weights.sum()
    found = Partition(np.zeros(len(weights), np.intp), np.zeros(len(weights), bool))
    if is_hub.all():
        found.independent[0] = True
        return found
    rest = np.flatnonzero(~is_hub)
    degrees = graph.degrees[rest] - weights[is_hub].sum()
    stream = stream._replace(points=stream.points.take(rest))
    with stage("Clustering a dense graph", 1, search.verbose) as advance:
        part = _partition_dense(stream, degrees, search, certify, advance)
    found.labels[:] = np.bincount(part.labels, weights[rest]).argmax()
    found.labels[rest], found.independent[rest] = part
    return found


def _partition_dense(
    stream: Stream, degrees: np.ndarray, search: Search, certify: bool, advance: Advance
) -> Partition:
    """Search a stored sample, stream the other rows through first fit, then iterate that."""
    found = _partition_sample(stream, degrees, search, certify)
    count, positions = found.labels.max() + 1, stream.positions(len(degrees))
    order = fitting_order(found.labels, degrees, positions, np.arange(len(degrees)))
    stream.fit(found, order, lambda share: advance(share / 2))

    # Placing whole cliques again in another order never adds one. That gains much in few
    # dimensions, and next to nothing in many.
    work = degrees.sum(dtype=float) * (stream.metric.width(stream.points) + 16)
    rounds = int(search.effort * min(_ROUNDS, _ROUND_WORK / (work + 1)))
    rng = np.random.default_rng(search.seed)
    for round_ in range(rounds):
        before, count = count, found.labels.max() + 1
        if abs(before - count) * search.effort < _LEAST_GAIN * count:  # The last pass did little.
            break
        turns = rng.permutation(count) if round_ % 2 else -np.arange(count)
        order = np.lexsort((positions, turns[found.labels]))
        found.labels[:] = -1
        again = found._replace(independent=found.independent.copy())
        stream.fit(again, order, lambda share: advance(share / 2 / rounds))
    return found


def _partition_sample(
    stream: Stream, degrees: np.ndarray, search: Search, certify: bool
) -> Partition:
    """A row is drawn with a chance inverse to its degree, so sparse regions are searched whole."""
    metric, points, eps, resources = stream
    draws = np.random.default_rng(search.seed).random(points.size) * (degrees + 1)
    graph, level = None, max(_SAMPLE_DEGREE * search.effort, _LEAST_SAMPLE_DEGREE)
    while graph is None:
        sample, level = np.flatnonzero(draws <= max(level, draws.min())), level / 2
        limit = storable_pairs(len(sample), resources)
        graph = graph_within(metric, points.take(sample), None, eps, resources, limit)
    found = Partition(np.full(points.size, -1), np.zeros(points.size, bool))
    found.labels[sample], found.independent[sample] = partition_cliques(
        graph, search.seed, search.effort, resources.threads, certify
    )
    return found
