"""Two runs side by side. Counts of clusters compare only at one ε, in one vector space."""

from __future__ import annotations

from typing import Any

import pandas as pd

from sc_estimators._validation import check_radius

from ._database import root_dataset
from ._listing import load_run
from ._radius import machine_clusterer
from ._resuming import Source, clusterer_of, resume
from ._writing import amend_run
from .runs import AnalysisResults, plain, refresh

_COUNTS = ["samples", "clusters", "lower_bound"]


def compare_runs(
    samples: Any,
    key: str,
    other: str,
    eps: float | None = None,
    *,
    verbose: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Count two runs' clusters at one ε, class by class.

    A run at another ε is counted again, and keeps those counts as `recount`. Its clusters, fields
    and tags stay as they are.

    Parameters
    ----------
    samples : fiftyone.Dataset or fiftyone.DatasetView
        The dataset that holds the runs, or any view of it.
    key, other : str
        Runs with one field of vectors and one metric, such as those of two splits.
    eps : float, optional
        By default that of `key`.
    verbose : bool
    **options
        `device` and `n_jobs`.

    Returns
    -------
    DataFrame
        A row for each class, and under each key `samples`, `clusters` and `lower_bound`.
        ``attrs["eps"]`` is the ε.
    """
    machine, dataset = machine_clusterer(verbose, options), root_dataset(samples)
    refresh(dataset)
    runs = [load_run(dataset, key), load_run(dataset, other)]
    if cause := why_incomparable(*runs):
        raise ValueError(cause)
    eps = runs[0].eps if eps is None else eps
    check_radius(eps, "eps")
    for side, results in enumerate(runs):
        if eps not in _counts(results):
            inputs, results = resume(
                Source(dataset, key=results.key), machine, None, needs_labels=False
            )
            clusterer = clusterer_of(results, machine).set_params(eps=eps)
            table = clusterer.fit(inputs.X, inputs.labels).summary()[_COUNTS]
            runs[side] = amend_run(results, plain({"recount": {"eps": eps, "table": table}}))
    return side_by_side(runs[0], runs[1], eps)


def why_incomparable(first: AnalysisResults, second: AnalysisResults) -> str | None:
    """Why no ε makes these runs' counts of clusters comparable."""
    if first.key == second.key:
        return "Choose two different runs."
    fields = [run.config.embeddings_field or run.config.similarity_index for run in (first, second)]
    metrics = [run.config.options.get("metric", "euclidean") for run in (first, second)]
    if None in fields:
        cause = "one was made from an array, which is not stored"
    elif fields[0] != fields[1]:
        cause = f"their vectors differ ({fields[0]} and {fields[1]})"
    elif metrics[0] != metrics[1]:
        cause = f"their metrics differ ({metrics[0]} and {metrics[1]})"
    else:
        return None
    return (
        f"The clusters of {first.key!r} and {second.key!r} do not compare: {cause}. "
        "One ε means the same only in one vector space."
    )


def shared_eps(first: AnalysisResults, second: AnalysisResults) -> float | None:
    """An ε at which both runs have been counted: one that was asked for, before their own."""
    return next((eps for eps in reversed(_counts(first)) if eps in _counts(second)), None)


def side_by_side(first: AnalysisResults, second: AnalysisResults, eps: float) -> pd.DataFrame:
    """The table of `compare_runs`, from stored counts."""
    tables = {run.key: _counts(run)[eps] for run in (first, second)}
    classes = list(dict.fromkeys(name for table in tables.values() for name in table["class"]))
    columns = {}
    for key, table in tables.items():
        for count in _COUNTS:
            known = dict(zip(table["class"], table[count], strict=True))
            columns[key, count] = [known.get(name, 0) for name in classes]
    frame = pd.DataFrame(columns, pd.Index(classes, dtype=object, name="class"))
    frame.attrs["eps"] = eps
    return frame


def totals(counts: pd.DataFrame) -> list[str]:
    """A sentence for each run in a table of `compare_runs`."""
    sums, eps = counts.sum(), counts.attrs["eps"]
    return [
        f"{key} keeps {sums[key, 'clusters']:,} of {sums[key, 'samples']:,} "
        f"({sums[key, 'clusters'] / sums[key, 'samples']:.0%}) at ε = {eps:.3g}."
        for key in counts.columns.unique(0)
    ]


def _counts(results: AnalysisResults) -> dict[float, dict[str, list[Any]]]:
    """The run's tables of counts, by ε."""
    again = {} if results.recount is None else {results.recount["eps"]: results.recount["table"]}
    return {results.eps: results.per_class} | again
