"""The main job: read a collection, measure it, and write the answers into it."""

from __future__ import annotations

import hashlib
from typing import Any

import numpy as np

from sc_estimators import EpsilonClusterer
from sc_estimators.embedding import DEFAULT_MODEL

from ._database import dataset_of, view_definition
from ._embedding import embed
from ._findings import find
from ._keys import choose_key, field_names, tag_name
from ._labels import choose_label_field, list_samples
from ._vectors import given_vectors
from ._writing import write_run
from .runs import AnalysisConfig, AnalysisResults, refresh


def analyze(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Cluster a dataset or view, tag its dominating samples, and score its classes' overlap.

    Results go to fields that start with the run's key, and `dataset.delete_run(key)` removes
    exactly what was written. No field or tag of the user's is overwritten.

    Parameters
    ----------
    samples : fiftyone.Dataset or fiftyone.DatasetView
    label_field : str or None
        A Classification, text or integer field. "auto" takes a Classification named
        `ground_truth` or, if no field has that name, the only Classification. None uses no labels.
    embeddings : str or array of shape (len(samples), d), optional
        A field of vectors, or the vectors themselves in the collection's order. With `model`,
        the name of a field in which to store its vectors for good.
    model : str, optional
        What embeds the images: "dinov2-small" (the default), a timm model's name,
        "torchvision/<name>", or "pixels". Stored vectors are reused.
    key : str, optional
        The run to create or replace. By default a rerun on the same view and labels replaces
        its run, and anything else takes the first free key of `sc`, `sc_2`, ...
    verbose : bool
        Show progress bars.
    **options
        Parameters of `EpsilonClusterer`, such as `eps`, `n_clusters`, `metric` and `n_jobs`.
    """
    dataset = dataset_of(samples)
    clusterer = EpsilonClusterer(verbose=verbose, **options)
    clusterer.check_params()
    if clusterer.metric == "precomputed":
        raise ValueError("analyze needs vectors; metric='precomputed' is for EpsilonClusterer.")
    refresh(dataset)
    label_field = choose_label_field(samples, label_field)
    listing = list_samples(samples, label_field)
    view_digest = hashlib.sha256(view_definition(samples).encode()).hexdigest()
    choose_key(dataset, key, view_digest, label_field)  # A clash should not wait for embedding.
    if key is not None and isinstance(embeddings, str) and embeddings in field_names(key).values():
        raise ValueError(f"The run {key!r} needs the field {embeddings!r} for its results.")

    if embeddings is None or (isinstance(embeddings, str) and model is not None):
        settings = {"device": clusterer.device, "n_jobs": clusterer.n_jobs, "verbose": verbose}
        vectors = embed(samples, listing.ids, embeddings, model or DEFAULT_MODEL, **settings)
    elif model is None:
        vectors = given_vectors(samples, listing, embeddings, verbose)
    else:
        raise ValueError("Give either an array of embeddings or a model, not both.")
    rows = vectors.usable_rows(cosine=clusterer.metric == "cosine")
    ids, labels = np.array(listing.ids)[rows], listing.labels
    columns, record = find(
        clusterer, vectors.values[rows], ids, None if labels is None else labels[rows]
    )

    refresh(dataset)  # Embedding can take long enough for fields, tags and runs to have changed.
    chosen = choose_key(dataset, key, view_digest, label_field)
    config = AnalysisConfig(
        finished=False,
        automatic_key=chosen if key is None else None,
        view_digest=view_digest,
        label_field=label_field,
        embeddings_field=vectors.field_name,
        model=vectors.model,
        options={name: _plain(value) for name, value in options.items()},
        fields={role: name for role, name in field_names(chosen).items() if role in columns},
        tag=tag_name(chosen),
    )
    results = AnalysisResults(samples, config, chosen, left_out=vectors.left_out, **record)
    write_run(samples, results, ids.tolist(), columns, verbose)
    return results


def _plain(value: Any) -> Any:
    """An option as the database can store it."""
    value = value.item() if isinstance(value, np.generic) else value
    return value if isinstance(value, str | int | float | None) else repr(value)
