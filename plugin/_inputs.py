"""What a run measures: the items that have a vector, with their labels."""

from __future__ import annotations

import hashlib
from typing import Any, NamedTuple

import numpy as np

from sc_estimators import EpsilonClusterer
from sc_estimators._resources import Resources, check_room
from sc_estimators._validation import check_class_count, check_size, row_blocks
from sc_estimators.embedding import DEFAULT_MODEL

from ._database import dataset_of
from ._embedding import embed
from ._items import SHARED_IDS, items_of, place_of
from ._keys import check_key, field_names, view_digest
from ._labels import Listing, as_shown, choose_label_field, label_notes, list_samples
from ._store import Store
from ._vectors import Vectors, given_vectors

MACHINE_OPTIONS = ("device", "n_jobs", "verbose")


class Inputs(NamedTuple):
    """`ids`, `X` and `labels` line up. `vectors` says where X came from, and what is left out."""

    samples: Any
    """A view with a sample for each item: for patches, a patches view."""
    label_field: str | None
    vectors: Vectors
    ids: np.ndarray
    X: np.ndarray
    labels: np.ndarray | None
    digest: str
    """Changes when a sample, a label or a vector does."""
    is_multilabel: bool = False
    """Whether some of `labels` are combinations, whose overlap would mean nothing."""
    notes: tuple[str, ...] = ()
    """What about the labels cannot be scored."""
    has_derived_labels: bool = False
    """Whether no field of the items holds `labels` as they are, so that the run must."""


def machine_options(estimator: Any) -> dict[str, Any]:
    """An estimator's parameters that say where and how visibly it runs, not what it finds."""
    return {name: getattr(estimator, name) for name in MACHINE_OPTIONS}


def read_inputs(
    samples: Any,
    label_field: str | None,
    embeddings: Any,
    model: Any,
    key: str | None,
    clusterer: EpsilonClusterer,
    needs_labels: bool = False,
) -> Inputs:
    """Check the arguments of `analyze`, and then read the vectors, or compute them."""
    clusterer.check_params()
    if clusterer.metric == "precomputed":
        raise ValueError("analyze needs vectors; metric='precomputed' is for EpsilonClusterer.")
    samples = items_of(samples, None, embeddings)
    dataset, place = dataset_of(samples), place_of(samples)
    label_field = choose_label_field(samples, label_field)
    listing, homeless = _stored_only(Store(dataset, place), list_samples(samples, label_field))
    listing = as_shown(samples, label_field, listing)
    notes = label_notes(samples, label_field, listing)
    if needs_labels:
        if listing.n_multilabel:
            raise ValueError(notes[0])
        if listing.labels is None:
            raise ValueError("This measure needs classes. Name a label field.")
        check_class_count(len(listing.ids), len(set(listing.labels) - {None}), "This measure")
    # A clash should not wait for embedding.
    check_key(dataset, key, view_digest(samples), label_field, place)
    for field in (embeddings, label_field):
        if key is not None and isinstance(field, str):
            name = place.in_view(field).removeprefix(place.view_prefix)
            if name in field_names(key).values():
                raise ValueError(f"The run {key!r} needs the field {field!r} for its results.")

    memory = Resources.of(clusterer.n_jobs, clusterer.max_memory).memory
    check_size((len(listing.ids), 1), "The collection", memory)

    if embeddings is None or (isinstance(embeddings, str) and model is not None):
        settings = machine_options(clusterer)
        model = DEFAULT_MODEL if model is None or model == "" else model
        vectors = embed(samples, listing.ids, embeddings, model, **settings)
    elif model is None:
        vectors = given_vectors(samples, listing, embeddings, clusterer.verbose)
    else:
        raise ValueError("Give either an array or index of embeddings or a model, not both.")
    rows = vectors.usable_rows(cosine=clusterer.metric == "cosine")
    vectors.left_out |= homeless
    if not isinstance(rows, slice):
        check_room(vectors.values.nbytes, "A copy of the usable vectors")
    ids, X = np.array(listing.ids)[rows], vectors.values[rows]
    labels = None if listing.labels is None else listing.labels[rows]
    digest = hashlib.sha256(
        ascii((ids.tolist(), None if labels is None else list(labels))).encode()
    )
    for block in row_blocks(X):
        digest.update(np.ascontiguousarray(X[block]).data)
    remarks = listing.n_multilabel > 0, tuple(notes), listing.is_derived
    return Inputs(samples, label_field, vectors, ids, X, labels, digest.hexdigest(), *remarks)


def _stored_only(store: Store, listing: Listing) -> tuple[Listing, dict[str, str]]:
    """Set aside, with the reason, the items of a generated view that the dataset lacks."""
    place = store.place
    if not place.prefix:
        return listing, {}
    counts = np.array([len(store.owners.get(item, ())) for item in listing.ids])
    if counts.max() > 1:
        raise ValueError(SHARED_IDS.format(place.field))
    reason = "the dataset no longer has it. Reload the view"
    if place.field is None:
        reason = "the dataset has no document for it. Call ensure_frames(), and reload the view"
    if not counts.any():
        raise ValueError(f"None of the {place.noun} can hold a result. Of the first, {reason}.")
    return listing.only(counts > 0), {
        listing.ids[row]: reason for row in np.flatnonzero(counts == 0)
    }
