"""Rank the samples that deserve a second look: contradicted labels, and hard samples."""

from __future__ import annotations

from typing import Any

import pandas as pd

import sc_estimators
from sc_estimators import EpsilonClusterer
from sc_estimators.curation import hardness

from ._resuming import Source, metric_of, resume, search_of
from ._writing import amend_run
from .runs import AnalysisResults, plain


def find_conflicts(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Score the samples that have a neighbour with another label. `conflict_view()` ranks them.

    The run is chosen as in `probe_capacity`.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    **options
        Parameters of `sc_estimators.find_conflicts`, such as `eps`.
    """
    search = search_of(sc_estimators.find_conflicts, options, verbose)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, search, "conflicts")
    settings = metric_of(results) | options
    if settings.get("metric", "euclidean") == results.config.options.get("metric", "euclidean"):
        settings.setdefault("copy_eps", results.copy_eps)
    table = sc_estimators.find_conflicts(inputs.X, inputs.labels, verbose=verbose, **settings)
    found = {"n_listed": len(table), "n_outvoted": (table["conflict"] > 0.5).sum()}
    columns = {
        "conflict": table["conflict"].tolist(),
        "conflicts_with": inputs.ids[table["neighbor"]].tolist(),
    }
    record = {"conflicts": plain({**found, **table.attrs, "options": options})}
    return amend_run(results, record, inputs.ids[table.index].tolist(), columns, verbose)


def rank_hard_samples(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
) -> AnalysisResults:
    """Score each sample by its stored loss and cluster size. `hard_view()` ranks them.

    The run is chosen as in `probe_capacity`, and the arguments are those of `analyze`.
    """
    reader = EpsilonClusterer(verbose=verbose)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    _, results = resume(source, reader, None, needs_labels=False)
    return add_hardness(results, verbose)


def add_hardness(results: AnalysisResults, verbose: bool) -> AnalysisResults:
    """Write the field `hardness` from the run's other fields."""
    table = results.read(*(r for r in ("cluster_size", "loss") if r in results.config.fields))
    losses = pd.Series(table.get("loss"), table.index, float)
    scores = hardness(losses.to_numpy(), table["cluster_size"].to_numpy(float))
    return amend_run(results, {}, table.index.tolist(), {"hardness": scores.tolist()}, verbose)
