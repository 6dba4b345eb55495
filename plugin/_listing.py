"""Find, list and delete a dataset's runs."""

from __future__ import annotations

from typing import Any

import pandas as pd

from ._database import root_dataset
from ._keys import view_digest
from ._locking import locked
from .runs import AnalysisConfig, AnalysisResults, our_runs, refresh

_COLUMNS = ["key", "time", "labels", "vectors", "finished", "samples", "clusters", "eps"]


def list_runs(samples: Any) -> pd.DataFrame:
    """A row for each of the dataset's analyses, by key, the newest first. Times are in UTC."""
    dataset, rows = root_dataset(samples), []
    refresh(dataset)
    for key, config in reversed(our_runs(dataset).items()):
        results = dataset.load_run_results(key, cache=False, load_view=False)
        counts = [getattr(results, name, None) for name in ("n_samples", "n_clusters", "eps")]
        time, vectors = dataset.get_run_info(key).timestamp, config.vector_source
        rows.append([key, time, config.label_field, vectors, config.finished, *counts])
    return pd.DataFrame(rows, columns=_COLUMNS, dtype=object).set_index("key")


def delete_run(samples: Any, key: str) -> None:
    """`dataset.delete_run`, but if the clean-up fails, raise and keep the run."""
    dataset = root_dataset(samples)
    with locked(dataset):
        refresh(dataset)
        config_of(dataset, key).build().cleanup(dataset, key)


def config_of(dataset: Any, key: str) -> AnalysisConfig:
    runs = our_runs(dataset)
    if key not in runs:
        raise ValueError(f"There is no run {key!r}. Runs: {', '.join(runs) or 'none'}.")
    return runs[key]


def meant_run(samples: Any, key: str | None) -> str:
    """`key`, or else the one run on this view; a whole dataset without any stands for all views."""
    if key is not None:
        return key
    dataset, view = root_dataset(samples), view_digest(samples)
    runs = our_runs(dataset)
    keys = [key for key, run in runs.items() if run.view_digest == view]
    if not keys and view == view_digest(dataset):
        keys = list(runs)
    if not keys:
        raise ValueError("There is no run on these samples. Analyze them first.")
    if len(keys) > 1:
        raise ValueError(f"Several runs could be meant: {', '.join(keys)}. Give a key.")
    return keys[0]


def load_run(dataset: Any, key: str) -> AnalysisResults:
    """What the database holds now under `key`."""
    config_of(dataset, key)
    results = dataset.load_run_results(key, cache=False, load_view=False)
    if results is None:
        raise ValueError(f"The run {key!r} was stopped before it stored anything. Analyze again.")
    return results
