"""Spend a budget of samples, and check what a budget buys."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

import sc_estimators
from sc_estimators import CoresetSelector
from sc_estimators.curation._budget import BUDGETS, check_budgets

from ._resuming import Source, metric_of, resume
from ._writing import amend_run
from .runs import AnalysisResults, plain


def select_coreset(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    budget: float = CoresetSelector().budget,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Rank the samples for a budget, in the field `<key>_rank`. `coreset_view()` is the choice.

    The run is chosen as in `probe_capacity`. Without labels, the ranking is what to label first.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    budget : int or float
        A number of samples, or a share of them. `coreset_view` takes any other, at no cost.
    **options
        Parameters of `CoresetSelector`. The metric is by default the run's.
    """
    selector = CoresetSelector(budget, verbose=verbose, **options)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, selector, "coreset", needs_labels=False)
    selector.set_params(**metric_of(results) | options)
    selector.fit(inputs.X, inputs.labels, results.copy_labels(inputs.ids))
    record = {"coreset": {"n_selected": len(selector.indices_), "options": plain(options)}}
    columns = {"rank": np.argsort(selector.ranking_).tolist()}
    return amend_run(results, record, inputs.ids.tolist(), columns, verbose)


def check_budget(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    budgets: Sequence[float] = BUDGETS,
    classifier: Any = None,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Measure held-out accuracy against budget, beside stratified random, as `budget_curve`.

    The run is chosen as in `probe_capacity`. No sample changes.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    budgets, classifier, **options
        As in `sc_estimators.check_budget`.
    """
    check_budgets(budgets, classifier)
    selector = CoresetSelector(1.0, verbose=verbose, **options)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, selector, "budget_curve")
    given = {"classifier": classifier, **options}
    curve = sc_estimators.check_budget(
        inputs.X,
        inputs.labels,
        budgets,
        copy_labels=results.copy_labels(inputs.ids),
        verbose=verbose,
        **metric_of(results) | given,
    )
    return amend_run(results, {"budget_curve": plain({"curve": curve, "options": given})})
