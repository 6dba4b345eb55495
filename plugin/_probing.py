"""Fit a capacity probe on a run's inputs, and add what it finds to the run's results."""

from __future__ import annotations

import warnings
from typing import Any

from sc_estimators import CapacityProbe, EpsilonClusterer

from ._database import dataset_of, replace_results
from ._inputs import Inputs
from .runs import AnalysisResults, our_runs, plain, refresh

_STORED = (
    *("tree_nodes", "tree_leaves", "tree_accuracy"),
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
    leaders = {member: group[0] for group in results.near_copy_groups for member in group}
    copy_labels = [leaders.get(sample_id, sample_id) for sample_id in inputs.ids.tolist()]

    def probe(dominating: bool | EpsilonClusterer) -> dict[str, Any]:
        fitted = CapacityProbe(dominating=dominating, verbose=verbose, **options)
        with warnings.catch_warnings():  # The notes say these.
            warnings.filterwarnings("ignore", "Held-out accuracy leaves out|The tree cannot reach")
            fitted.fit(inputs.X, inputs.labels, copy_labels)
        return plain({**_record(fitted), "options": options})

    found = probe(False), None if clusterer is None else probe(clusterer)
    dataset, key = dataset_of(inputs.samples), results.key
    refresh(dataset)
    config = our_runs(dataset).get(key)
    if config is None or config.serialize() != results.config.serialize():
        raise ValueError(f"The run {key!r} was replaced or deleted while it was being probed.")
    results = dataset.load_run_results(key, cache=False)
    results.capacity, results.dominating_capacity = found
    replace_results(dataset, results)
    return results


def _record(probe: CapacityProbe) -> dict[str, Any]:
    notes = []
    if probe.unscored_:
        notes.append(f"Classes too small to hold any sample out: {len(probe.unscored_):,}.")
    if probe.tree_accuracy_ < 1:
        notes.append("No tree can fit all samples: equal vectors have different labels.")
    return {
        **{name: getattr(probe, f"{name}_") for name in _STORED},
        "bounds": probe.bounds_.reset_index(),
        "n_train": len(probe.train_indices_),
        "n_test": len(probe.test_indices_),
        "notes": notes,
    }
