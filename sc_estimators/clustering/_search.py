"""Find the ε that gives about a wanted number of clusters."""

from __future__ import annotations

import math
import warnings

import scipy.sparse as sp

from .._progress import stage
from ..cliques import partition_cliques
from ..neighbors import Distinct, Metric
from ._clusters import map_class_graphs

_TOLERANCE = 0.005
_FIRST_STRIDE = 0.1
_RESOLUTION = 1e-6
_LOG_RANGE = 700.0


def eps_for_count(
    metric: Metric,
    distinct: Distinct,
    wanted: int,
    start: float,
    seed: int,
    threads: int,
    verbose: bool,
) -> float:
    """An ε with `wanted` clusters, or up to 0.5% fewer; where the count jumps past, the next below.

    The search runs on log count against log ε: outward from `start` until the target is
    bracketed, and then by false position (the Illinois variant).
    """
    if wanted < (classes := len(distinct.spans())):
        warnings.warn(
            f"n_clusters={wanted} is below the {classes:,} classes, which are clustered apart, so "
            "each gets one cluster. Ask for more, or set per_class=False.",
            stacklevel=3,
        )
    wanted = min(max(wanted, classes), distinct.points.size)
    fewest = wanted - int(_TOLERANCE * wanted)
    aim = math.log((wanted + fewest + 0.5) / 2)

    def count_cliques(span: slice, graph: sp.csr_matrix) -> int:
        return int(partition_cliques(graph, seed).labels.max()) + 1

    ends: dict[bool, tuple[float, float]] = {}  # By "too many": log ε, and log count less `aim`.
    best_count, best_eps = 0, start
    position, stride, last_side = math.log(start), _FIRST_STRIDE, None
    with stage("Searching for ε", 1, verbose) as advance:
        share = 0.25
        while True:
            eps = math.exp(position)
            count = sum(map_class_graphs(count_cliques, metric, distinct, eps, threads))
            advance(share)
            share *= 0.75
            if best_count < count <= wanted:
                best_count, best_eps = count, eps
            if best_count >= fewest:
                return eps
            side, miss = count > wanted, math.log(count) - aim
            previous, ends[side] = ends.get(side), (position, miss)
            if len(ends) == 1:
                if abs(position) >= _LOG_RANGE:
                    return eps
                # Edges grow as a high power of ε, so go little past where the trend points.
                if previous is not None:
                    gain = 1 - miss / previous[1]
                    stride *= min(1.2 * (1 - gain) / gain, 2) if gain > 0 else 2
                position += stride if side else -stride
                position = min(max(position, -_LOG_RANGE), _LOG_RANGE)
            else:
                if side == last_side:
                    ends[not side] = (ends[not side][0], ends[not side][1] / 2)
                (low, above), (high, below) = ends[True], ends[False]
                if high - low < _RESOLUTION:
                    return best_eps
                position = low + (high - low) * min(max(above / (above - below), 0.05), 0.95)
            last_side = side
