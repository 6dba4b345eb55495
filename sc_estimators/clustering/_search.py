"""Find the ε that gives about a wanted number of clusters."""

from __future__ import annotations

import math
import warnings
from typing import NamedTuple

from .._progress import stage
from ..neighbors import Advance
from ._graphs import ClassGraphs
from ._partitions import Search
from ._sweep import count_by_class, sample_distances, total

_TOLERANCE = 0.005
_FIRST_STRIDE, _MAX_EDGE_GROWTH = 0.1, 6.0
# The count is rough at a fine scale, so a near miss ends the search sooner.
_RESOLUTION, _NEAR_MISS_RESOLUTION, _NEAR_MISS = 1e-6, 1e-3, 0.98
_LOG_RANGE = 700.0
_EFFORT_SHARES = 0, 0.05, 1
_SLOPE_SPAN = 0.02
_MOST_DEGREE_AHEAD = 64


class _Probe(NamedTuple):
    """All as logarithms: ε, the count over the count aimed at, and the edges."""

    position: float
    miss: float
    edges: float


def eps_for_count(graphs: ClassGraphs, wanted: int, start: float, search: Search) -> float:
    """An ε with `wanted` clusters, or slightly fewer; where the count jumps past, the next below.

    `graphs` should keep what it finds, so that only a step outward searches the rows again.
    """
    if wanted < (classes := len(graphs.distinct.spans())):
        warnings.warn(
            f"n_clusters={wanted} is below the {classes:,} classes, which are clustered apart, so "
            "each gets one cluster. Ask for more, or set per_class=False.",
            stacklevel=4,
        )
    wanted = min(max(wanted, classes), graphs.distinct.points.size)
    _search_ahead(graphs, wanted, start, search.verbose)
    eps, slope, efforts = start, None, sorted({share * search.effort for share in _EFFORT_SHARES})
    with stage("Searching for ε", len(efforts), search.verbose) as advance:
        for effort in efforts:  # Cheap searches come close, and tell how fast the count falls.
            eps, slope = _solve(graphs, wanted, eps, slope, search._replace(effort=effort), advance)
    return eps


def _search_ahead(graphs: ClassGraphs, wanted: int, start: float, verbose: bool) -> None:
    """Search the rows at a radius that is likely past the answer, while its graph is sparse."""
    degree = min(4 * (graphs.distinct.points.size / wanted) ** 3, _MOST_DEGREE_AHEAD)
    distances, queries = sample_distances(graphs, 4 * int(degree))
    reach = distances[: int(degree * queries)].max(initial=start)
    with stage("Finding neighbours", 1, verbose) as advance:
        graphs.map(lambda *_: None, float(reach), advance)


def _solve(
    graphs: ClassGraphs,
    wanted: int,
    start: float,
    slope: float | None,
    search: Search,
    advance: Advance,
) -> tuple[float, float | None]:
    """Go outward from `start` until the target is bracketed, and then by false position.

    That is the Illinois variant, on log count against log ε. It takes and returns their slope.
    """
    fewest = wanted if wanted == graphs.distinct.points.size else wanted - int(_TOLERANCE * wanted)
    aim = math.log((wanted + fewest + 0.5) / 2)
    ends: dict[bool, _Probe] = {}  # The nearest probes with too many clusters, and with too few.
    best_count, best_eps, last_side, last = 0, start, None, None
    eps, position, share = start, math.log(start), 0.25
    while True:
        count, _, pairs = total(count_by_class(graphs, eps, search, certify=False))
        probe = _Probe(position, math.log(count) - aim, math.log(pairs + 1))
        if last is not None and abs(probe.miss - last.miss) > _SLOPE_SPAN:
            slope = abs((probe.miss - last.miss) / (probe.position - last.position))
        last = probe
        if best_count < count <= wanted:
            best_count, best_eps = count, eps
        advance(share)
        share *= 0.75
        if best_count >= fewest:
            return best_eps, slope
        side = bool(count > wanted)
        previous = ends.get(side)
        ends[side] = probe
        if len(ends) == 1:
            if abs(position) >= _LOG_RANGE:
                return eps, slope
            position += _stride(previous, probe, slope) * (1 if side else -1)
            position = min(max(position, -_LOG_RANGE), _LOG_RANGE)
        else:
            if side == last_side:
                ends[not side] = ends[not side]._replace(miss=ends[not side].miss / 2)
            low, high = ends[True], ends[False]
            width = high.position - low.position
            is_near = best_count >= _NEAR_MISS * wanted
            if width < (_NEAR_MISS_RESOLUTION if is_near else _RESOLUTION):
                return (best_eps if best_count else math.exp(high.position)), slope
            part = min(max(low.miss / (low.miss - high.miss), 0.05), 0.95)
            position = low.position + part * width
        eps, last_side = math.exp(position), side


def _stride(previous: _Probe | None, last: _Probe, slope: float | None) -> float:
    """How far to go on. Edges grow as a high power of ε, so little past where the trend points."""
    if previous is None:
        return min(abs(last.miss) / slope, _FIRST_STRIDE) if slope else _FIRST_STRIDE
    factor, gain = 2.0, 1 - last.miss / previous.miss
    if gain > 0:
        factor = min(factor, 1.2 * (1 - gain) / gain)
    if last.edges > previous.edges > 0:
        factor = min(factor, math.log(_MAX_EDGE_GROWTH) / (last.edges - previous.edges))
    return factor * abs(last.position - previous.position)
