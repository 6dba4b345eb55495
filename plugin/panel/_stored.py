"""A run's results, read from the database only when they have changed."""

from __future__ import annotations

from functools import lru_cache
from typing import Any

import numpy as np

from .._database import results_version
from .._findings import size_table
from .._listing import config_of, load_run
from .._writing import amend_run
from ..runs import AnalysisResults


def stored(dataset: Any, key: str) -> AnalysisResults:
    """The results under `key`, less their long lists of IDs. Events share them."""
    config = str(config_of(dataset, key).serialize())
    return _load(_ByName(dataset), key, results_version(dataset, key), config)


def version_of(dataset: Any, key: str) -> str:
    """Differs between runs, and whenever a run is stored anew."""
    return f"{key} {results_version(dataset, key)}"


def add_sizes(results: AnalysisResults) -> None:
    """Give a record that lacks them its cluster sizes, from its fields."""
    counts = results.dominating_view().count_values(results.path("cluster_size"))
    counts.pop(None, None)
    sizes = np.repeat(list(counts), list(counts.values()))
    amend_run(results, {"cluster_sizes": size_table(sizes)})


class _ByName(str):
    """A dataset as a cache's key, which it cannot be itself."""

    dataset: Any

    def __new__(cls, dataset: Any) -> _ByName:
        name = super().__new__(cls, dataset.name)
        name.dataset = dataset
        return name


@lru_cache(maxsize=4)
def _load(name: _ByName, key: str, version: str, config: str) -> AnalysisResults:
    results = load_run(name.dataset, key)
    results.tagged_ids, results.user_tagged_ids, results.near_copy_groups = [], [], []
    return results
