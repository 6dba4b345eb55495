"""The main job: read a collection, measure it, and write the answers into it."""

from __future__ import annotations

from typing import Any

from sc_estimators import EpsilonClusterer
from sc_estimators._validation import SHARED_OPTIONS

from ._database import dataset_of, slice_on_show
from ._findings import Findings, find
from ._fingerprints import fingerprints
from ._inputs import Inputs, read_inputs
from ._items import items_of, place_of, slices_of
from ._keys import choose_key, field_names, tag_name, view_digest
from ._locking import locked
from ._probing import add_capacity
from ._writing import write_run
from .runs import AnalysisConfig, AnalysisResults, plain, refresh


def analyze(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    capacity: bool = False,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Cluster a dataset or view, tag its dominating samples, and score its classes' overlap.

    Results go to fields that start with the run's key, and `dataset.delete_run(key)` removes
    exactly what was written. No field or tag of the user's is overwritten.

    Parameters
    ----------
    samples : fiftyone.Dataset or fiftyone.DatasetView
        A view of patches, frames or clips has those measured. Of groups, the slice on show is.
    label_field : str or None
        A Classification, text or integer field, or one with several labels. "auto" takes a patch's
        or clip's own label; else a Classification named `ground_truth` or, if no field has that
        name, the only Classification. None uses no labels.
    embeddings : str, similarity index, or array of shape (len(samples), d), optional
        A field of vectors, a FiftyOne Brain similarity index or its key, or the vectors themselves
        in the collection's order. With `model`, a field in which to store its vectors for good.
    model : str or fiftyone.core.models.Model, optional
        What embeds the images: "dinov2-small" (the default), a timm or zoo model's name,
        "torchvision/<name>", "pixels", or a model. Stored vectors of the same model are reused.
    patches_field : str, optional
        Measure the objects or temporal detections in this field, and write on those labels. For
        videos, "frames" measures their frames, and "frames.<field>" the objects in them.
    key : str, optional
        The run to create or replace. By default a rerun on the same view and labels replaces
        its run, and anything else takes the first free key of `sc`, `sc_2`, ...
    capacity : bool
        Also do what `probe_capacity` does, if there are two or more classes.
    verbose : bool
        Show progress bars.
    **options
        Parameters of `EpsilonClusterer`, such as `eps`, `n_clusters`, `metric` and `n_jobs`.
    """
    refresh(dataset_of(samples))
    clusterer = EpsilonClusterer(verbose=verbose, **options)
    samples = items_of(samples, patches_field, embeddings)
    inputs = read_inputs(samples, label_field, embeddings, model, key, clusterer)
    results = run(inputs, clusterer, key, options)
    if not capacity or results.overlap is None:
        return results
    shared = {name: options[name] for name in SHARED_OPTIONS if name in options}
    return add_capacity(inputs, results, shared, verbose)


def run(
    inputs: Inputs,
    clusterer: EpsilonClusterer,
    key: str | None,
    options: dict[str, Any],
    replace: bool = True,
    findings: Findings | None = None,
    kept_fields: dict[str, str] | None = None,
) -> AnalysisResults:
    """Measure the inputs with a clusterer made from `options`, and create or `replace` a run.

    `kept_fields` are those of the run under `key`, by role, whose values still hold.
    """
    samples, dataset = inputs.samples, dataset_of(inputs.samples)
    place = place_of(samples)
    columns, record = findings or find(clusterer, inputs)
    record["fingerprints"] = fingerprints(inputs, columns["cluster"])

    with locked(dataset, clusterer.verbose):
        refresh(dataset)  # Fields, tags and runs may have changed while this one was measured.
        view = view_digest(samples)
        chosen = choose_key(dataset, key, view if replace else None, inputs.label_field, place)
        kept = kept_fields or {}
        names = field_names(chosen, place) | kept
        config = AnalysisConfig(
            finished=False,
            automatic_key=chosen if key is None else None,
            view_digest=view,
            input_digest=inputs.digest,
            label_field=inputs.label_field,
            embeddings_field=inputs.vectors.field_name,
            model=inputs.vectors.model,
            options={name: plain(value) for name, value in options.items()},
            fields={role: name for role, name in names.items() if role in columns | kept},
            tag=tag_name(chosen, place),
            measured=place._asdict() if place.prefix else None,
            slices=slices_of(samples),
            group_slice=slice_on_show(samples),
            similarity_index=inputs.vectors.index_key,
        )
        results = AnalysisResults(
            samples, config, chosen, left_out=inputs.vectors.left_out, **record
        )
        write_run(samples, results, inputs.ids.tolist(), columns, clusterer.verbose)
    return results
