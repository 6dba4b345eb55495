"""Rows whose neighbours bear other labels."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from .._defaults import DEVICE, MAX_MEMORY, METRIC, N_JOBS
from .._progress import stage
from .._threads import blocks
from .._validation import encode_labels
from ..neighbors import (
    Points,
    automatic_radii,
    coverage_radius,
    distinct_rows,
    least_columns,
    nearby_in_parts,
)
from ._setting import Setting

# What a row's own label weighs: as much as a neighbour a twentieth inside the radius.
_POWER, _OWN_WEIGHT = 2, 0.05**2
_BLOCK_ROWS = 2**15


def find_conflicts(
    X: Any,
    y: Any,
    eps: float | str = "auto",
    copy_eps: float | str = "auto",
    *,
    metric: str | Callable[..., float] = METRIC,
    device: str = DEVICE,
    n_jobs: int | None = N_JOBS,
    max_memory: float | str = MAX_MEMORY,
    verbose: bool = False,
) -> pd.DataFrame:
    """List the rows that have a neighbour with another label, the most contradicted first.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,)
        Rows labelled None or NaN are left out.
    eps : float or "auto"
        The radius of neighbours. "auto" gives 95% of rows one, as in `compare_splits`.
    copy_eps : float or "auto"
        The radius of near-copies, as in `EpsilonClusterer`.
    metric, device, n_jobs, max_memory, verbose
        As in `epsilon_graph`.

    Returns
    -------
    DataFrame
        Indexed by `row`. `conflict` is the share of its neighbours' votes that go to other labels,
        where nearer ones weigh more; or 1 if one of them is a `near_copy`. `neighbor` is the
        nearest row with another label, at `distance`. `agreeing` and `disagreeing` count the
        neighbours, identical ones once. ``attrs`` holds the radii.

    Examples
    --------
    >>> X, y = [[0.0], [1.0], [2.0], [9.0]], ["a", "b", "a", "b"]
    >>> find_conflicts(X, y, eps=3.0)["conflict"].round(1).to_dict()
    {1: 1.0, 2: 0.8, 0: 0.8}
    """
    setting = Setting.of(metric, device, n_jobs, max_memory, eps=eps, copy_eps=copy_eps)
    measure, resources, threads = *setting, setting.resources.threads
    X = setting.check(X)
    classes, codes = encode_labels([None] * len(X) if y is None else y, len(X))
    if not len(classes):
        raise ValueError("Conflicts are between labels, and y holds none.")
    labelled = np.flatnonzero(codes >= 0)
    distinct = distinct_rows(Points(X, labelled), codes[labelled], threads)
    if copy_eps == "auto":
        copy_eps = automatic_radii(measure, distinct, threads, needs_eps=False).copy_eps
    if eps == "auto":
        eps = coverage_radius(measure, distinct.pool(), float(copy_eps), threads)
    eps, copy_eps, points = float(eps), float(copy_eps), distinct.points

    tallies, done = [], 0
    with stage("Finding label conflicts", points.size, verbose) as advance:
        for block in blocks(points.size, _BLOCK_ROWS):
            for graph in nearby_in_parts(measure, points.take(block), points, eps, resources):
                tallies.append(_tally(graph, done, distinct.classes, eps))
                done += graph.shape[0]
                advance(graph.shape[0])
    votes = pd.concat(tallies, ignore_index=True).iloc[distinct.inverse]
    is_listed = votes["disagreeing"].to_numpy() > 0
    rows, votes = labelled[is_listed], votes[is_listed]
    neighbors = points.rows[votes["nearest"]]
    distances = measure.paired(Points(X, rows), Points(X, neighbors), threads)
    columns = {
        "label": classes[codes[rows]],
        "conflict": np.where(distances < copy_eps, 1.0, votes["share"]),
        "near_copy": distances < copy_eps,
        "neighbor": neighbors,
        "neighbor_label": classes[codes[neighbors]],
        "distance": distances,
        **{name: votes[name].to_numpy() for name in ("agreeing", "disagreeing")},
    }
    order = np.lexsort((votes.index, -votes["share"], -columns["conflict"]))
    table = pd.DataFrame(columns, pd.Index(rows, name="row")).iloc[order]
    table.attrs.update(eps=eps, copy_eps=copy_eps)
    return table


def _tally(graph: sp.csr_matrix, first: int, classes: np.ndarray, eps: float) -> pd.DataFrame:
    """The votes on the rows from `first` on, given their distances to all rows."""
    own = np.arange(graph.shape[0]).repeat(np.diff(graph.indptr))
    differs = classes[first + own] != classes[graph.indices]
    agrees = ~differs & (graph.indices != first + own)
    weights = (1 - graph.data / eps) ** _POWER
    (against, disagreeing), (behind, agreeing) = (
        [np.bincount(own[side], w, graph.shape[0]) for w in (weights[side], None)]
        for side in (differs, agrees)
    )
    arrays = graph.data[differs], graph.indices[differs], np.append(0, disagreeing.cumsum())
    columns = {
        "share": against / (against + behind + _OWN_WEIGHT),
        "nearest": least_columns(sp.csr_matrix(arrays, graph.shape)),
    }
    return pd.DataFrame({**columns, "agreeing": agreeing, "disagreeing": disagreeing})
