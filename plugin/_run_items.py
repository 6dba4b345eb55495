"""The part of a run's results that lives in the dataset: its items, and their fields."""

from __future__ import annotations

from typing import Any

import fiftyone as fo
import pandas as pd
from fiftyone.core.runs import RunResults

from ._database import root_dataset
from ._labels import label_path
from ._places import across_slices
from ._store import Store


class RunItems(RunResults):
    """The methods of `AnalysisResults` that query the dataset."""

    def items(self) -> fo.DatasetView:
        """The samples, patches, frames or clips that the run measured. `path` names fields."""
        config, place = self.config, self.config.place
        samples = across_slices(root_dataset(self.samples), config.slices)
        if place.field and not place.frames:  # A view of labels is a copy, so keep it small.
            samples = samples.match({config.fields["cluster"]: {"$exists": True}})
        return place.generate(samples).exists(self.path("cluster"))

    def path(self, role: str) -> str:
        """The path in `items` of one of the run's fields, such as "cluster"."""
        if role not in self.config.fields:
            raise ValueError(f"The run {self.key!r} has not measured {role!r}.")
        return self.config.place.in_view(self.config.fields[role])

    def label_path(self) -> str | None:
        """The path in `items` of the value that `classes` lists, if the run had labels."""
        config = self.config
        if "label" in config.fields:
            return self.path("label")
        if config.label_field is None:
            return None
        if config.label_field == config.place.field:
            return f"{config.label_field}.label"
        path = label_path(root_dataset(self.samples), config.place.in_dataset(config.label_field))
        return config.place.in_view(path)

    def read(self, *roles: str) -> pd.DataFrame:
        """These of the run's fields, or else all, with a row for each sample ID."""
        roles = roles or tuple(self.config.fields)
        store = Store(root_dataset(self.samples), self.config.place)
        cluster, *names = (self.path(role).rpartition(".")[2] for role in ("cluster", *roles))
        rows = list(store.rows(names, {cluster: {"$ne": None}}))
        columns = {role: [row.get(n) for row in rows] for role, n in zip(roles, names, strict=True)}
        return pd.DataFrame(columns, pd.Index([row["_id"] for row in rows], name="id"))

    def dominating_view(self) -> fo.DatasetView:
        """The dominating samples."""
        return self.items().match({self.path("dominating"): True})

    def redundant_view(self) -> fo.DatasetView:
        """The samples that another one stands for."""
        return self.items().match({self.path("dominating"): False})

    def coreset_view(self, budget: float | None = None) -> fo.DatasetView:
        """What `select_coreset` chose, in order; or would choose with another `budget`."""
        from sc_estimators.coreset import budget_count  # To load a run must not import numba.

        rank = self.path("rank")
        count = (self.coreset or {})["n_selected"]
        count = count if budget is None else budget_count(budget, self.n_samples)
        return self.items().match({rank: {"$lt": count}}).sort_by(rank, create_index=False)

    def hard_view(self) -> fo.DatasetView:
        """The samples that `rank_hard_samples` scored, the hardest first."""
        return self._ranked("hardness")

    def conflict_view(self) -> fo.DatasetView:
        """The samples that `find_conflicts` listed, the most contradicted first."""
        return self._ranked("conflict")

    def leaked_view(self) -> fo.DatasetView:
        """The test samples for which `compare_splits` found a near-copy in training."""
        return self.items().match({self.path("leaked"): True})

    def uncovered_view(self) -> fo.DatasetView:
        """The test samples that `compare_splits` found unlike every training sample."""
        return self.items().match({self.path("uncovered"): True})

    def _ranked(self, role: str) -> fo.DatasetView:
        path = self.path(role)
        return self.items().exists(path).sort_by(path, reverse=True, create_index=False)

    def sampler(self, samples: Any, **options: Any) -> Any:
        """A `ClusterSampler` over the positions in a collection, such as the training view."""
        from sc_estimators import ClusterSampler  # torch takes seconds to import.

        clusters = self.read("cluster")["cluster"].reindex(samples.values("id"))
        if clusters.isna().all():
            raise ValueError(f"The run {self.key!r} measured none of these samples.")
        return ClusterSampler(clusters, **options)
