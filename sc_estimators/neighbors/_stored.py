"""A graph that is held in memory, or refused at once if it cannot be."""

from __future__ import annotations

import decimal
import math

import numpy as np
import scipy.sparse as sp

from .._resources import Resources, describe_size
from .._threads import serial_blas
from ._csr import MAX_PAIRS, PAIR_BYTES, assemble, gather
from ._edges import Advance, Edges, reporting
from ._frame import Points
from ._metrics import Metric

_FIRST_SAMPLE, _MOST_SAMPLE, _ENOUGH_EDGES = 384, 8192, 4000
# A few hubs can hold most edges, so a sample is taken at its word only by these margins.
_STANDARD_ERRORS, _SURELY_UNDER = 3, 0.6


class TooManyEdgesError(ValueError):
    """The graph would not fit the memory."""


def stored_graph(
    metric: Metric,
    a: Points,
    b: Points | None,
    eps: float,
    resources: Resources,
    advance: Advance | None = None,
    pair_bytes: int = PAIR_BYTES,
) -> sp.csr_matrix:
    """The ε-graph from `a` to `b`, or within `a`, if `pair_bytes` for each pair fit the memory."""
    limit = min(resources.memory * 3 // 4 // pair_bytes, MAX_PAIRS)
    pairs, least, fitting = 0.0, 0.0, eps
    larger_sample = min(max(a.size, (b or a).size) // 8 + _FIRST_SAMPLE, _MOST_SAMPLE)
    for size in (_FIRST_SAMPLE, larger_sample) if _pairs(a, b) > 2 * limit else ():
        pairs, least, fitting = _estimate(metric, a, b, eps, limit, resources, size)
        if not least <= limit < pairs:
            break
    if least <= limit:
        if (graph := graph_within(metric, a, b, eps, resources, limit, advance)) is not None:
            return graph
        if fitting == eps:  # No sample was drawn, or it missed where the edges lie.
            fitting = _estimate(metric, a, b, eps, limit, resources, larger_sample)[2]
    amount = f"about {pairs:,.0f}" if pairs > limit else f"over {limit:,}"
    need = describe_size(max(pairs, limit) * pair_bytes * 4 / 3)
    cause = f"would take {'about' if pairs > limit else 'over'} {need}, more than max_memory allows"
    if limit == MAX_PAIRS:
        cause = f"is past the limit of {MAX_PAIRS:,}"
    advice = "Use fewer rows"
    if 0 < fitting < eps:
        advice = f"eps={_round_down(fitting)!r} would fit, as would fewer rows"
    raise TooManyEdgesError(
        f"eps={eps:.6g} joins {amount} pairs of rows, which {cause}. {advice}. "
        "EpsilonClusterer.fit and predict need no stored graph."
    )


@serial_blas()
def graph_within(
    metric: Metric,
    a: Points,
    b: Points | None,
    eps: float,
    resources: Resources,
    limit: int,
    advance: Advance | None = None,
) -> sp.csr_matrix | None:
    """The ε-graph, or None as soon as it passes `limit` pairs."""
    rows, columns = metric.arrange(a, (b or a).size, eps, resources), None
    if b is not None:
        b = b.take(columns := metric.arrange(b, a.size, eps, resources))
    batches = metric.edges(a.take(rows), b, eps, resources)
    found: list[Edges] = []
    if gather(reporting(batches, advance), found, limit):
        return assemble(found, rows, columns, resources)
    return None


def _pairs(a: Points, b: Points | None) -> int:
    return math.comb(a.size, 2) if b is None else a.size * b.size


def _estimate(
    metric: Metric,
    a: Points,
    b: Points | None,
    eps: float,
    limit: int,
    resources: Resources,
    size: int,
) -> tuple[float, float, float]:
    """About how many pairs `eps` joins, how many surely, and a radius that joins under `limit`.

    Samples grow from `size` until one at the limit would hold enough edges. The radius shrinks on
    the way, which keeps their graphs small.
    """
    rng, radius, estimate, least = np.random.default_rng(0), eps, 0.0, 0.0

    def draw(points: Points) -> Points:
        return points.take(np.sort(rng.choice(points.size, min(size, points.size), replace=False)))

    while True:
        x, y = draw(a), b and draw(b)
        share = _pairs(x, y) / _pairs(a, b)
        graph: sp.csr_matrix = graph_within(metric, x, y, radius, resources, MAX_PAIRS)
        graph = graph if y else sp.tril(graph, format="csr")
        if radius == eps:
            degrees = np.diff(graph.indptr), np.bincount(graph.indices, minlength=graph.shape[1])
            error = math.hypot(*(np.append(*degrees) if y else np.add(*degrees))) * (1 - share)
            estimate, least = graph.nnz / share, (graph.nnz - _STANDARD_ERRORS * error) / share
        is_last = share == 1 or limit * share >= _ENOUGH_EDGES
        allowed = int(_SURELY_UNDER * limit * share) if is_last else _ENOUGH_EDGES
        if graph.nnz > allowed:
            lengths = metric.lengths(x, y or x, graph, resources.threads)
            radius = float(np.partition(lengths, allowed)[allowed])
        if is_last or radius == 0:
            return estimate, least, radius
        size *= 3


def _round_down(value: float) -> float:
    """To three digits."""
    return float(decimal.Context(3, decimal.ROUND_DOWN).create_decimal(value))
