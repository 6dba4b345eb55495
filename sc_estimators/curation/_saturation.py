"""Whether more samples would bring anything new."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._clusterer import EpsilonClusterer
from .._progress import stage
from .._validation import class_table, draw_seed
from ..capacity import wilson_interval
from ..clustering import ClassGraphs, Rows, Search, count_by_class
from ..neighbors import Points, distinct_rows
from ..theory import DELTA
from ._setting import Setting

_SHARES = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2, 3 / 4)


@dataclass(frozen=True, eq=False)
class Saturation:
    """What `measure_saturation` found.

    Attributes
    ----------
    per_class : DataFrame
        For each class, or for "all": `samples`, `clusters`, and `new_chance`, that its next sample
        has no neighbour among them, with an interval from `low` to `high`.
    curves : DataFrame
        `class`, `samples` and `clusters`, on nested random samples of each class. They share the
        effort of one fit, so a count can be slightly above a fit's.
    new_chance : float
        For a next sample of any class.
    eps : float
    """

    per_class: pd.DataFrame
    curves: pd.DataFrame
    new_chance: float
    eps: float


def measure_saturation(
    X: Any, y: Any = None, eps: float | str = "auto", **options: Any
) -> Saturation:
    """Count clusters against samples, and estimate the chance that the next sample is new.

    A sample is new if none of its class is within ε. Each row was the next sample to all the
    others, so the share of rows with no neighbour estimates that chance (Good and Turing).

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,), optional
    eps : float or "auto"
        As in `EpsilonClusterer`. "auto" leaves about half of all rows without a neighbour, by its
        definition, so it serves to compare classes. Give the distance at which you call two
        samples alike, or one ε as the data grows, to learn more.
    **options
        Other parameters of `EpsilonClusterer`.

    Examples
    --------
    >>> measure_saturation([[0.0], [0.1], [0.2], [9.0]], eps=1.0).new_chance
    0.25
    """
    model = EpsilonClusterer(eps, **options)
    setting = Setting.of(model.metric, model.device, model.n_jobs, model.max_memory)
    X, threads = setting.check(X), setting.resources.threads
    rows = Rows.of(X, y if model.per_class else None)
    groups, sizes = rows.groups, np.bincount(rows.groups)
    model.fit(X, groups)
    alone = np.bincount(groups, model.degrees_ == 0) / sizes
    # A new neighbour ends the solitude of two rows at once, so a row is worth half a trial.
    low, high = wilson_interval(alone, sizes / 2, DELTA)

    search = Search(draw_seed(model.random_state), model.effort / len(_SHARES), False)
    in_content_order = np.argsort(rows.distinct(threads)[1].inverse)
    shuffled = np.random.default_rng(search.seed).permutation(in_content_order)
    turns = pd.Series(groups[shuffled]).groupby(groups[shuffled]).cumcount().to_numpy()
    points = []
    with stage("Measuring saturation", sum(s * s for s in _SHARES), model.verbose) as advance:
        for share in _SHARES:
            counts = np.ceil(share * sizes).astype(int)
            kept = shuffled[turns < counts[groups[shuffled]]]
            part = distinct_rows(Points(X, kept), groups[kept], threads)
            graphs = ClassGraphs(setting.metric, part, setting.resources)
            found = count_by_class(graphs, model.eps_, search, certify=False)
            points.append((counts, [count.clusters for count in found]))
            advance(share * share)
    clusters = model.summary()["clusters"].to_numpy()
    samples, grown = np.array([*points, (sizes, clusters)]).transpose(1, 2, 0)
    names = pd.Series(rows.names, dtype=object).repeat(samples.shape[1])
    curves = pd.DataFrame({"class": names, "samples": samples.ravel(), "clusters": grown.ravel()})
    columns = {"samples": sizes, "clusters": clusters, "new_chance": alone}
    return Saturation(
        class_table(rows.names, {**columns, "low": low, "high": high}),
        curves.drop_duplicates(["class", "samples"], keep="last", ignore_index=True),
        float(np.mean(model.degrees_ == 0)),
        model.eps_,
    )
