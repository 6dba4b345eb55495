"""The run record. Datasets store these classes' import paths, so their names must not change.

`docs/stored-format.md` describes what is stored.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fiftyone as fo
import numpy as np
import pandas as pd
from fiftyone.core.runs import Run, RunConfig

import sc_estimators as sc

from ._database import build_view, drop_run, reload_dataset, root_dataset, run_stages, stages_of
from ._fields import RESULT_FIELDS, delete_fields, mark_of
from ._locking import among_threads, locked
from ._mirroring import mirror
from ._places import Place
from ._report import describe
from ._run_items import RunItems
from ._showing import hide
from ._store import Store

FORMAT_VERSION = 2
METHOD = "sample-complexity"
# Further measures, by what they depend on: each one's attribute, and its fields' roles.
_FROM_INPUTS = {
    "capacity": (),
    "budget_curve": (),
    "made_splits": (),
    "coreset": ("rank",),
    "splits": ("leaked", "uncovered", "nearest_train", "train_distance"),
}
_FROM_DISTANCES = {"eps_curve": (), "recount": (), "variants": (), "map": ("map_point",)}
_FROM_CLUSTERS = {
    "dominating_capacity": (),
    "saturation": (),
    "conflicts": ("conflict", "conflicts_with"),
}


class AnalysisConfig(RunConfig):
    """What was asked, and which fields and tag the run owns."""

    format_version: int
    finished: bool
    automatic_key: str | None
    view_digest: str
    input_digest: str | None = None
    label_field: str | None
    embeddings_field: str | None
    model: str | None
    options: dict[str, Any]
    fields: dict[str, str]
    tag: str | None
    # A record may lack these.
    measured: dict[str, Any] | None = None
    slices: list[str] | None = None
    group_slice: str | None = None
    similarity_index: str | None = None
    saved_views: dict[str, str] | None = None
    sidebar_group: str | None = None
    pending_tags: list[str] | None = None

    def __init__(self, **attributes: Any) -> None:
        # A release that knows only samples would look for the results of other items on them.
        version = FORMAT_VERSION if attributes.get("measured") else 1
        super().__init__(**{"method": METHOD, "format_version": version, **attributes})

    @property
    def place(self) -> Place:
        """What was measured, and so where the results are."""
        return Place(**self.measured or {})

    @property
    def vector_source(self) -> str | None:
        """The model, field or index that gave the vectors; None for an array."""
        return self.model or self.embeddings_field or self.similarity_index

    def check_format(self, key: str) -> None:
        """Refuse a record that this release might misread, or clean up wrongly."""
        if self.format_version > FORMAT_VERSION:
            raise ValueError(
                f"The run {key!r} has format {self.format_version}, from a newer release. "
                "Upgrade fiftyone-sample-complexity."
            )


class Analysis(Run):
    """Lets FiftyOne's `delete_run` remove exactly what a run wrote."""

    def get_fields(self, samples: Any, key: str) -> list[str]:
        return list(self.config.fields.values())

    def cleanup(self, samples: Any, key: str) -> None:
        dataset = root_dataset(samples)
        with locked(dataset):
            refresh(dataset)  # The App may have replaced the run since this process last looked.
            config = dataset.get_run_info(key).config
            config.finished = False
            dataset.update_run_config(key, config)
            remove_tags(dataset, dataset.load_run_results(key, cache=False, load_view=False))
            drop_unused_fields(dataset, config, key)
            hide(dataset, config)
            mirror(dataset, config.place, run_stages(dataset, key) + stages_of(samples))
            # FiftyOne does so next, but by then a rerun could have begun under this key.
            drop_run(dataset, key)


class AnalysisResults(RunItems):
    """What `analyze` found. Printing it gives a short report.

    Attributes
    ----------
    key : str
    noun : str
        What was measured: "samples", "patches", "frames" or "clips". Below, they are all samples.
    n_samples, n_clusters, lower_bound : int
        The fewest clusters possible lies between `lower_bound` and `n_clusters`.
    eps, copy_eps : float
    n_near_copies : int
        How many samples would go if one of each group of near-copies were kept.
    near_copy_groups : list of lists of sample IDs
    conflict_ids : list of sample IDs
        Samples with a near-copy under another label.
    n_unlabelled : int
    left_out : dict
        The reason, by sample ID, for each sample that has no usable vector.
    classes : list
    overlap : list of lists, or None
        Between `classes`, from 0 to 1. `overlap_notes` says why it, or part of it, is missing.
    overlap_stderr : list of lists, or None
    overlap_options : dict or None
        What `score_overlap` was given.
    capacity, dominating_capacity : dict or None
        What `probe_capacity` found on all samples, and on dominating ones: `CapacityProbe`'s
        attributes without their underscore, with each table as a dict of columns.
    last_update : dict or None
        From `update_run`: how many samples there were `before`, how many `kept` their cluster, and
        the measures that it `dropped`.
    """

    n_samples: int
    n_clusters: int
    lower_bound: int
    eps: float
    copy_eps: float
    n_near_copies: int
    near_copy_groups: list[list[str]]
    conflict_ids: list[str]
    n_unlabelled: int
    left_out: dict[str, str]
    classes: list[Any]
    overlap: list[list[float]] | None
    overlap_notes: list[str]
    per_class: dict[str, list[Any]]
    tagged_ids: list[str]
    user_tagged_ids: list[str]
    # A record may lack these.
    overlap_stderr: list[list[float]] | None = None
    overlap_options: dict[str, Any] | None = None
    cluster_pairs: dict[str, list[Any]] | None = None
    capacity: dict[str, Any] | None = None
    dominating_capacity: dict[str, Any] | None = None
    coreset: dict[str, Any] | None = None
    budget_curve: dict[str, Any] | None = None
    conflicts: dict[str, Any] | None = None
    splits: dict[str, Any] | None = None
    made_splits: dict[str, Any] | None = None
    saturation: dict[str, Any] | None = None
    variants: dict[str, Any] | None = None
    cluster_sizes: dict[str, Any] | None = None
    eps_curve: dict[str, Any] | None = None
    map: dict[str, Any] | None = None
    recount: dict[str, Any] | None = None
    fingerprints: str | None = None
    next_cluster: int | None = None
    last_update: dict[str, Any] | None = None

    @property
    def finished(self) -> bool:
        """False if the run was stopped while writing. Running it again mends it."""
        return bool(self.config.finished)

    @property
    def noun(self) -> str:
        return self.config.place.noun

    def summary(self) -> pd.DataFrame:
        """`EpsilonClusterer.summary`, with each class's largest `overlap`, and its dispersity."""
        columns = dict(self.per_class)
        index = pd.Index(columns.pop("class"), dtype=object, name="class")
        return pd.DataFrame(columns, index=index)

    def cluster_overlap(self) -> pd.DataFrame:
        """The top of `JSOverlapScorer.cluster_overlap`, with the dominating samples' IDs."""
        return pd.DataFrame(self.cluster_pairs)

    def plot_overlap(self, **options: Any) -> sc.OverlapDisplay:
        """Draw the overlap heatmap. `options` go to `OverlapDisplay.plot`."""
        if self.overlap is None:
            raise ValueError(f"The run {self.key!r} has no overlap: it needs two or more classes.")
        return sc.OverlapDisplay(self.overlap, self.classes).plot(**options)

    def plot_capacity(self) -> sc.CapacityDisplay:
        """Draw the capacity curves, with those of the dominating samples if they were probed."""
        if self.capacity is None:
            raise ValueError(f"The run {self.key!r} has no capacity curves. Call probe_capacity.")
        axes = None
        for name, found in {"All": self.capacity, "Dominating": self.dominating_capacity}.items():
            if found is not None:
                tables = found["curves"], found["min_capacity"], found["learning_curve"]
                display = sc.CapacityDisplay(*tables)
                axes = display.plot(axes, name=f"{name} samples").ax_
        return display

    def plot_budget(self, ax: Any = None) -> sc.BudgetDisplay:
        """Draw held-out accuracy against budget."""
        if self.budget_curve is None:
            raise ValueError(f"The run {self.key!r} has no budget curve. Call check_budget.")
        return sc.BudgetDisplay(self.budget_curve["curve"]).plot(ax)

    def plot_saturation(self, ax: Any = None) -> sc.SaturationDisplay:
        """Draw each class's clusters against its samples."""
        if self.saturation is None:
            raise ValueError(f"The run {self.key!r} has no saturation. Call measure_saturation.")
        return sc.SaturationDisplay(self.saturation["curves"]).plot(ax)

    def variant_table(self) -> pd.DataFrame:
        """What `compare_variants` found, with a row for each variant."""
        if self.variants is None:
            raise ValueError(f"The run {self.key!r} has no variants. Call compare_variants.")
        return pd.DataFrame(self.variants["table"]).set_index("variant")

    def plot_variants(self) -> sc.VariantDisplay:
        """Draw that table, above each variant's capacity curves."""
        return sc.VariantDisplay(self.variant_table(), (self.variants or {})["curves"]).plot()

    def inherit(self, earlier: AnalysisResults | None) -> None:
        """Keep what still holds of an earlier run on the same inputs, with its fields."""
        if not earlier or earlier.near_copy_groups != self.near_copy_groups:
            return
        is_same = (earlier.eps, earlier.config.options) == (self.eps, self.config.options)
        kept = _FROM_INPUTS | _FROM_CLUSTERS if is_same else _FROM_INPUTS
        radius = {"eps": None, "n_clusters": None}
        if earlier.config.options | radius == self.config.options | radius:
            kept = kept | _FROM_DISTANCES
        for name, roles in kept.items():
            if getattr(earlier, name) is not None and (earlier.finished or not roles):
                setattr(self, name, getattr(earlier, name))
                self.config.fields |= {role: earlier.config.fields[role] for role in roles}

    def lacks(self, earlier: AnalysisResults) -> list[str]:
        """The further measures that an earlier run had, and this one has not."""
        measures = _FROM_INPUTS | _FROM_DISTANCES | _FROM_CLUSTERS
        names = [name for name in measures if getattr(earlier, name) and not getattr(self, name)]
        others = earlier.config.fields.keys() - self.config.fields.keys() - RESULT_FIELDS.keys()
        return names + sorted(others.difference(*measures.values()))

    def copy_labels(self, ids: np.ndarray) -> list[str]:
        """For each of these samples, an ID that it shares with its near-copies."""
        leaders = {member: group[0] for group in self.near_copy_groups for member in group}
        return [leaders.get(sample_id, sample_id) for sample_id in ids.tolist()]

    def __str__(self) -> str:
        return describe(self)

    __repr__ = __str__

    @classmethod
    def _from_dict(cls, d: dict[str, Any], samples: Any, config: Any, key: str) -> AnalysisResults:
        config.check_format(key)
        return cls(samples, config, key, **d)


def plain(value: Any) -> Any:
    """An option or a result as the database can store it."""
    if isinstance(value, pd.DataFrame):
        # `reset_index` would turn a class of None into NaN.
        index = {value.index.name: value.index.tolist()} if value.index.name else {}
        value = index | value.to_dict("list")
    if isinstance(value, dict):
        return {str(name): plain(entry) for name, entry in value.items()}
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    return value if isinstance(value, str | int | float | None) else repr(value)


def refresh(dataset: fo.Dataset) -> None:
    """See what other processes have written, without losing the user's unsaved settings."""
    with among_threads(dataset):
        dataset.save()
        reload_dataset(dataset)


def our_runs(dataset: fo.Dataset) -> dict[str, AnalysisConfig]:
    """The dataset's analyses by key, the oldest first."""
    infos = [dataset.get_run_info(key) for key in dataset.list_runs(method=METHOD)]
    for info in infos:
        info.config.check_format(info.key)
    return {info.key: info.config for info in sorted(infos, key=lambda info: info.timestamp)}


def run_view(dataset: fo.Dataset, key: str) -> Any:
    """The view that a run was made on, with what the dataset holds now."""
    return build_view(dataset, run_stages(dataset, key), our_runs(dataset)[key].group_slice)


def remove_tags(
    dataset: fo.Dataset, results: AnalysisResults | None, but_for: Iterable[str] = ()
) -> set[str]:
    """Take a run's tag off its dominating samples, and off copies that were made of them.

    Return those of `but_for` that the run had tagged, which keep it.
    """
    if results is None or results.config.tag is None:  # None: stopped before it tagged anything.
        return set()
    store, field = Store(dataset, results.config.place), results.config.fields["dominating"]
    listed, is_marked = set(results.tagged_ids), mark_of(dataset, field) is not None
    name = store.name(field)
    ours = {
        row["_id"]
        for row in store.rows([name] * is_marked, {"tags": results.config.tag})
        if row["_id"] in listed or row.get(name) is True
    }.difference(results.user_tagged_ids)
    kept = ours.intersection(but_for, listed)
    store.untag(ours - kept, results.config.tag)
    return kept


def drop_unused_fields(
    dataset: fo.Dataset, config: AnalysisConfig, key: str, heir: AnalysisConfig | None = None
) -> None:
    """Delete the fields that the run `key` made, unless another run, or its `heir`, needs them."""
    needed: set[str | None] = set()
    for other in (our_runs(dataset) | {key: heir}).values():
        if other is not None:
            needed |= {*other.fields.values(), other.embeddings_field}
    for index in dataset.list_brain_runs():
        if name := getattr(dataset.get_brain_info(index).config, "embeddings_field", None):
            needed |= {name, config.place.prefix + name, config.place.in_dataset(name)}
    unused = [
        name
        for name in (*config.fields.values(), config.embeddings_field)
        if name is not None and name not in needed
        if (mark := mark_of(dataset, name)) is not None and not mark.get("keep")
    ]
    delete_fields(dataset, unused)
