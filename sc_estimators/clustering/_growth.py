"""Add rows to clusters that exist: the same first fit, over the new rows' edges alone."""

from __future__ import annotations

import numpy as np
import pandas as pd

from .._progress import stage
from .._resources import Resources
from .._threads import serial_blas
from ..cliques import Partition
from ..neighbors import Advance, Components, Degrees, Distinct, Metric, old_then_new, reporting
from ._clusters import Clusters
from ._graphs import ClassGraphs
from ._partitions import Stream, fitting_order


@serial_blas()
def grow_clusters(
    metric: Metric,
    distinct: Distinct,
    before: Clusters,
    added: np.ndarray,
    eps: float,
    resources: Resources,
    verbose: bool,
) -> Clusters:
    """`before` gives new distinct rows the label and component -1.

    Each row occurs `added` more times than it did. Old clusters keep their numbers, and new ones
    follow.
    """
    after = Clusters(*(array.copy() for array in before))
    n_clusters, spans = before.labels.max() + 1, distinct.spans()
    work = [np.count_nonzero(added[span]) * (span.stop - span.start) for span in spans]
    with stage("Adding rows", sum(work), verbose) as advance:
        for number, (span, pairs) in enumerate(zip(spans, work, strict=True)):
            if not pairs:
                continue
            stream = Stream(metric, distinct.points.take(span), eps, resources)
            weights, is_old = distinct.weights[span], before.labels[span] >= 0

            def report(share: float, pairs: int = pairs) -> None:
                advance(share * pairs / 2)

            gained, linked = _new_neighbors(
                stream, weights, added[span], before.components[span], report
            )
            after.components[span] = len(added) + span.start + linked
            degrees = after.degrees[span]
            degrees += gained + added[span] - ~is_old
            n_clusters += _place(stream, after, number, span, weights, gained, n_clusters, report)
            largest = after.clique_numbers[number]
            # A larger clique would hold an added row, with as many neighbours as this one has rows.
            after.clique_numbers_exact[number] &= degrees[added[span] > 0].max() < largest
    return after._replace(components=pd.factorize(after.components)[0])


@serial_blas()
def keep_clusters(
    graphs: ClassGraphs, fresh: Clusters, kept: np.ndarray, eps: float, verbose: bool
) -> Clusters:
    """`fresh`, but with the cliques that `kept` numbers from 0, and new ones after them.

    Rows whose number is -1 are placed by first fit. Where no chain of neighbours leads from them
    to a kept row, the fresh cliques serve, which are fewer.
    """
    distinct, labels = graphs.distinct, kept.copy()
    is_apart = ~np.isin(fresh.components, fresh.components[kept >= 0])
    labels[is_apart] = kept.max() + 1 + np.unique(fresh.labels[is_apart], return_inverse=True)[1]
    after = fresh._replace(labels=labels, independent=fresh.independent.copy())
    n_clusters = labels.max() + 1
    with stage("Adding rows", len(labels), verbose) as advance:
        for number, span in enumerate(distinct.spans()):
            stream = Stream(graphs.metric, distinct.points.take(span), eps, graphs.resources)
            weights, degrees = distinct.weights[span], fresh.degrees[span]

            def report(share: float, rows: int = len(weights)) -> None:
                advance(share * rows)

            n_clusters += _place(stream, after, number, span, weights, degrees, n_clusters, report)
    return after._replace(independent=fresh.independent)


def _new_neighbors(
    stream: Stream, weights: np.ndarray, added: np.ndarray, known: np.ndarray, advance: Advance
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's new neighbours, besides its own repeats; and its component, once `known`."""
    metric, points, eps, resources = stream
    order, start = old_then_new(metric, points, added == 0, eps, resources)
    of_old, of_new = Degrees(added[order]), Degrees(weights[order])
    linked = Components(known[order])
    for batch in reporting(metric.edges(points.take(order), None, eps, resources, start), advance):
        for reader in (of_old, of_new, linked):
            reader.add(batch)
    gained = np.empty(len(order), np.intp)
    gained[order] = np.where(known[order] >= 0, of_old.totals(), of_new.totals())
    return gained, linked.labels(order)


def _place(
    stream: Stream,
    clusters: Clusters,
    number: int,
    span: slice,
    weights: np.ndarray,
    gained: np.ndarray,
    first: int,
    advance: Advance,
) -> int:
    """Fill in the labels of a class. Count its new clusters, which are numbered from `first`.

    Only rows that gained a neighbour take part, and they are often few.
    """
    names, labels = np.unique(np.append(-1, clusters.labels[span]), return_inverse=True)
    found = Partition(labels[1:] - 1, clusters.independent[span])
    is_new = found.labels < 0
    if (is_new & (gained > 0)).any():
        positions = stream.positions(int(is_new.sum()))
        order = fitting_order(
            found.labels, clusters.degrees[span], positions, np.flatnonzero(gained)
        )
        stream.fit(found, order, advance)
    alone = np.flatnonzero(found.labels < 0)
    found.labels[alone] = found.labels.max() + 1 + np.arange(len(alone))
    found.independent[alone] = True

    n_new = found.labels.max() + 2 - len(names)
    clusters.labels[span] = np.append(names[1:], first + np.arange(n_new))[found.labels]
    largest = np.bincount(found.labels, weights).max()
    clusters.clique_numbers[number] = max(clusters.clique_numbers[number], largest)
    return n_new
