"""Probe how big a model a collection needs, and store the answer in its run."""

from __future__ import annotations

from typing import Any

from sc_estimators import CapacityProbe

from ._probing import add_capacity
from ._resuming import Source, clusterer_of, resume
from .runs import AnalysisResults


def probe_capacity(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    dominating: bool = False,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Measure how big a model the samples need, and add that to their run as `capacity`.

    The run is the one under `key`, or else the newest on this view. Its labels, vectors and ε
    serve. If there is none, the samples are analyzed first. If they have changed since, that is
    an error.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    dominating : bool
        Also probe the dominating samples alone, as `dominating_capacity`.
    **options
        Parameters of `CapacityProbe`, such as `tolerance`, `mlp_widths` and `families`.
    """
    if not isinstance(dominating, bool):
        raise ValueError(f"dominating must be True or False, got {dominating!r}.")
    probe = CapacityProbe(verbose=verbose, **options)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, probe, "capacity")
    clusterer = clusterer_of(results, probe) if dominating else None
    return add_capacity(inputs, results, options, verbose, clusterer)
