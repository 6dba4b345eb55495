"""Fit a capacity probe on a run's inputs, and add what it finds to the run's results."""

from __future__ import annotations

import warnings
from typing import Any

from sc_estimators import CapacityProbe, EpsilonClusterer

from ._inputs import Inputs
from ._writing import amend_run
from .runs import AnalysisResults, plain

_STORED = (
    *("tree_nodes", "tree_leaves", "tree_accuracy", "chance_accuracy"),
    *("curves", "min_capacity", "best_family", "learning_curve"),
)


def add_capacity(
    inputs: Inputs,
    results: AnalysisResults,
    options: dict[str, Any],
    verbose: bool,
    clusterer: EpsilonClusterer | None = None,
) -> AnalysisResults:
    """Probe all samples with these `options`; and given a clusterer, its dominating ones too."""

    def probe(dominating: bool | EpsilonClusterer) -> dict[str, Any]:
        fitted = CapacityProbe(dominating=dominating, verbose=verbose, **options)
        with warnings.catch_warnings():  # The notes say these.
            warnings.filterwarnings("ignore", "Held-out accuracy|The tree cannot|No model beats")
            fitted.fit(inputs.X, inputs.labels, results.copy_labels(inputs.ids))
        return plain({**_record(fitted), "options": options})

    record: dict[str, Any] = {"capacity": probe(False)}
    if clusterer is not None:
        record["dominating_capacity"] = probe(clusterer)
    elif record["capacity"] != results.capacity:  # The two would no longer compare.
        record["dominating_capacity"] = None
    return amend_run(results, record)


def _record(probe: CapacityProbe) -> dict[str, Any]:
    notes = list(probe.cautions_)
    if probe.unscored_:
        notes.append(f"Classes too small to hold any sample out: {len(probe.unscored_):,}.")
    return {
        **{name: getattr(probe, f"{name}_") for name in _STORED},
        "bounds": probe.bounds_.reset_index(),
        "n_train": len(probe.train_indices_),
        "n_test": len(probe.test_indices_),
        "notes": notes,
    }
