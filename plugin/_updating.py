"""Bring a run up to date with its samples, and keep its clusters' numbers."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np

from ._database import leads_to, root_dataset, run_stages, stages_of
from ._fields import mark_of
from ._findings import findings_of, renumber_pairs
from ._fingerprints import fingerprints, is_unchanged
from ._inputs import Inputs
from ._items import slices_of
from ._keys import check_key, choose_key, field_names, view_digest
from ._listing import load_run, meant_run
from ._locking import locked
from ._models import model_name
from ._overlap import score_overlap
from ._radius import machine_clusterer
from ._resuming import clusterer_of, read_again
from ._writing import amend_run, unchanged, write_run
from .runs import AnalysisConfig, AnalysisResults, our_runs, refresh, run_view


def update_run(
    samples: Any,
    key: str | None = None,
    *,
    embeddings: Any = None,
    model: Any = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Bring a run up to date after samples were added, deleted, relabelled or given new vectors.

    The radii stay, and so does the cluster number of each sample that has not changed. The others
    join a cluster of their class that they extend, or open one under a number never used before.
    Near-copies and overlap are measured again. Further measures, such as capacity, are dropped.

    Parameters
    ----------
    samples : fiftyone.Dataset or fiftyone.DatasetView
        The run's dataset, or its view.
    key : str, optional
        Needed only if several runs could be meant.
    embeddings : array of shape (len(samples), d), optional
        All the vectors, for a run that was made from an array.
    model : fiftyone.core.models.Model, optional
        The run's model, if it was an object, which no name can load. It embeds the new images.
    verbose : bool
        Show progress bars.
    **options
        `device` and `n_jobs`.
    """
    machine = machine_clusterer(verbose, options)
    with locked(dataset := root_dataset(samples), verbose):
        refresh(dataset)
        earlier = load_run(dataset, _key_for(samples, key))
    clusterer = clusterer_of(earlier, machine)
    if model is not None and model_name(model) != earlier.config.model:
        raise ValueError(f"The run {earlier.key!r} was made with other vectors. Analyze again.")
    if embeddings is not None and (
        isinstance(embeddings, str) or earlier.config.embeddings_field is not None
    ):
        raise ValueError("embeddings takes an array, and only for a run that was made from one.")
    samples = _items_now(samples, earlier, embeddings is not None)
    check_key(dataset, earlier.key, None, None, earlier.config.place)  # Are the fields still ours?
    inputs = read_again(samples, earlier, embeddings, model, machine, needs_labels=False)
    stored = earlier.read("cluster")["cluster"]
    known = _surviving_numbers(earlier, inputs, stored.reindex(inputs.ids).fillna(-1).to_numpy(int))
    is_same = inputs.digest == earlier.config.input_digest and len(stored) == len(known)
    if is_same and earlier.finished and known.min() >= 0:
        update = {"before": len(known), "kept": len(known), "dropped": []}
        return amend_run(earlier, {"left_out": inputs.vectors.left_out, "last_update": update})

    clusterer.refit(inputs.X, inputs.labels, known, check=earlier.fingerprints is None)
    first = earlier.next_cluster or earlier.n_clusters
    n_new = clusterer.n_clusters_ - len(clusterer.kept_labels_)
    numbers = np.append(clusterer.kept_labels_, first + np.arange(n_new))
    columns, record = findings_of(clusterer, inputs)
    columns["cluster"] = numbers[clusterer.labels_].tolist()
    renumber_pairs(record, numbers)
    record["fingerprints"] = fingerprints(inputs, columns["cluster"])
    record["next_cluster"], record["left_out"] = first + n_new, inputs.vectors.left_out

    config = _config_for(earlier, inputs, columns)
    results = AnalysisResults(inputs.samples, config, earlier.key, **record)
    if inputs.digest == earlier.config.input_digest:
        results.inherit(earlier)
    results.last_update = {
        "before": earlier.n_samples,
        "kept": int(np.count_nonzero(known == columns["cluster"])),
        "dropped": results.lacks(earlier),
    }
    with unchanged(earlier, verbose):
        choose_key(dataset, earlier.key, None, None, config.place)
        write_run(inputs.samples, results, inputs.ids.tolist(), columns, verbose)
    if earlier.overlap_options is None or results.overlap is None:
        return results
    given: dict[str, Any] = (
        earlier.overlap_options | options | {"key": results.key, "verbose": verbose}
    )
    try:
        return score_overlap(inputs.samples, embeddings=embeddings, **given)
    except ValueError as error:
        note = f"Overlap is scored in the default way, as the earlier way failed: {error}"
        return amend_run(results, {"overlap_notes": [note, *results.overlap_notes]})


def _key_for(samples: Any, key: str | None) -> str:
    """`meant_run`, but a view also stands for the one run on patches, frames or a slice in it."""
    dataset = root_dataset(samples)
    within = [k for k in our_runs(dataset) if leads_to(samples, run_stages(dataset, k))]
    is_clear = key is None and len(within) == 1 and stages_of(samples)
    return within[0] if is_clear else meant_run(samples, key)


def _items_now(samples: Any, earlier: AnalysisResults, has_array: bool) -> Any:
    """The run's view. A view of patches is a copy, so the caller's own may be out of date."""
    dataset, wanted = root_dataset(samples), earlier.config.view_digest
    is_source = not stages_of(samples) or leads_to(samples, run_stages(dataset, earlier.key))
    if view_digest(samples) != wanted and not is_source:
        raise ValueError(f"The run {earlier.key!r} was made on another view. Pass its dataset.")
    if view_digest(samples) == wanted and (has_array or not earlier.config.place.prefix):
        return samples
    if view_digest(stored := run_view(dataset, earlier.key)) != wanted:
        raise ValueError(f"The view of the run {earlier.key!r} was too large to store. Pass it.")
    return stored


def _surviving_numbers(earlier: AnalysisResults, inputs: Inputs, stored: np.ndarray) -> np.ndarray:
    """The `stored` cluster numbers, with -1 for each sample that is known to have changed."""
    if earlier.fingerprints is not None:
        is_kept = is_unchanged(inputs, stored.tolist(), earlier.fingerprints)
    elif not earlier.finished:
        raise ValueError(f"The run {earlier.key!r} is unfinished. Analyze again.")
    else:  # Such a run was never updated, so its clusters are numbered class by class.
        is_kept = (stored >= 0) & (stored < earlier.n_clusters)
        if inputs.labels is not None and earlier.config.options.get("per_class", True):
            table = earlier.per_class
            classes = np.repeat(np.array(table["class"], object), table["clusters"])
            is_kept[is_kept] = classes[stored[is_kept]] == inputs.labels[is_kept]
    if not is_kept.any():
        raise ValueError(
            f"No sample is as the run {earlier.key!r} left it, so its clusters and its ε no longer "
            "apply. Analyze again."
        )
    return np.where(is_kept, stored, -1)


def _config_for(earlier: AnalysisResults, inputs: Inputs, roles: Container[str]) -> AnalysisConfig:
    config = AnalysisConfig(**vars(earlier.config))
    config.finished, config.input_digest = False, inputs.digest
    config.embeddings_field, config.slices = inputs.vectors.field_name, slices_of(inputs.samples)
    config.similarity_index = inputs.vectors.index_key
    dataset, names = root_dataset(inputs.samples), field_names(earlier.key, config.place)
    # A run that was renamed keeps its fields, which the user's saved views may name.
    names |= {r: n for r, n in earlier.config.fields.items() if r in names and mark_of(dataset, n)}
    config.fields = {r: name for r, name in names.items() if r in roles}
    return config
