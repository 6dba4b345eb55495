"""Count the clusters at many ε, from one search of the rows."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._progress import stage
from .._resources import Resources
from .._threads import serial_blas
from .._validation import check_radius
from ..neighbors import Advance
from ._graphs import ClassGraphs, Dense, Graph
from ._partitions import Search, Stream, partition_class

MAX_MEAN_DEGREE = 50
_MIN_MEAN_DEGREE = 0.05
_STEPS = 12
_MARGIN, _GAP = 1.05, 1.5
# Neighbours far outnumber the mean degree, because a few hubs hold most edges.
_QUERIES, _NEIGHBORS = 256, 1024
_FITS = 1.5
"""All the values of a sweep share the effort of so many fits."""


class Count(NamedTuple):
    """Of a class, or of all. `pairs` are of distinct rows."""

    clusters: int
    lower_bound: int
    pairs: int


def count_by_class(
    graphs: ClassGraphs,
    eps: float,
    search: Search,
    certify: bool = True,
    advance: Advance | None = None,
) -> list[Count]:
    """What a fit with this `search` would find."""

    def count(span: slice, graph: Graph, resources: Resources) -> Count:
        stream = Stream(graphs.metric, graphs.distinct.points.take(span), eps, resources)
        found = partition_class(stream, graphs.distinct.weights[span], graph, search, certify)
        pairs = graph.pairs if isinstance(graph, Dense) else graph.nnz // 2
        return Count(int(found.labels.max()) + 1, int(found.independent.sum()), pairs)

    return graphs.map(count, eps, advance)


def total(counts: list[Count]) -> Count:
    """The sums over the classes."""
    return Count(*map(sum, zip(*counts, strict=True)))


def check_radii(eps_values: Any) -> None:
    """Raise unless `eps_values` is None or a list of radii."""
    if eps_values is None:
        return
    if np.ndim(eps_values) != 1 or not len(eps_values):
        raise ValueError(f"eps_values must list one or more radii, got {eps_values!r}.")
    for eps in eps_values:
        check_radius(eps, "Each of eps_values")


def sweep(graphs: ClassGraphs, eps_values: Any, own: float, search: Search) -> pd.DataFrame:
    """The table of `EpsilonClusterer.sweep`. `graphs` should keep what it finds."""
    if eps_values is None:
        eps_values = _sparse_radii(graphs)
        if not eps_values or own <= eps_values[-1]:  # Beyond them, its graph may be dense.
            eps_values.append(own)
    radii = np.unique(np.asarray(eps_values, float)).tolist()
    search = search._replace(effort=search.effort * min(_FITS / len(radii), 1))
    with stage("Finding neighbours", 1, search.verbose) as advance:
        counts = [total(count_by_class(graphs, radii[-1], search, advance=advance))]
    with stage("Sweeping ε", len(radii) - 1, search.verbose) as advance:
        for eps in radii[-2::-1]:
            counts.append(total(count_by_class(graphs, eps, search)))
            advance(1)
    clusters, lower_bounds, pairs = np.transpose(counts)
    # A clique stays one as ε grows, and an independent set as it shrinks.
    columns = {
        "clusters": np.minimum.accumulate(clusters[::-1]),
        "lower_bound": np.maximum.accumulate(lower_bounds)[::-1],
        "mean_degree": 2 * pairs[::-1] / graphs.distinct.points.size,
    }
    table = pd.DataFrame(columns, pd.Index(radii, name="eps"))
    table.attrs["eps"] = own
    return table


@serial_blas()
def sample_distances(graphs: ClassGraphs, neighbors: int) -> tuple[np.ndarray, int]:
    """The distances from q rows to the nearest of their classes, pooled and rising, and q.

    At the (q·m)-th, the mean degree is about m. A trend from other radii would not tell that: past
    near-copies the degree stays flat, and then leaps.
    """
    metric, distinct, threads = graphs.metric, graphs.distinct, graphs.resources.threads
    is_query = distinct.hashes <= np.sort(distinct.hashes)[:_QUERIES][-1]
    found = [
        metric.nearest(rows.take(is_query[span]), rows, neighbors, threads)[:, 1:].ravel()
        for span in distinct.spans()
        if is_query[span].any() and (rows := distinct.points.take(span)).size > 1
    ]
    distances = np.sort(np.concatenate([[], *found]))
    return distances[(distances > metric.zero) & np.isfinite(distances)], int(is_query.sum())


def _sparse_radii(graphs: ClassGraphs) -> list[float]:
    """Rising radii, over which the mean degree grows by equal factors to `MAX_MEAN_DEGREE`."""
    distances, queries = sample_distances(graphs, _NEIGHBORS)
    if not len(distances):
        return []
    last = min(MAX_MEAN_DEGREE * queries, len(distances))
    ranks = np.geomspace(min(_MIN_MEAN_DEGREE * queries, last), last, _STEPS).astype(int)
    # Neighbours are strictly within ε, so joining every pair takes more than the last distance.
    distances = np.append(distances, _MARGIN * distances[-1])
    radii = distances[ranks].tolist()
    # The count is flat across a gap in the distances. Take both ends, or it is drawn as a slope.
    ratios = distances[ranks[0] + 1 : last + 1] / distances[ranks[0] : last]
    if ratios.max(initial=0) > _GAP:
        before = ranks[0] + ratios.argmax()
        radii += [_MARGIN * distances[before], distances[before + 1]]
    return sorted(radii)
