"""What a run measures: the samples that have a vector, with their labels."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import numpy as np

from sc_estimators import EpsilonClusterer
from sc_estimators._validation import check_class_count
from sc_estimators.embedding import DEFAULT_MODEL

from ._database import dataset_of
from ._embedding import embed
from ._keys import choose_key, field_names, view_digest
from ._labels import choose_label_field, list_samples
from ._vectors import Vectors, given_vectors


class Inputs(NamedTuple):
    """`ids`, `X` and `labels` line up. `vectors` says where X came from, and what is left out."""

    samples: Any
    label_field: str | None
    vectors: Vectors
    ids: np.ndarray
    X: np.ndarray
    labels: np.ndarray | None
    digest: str
    """Changes when a sample, a label or a vector does."""


def machine_options(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters that say where and how visibly it runs, not what it finds."""
    return {name: getattr(estimator, name) for name in ("device", "n_jobs", "verbose")}


def read_inputs(
    samples: Any,
    label_field: str | None,
    embeddings: Any,
    model: str | None,
    key: str | None,
    clusterer: EpsilonClusterer,
    needs_labels: bool = False,
) -> Inputs:
    """Check the arguments of `analyze`, and then read the vectors, or compute them."""
    clusterer.check_params()
    if clusterer.metric == "precomputed":
        raise ValueError("analyze needs vectors; metric='precomputed' is for EpsilonClusterer.")
    label_field = choose_label_field(samples, label_field)
    listing = list_samples(samples, label_field)
    if needs_labels:
        if listing.labels is None:
            raise ValueError("This measure needs classes. Name a label field.")
        check_class_count(len(listing.ids), len(set(listing.labels) - {None}), "This measure")
    # A clash should not wait for embedding.
    choose_key(dataset_of(samples), key, view_digest(samples), label_field)
    if key is not None and isinstance(embeddings, str) and embeddings in field_names(key).values():
        raise ValueError(f"The run {key!r} needs the field {embeddings!r} for its results.")

    if embeddings is None or (isinstance(embeddings, str) and model is not None):
        settings = machine_options(clusterer)
        vectors = embed(samples, listing.ids, embeddings, model or DEFAULT_MODEL, **settings)
    elif model is None:
        vectors = given_vectors(samples, listing, embeddings, clusterer.verbose)
    else:
        raise ValueError("Give either an array of embeddings or a model, not both.")
    rows = vectors.usable_rows(cosine=clusterer.metric == "cosine")
    ids, X = np.array(listing.ids)[rows], vectors.values[rows]
    labels = None if listing.labels is None else listing.labels[rows]
    digest = hashlib.sha256(
        ascii((ids.tolist(), None if labels is None else list(labels))).encode()
    )
    digest.update(np.ascontiguousarray(X).data)
    return Inputs(samples, label_field, vectors, ids, X, labels, digest.hexdigest())
