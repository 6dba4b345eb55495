"""Probe how big a model a collection needs, and store the answer in its run."""

from __future__ import annotations

from typing import Any

from sc_estimators import CapacityProbe, EpsilonClusterer

from ._analysis import run
from ._database import dataset_of
from ._probing import add_capacity
from ._resuming import resume
from .runs import AnalysisResults


def probe_capacity(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: str | None = None,
    key: str | None = None,
    dominating: bool = False,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Measure how big a model the samples need, and add that to their run as `capacity`.

    The run is the one under `key`, or else the newest on this view. Its labels, vectors and ε
    serve. If there is none, or its samples have changed, they are analyzed first.

    Parameters
    ----------
    samples, label_field, embeddings, model, key, verbose
        As in `analyze`.
    dominating : bool
        Also probe the dominating samples alone, as `dominating_capacity`.
    **options
        Parameters of `CapacityProbe`, such as `tolerance`, `mlp_widths` and `families`.
    """
    probe = CapacityProbe(verbose=verbose, **options)
    inputs, key, settings, current = resume(samples, label_field, embeddings, model, key, probe)
    if current is None:
        results = run(inputs, key, settings, verbose)
    else:
        results = dataset_of(samples).load_run_results(current, cache=False, load_view=False)
    at_eps: dict[str, Any] = {**settings, "eps": results.eps, "n_clusters": None}
    clusterer = EpsilonClusterer(verbose=verbose, **at_eps) if dominating else None
    return add_capacity(inputs, results, options, verbose, clusterer)
