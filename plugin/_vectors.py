"""A vector for each sample: from an array, a field or a similarity index."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sc_estimators._progress import stage
from sc_estimators._resources import check_room
from sc_estimators._validation import as_numpy, check_size, row_blocks

from ._database import read_field, root_dataset, unpack_vectors
from ._items import holds_vectors, locate, place_of, vector_fields
from ._labels import Listing
from ._places import Place, label_type
from ._store import Store


@dataclass
class Vectors:
    """`values` has a row for each of `ids`; the rows of samples in `left_out` mean nothing."""

    ids: list[str]
    values: np.ndarray
    field_name: str | None = None
    model: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    index_key: str | None = None

    def leave_out(self, flagged: ArrayLike, reason: str) -> None:
        for row in np.flatnonzero(flagged):
            self.left_out.setdefault(self.ids[row], reason)

    def usable_rows(self, cosine: bool) -> np.ndarray | slice:
        """Leave out the vectors that have no distance, and select the rest."""
        finite = [np.isfinite(self.values[rows]).all(axis=1) for rows in row_blocks(self.values)]
        self.leave_out(~np.concatenate(finite), "NaN or infinity in its vector")
        if cosine:
            self.leave_out(~self.values.any(axis=1), "a zero vector has no cosine distance")
        if len(self.left_out) == len(self.ids):
            sample_id, reason = next(iter(self.left_out.items()))
            raise ValueError(
                f"None of the {len(self.ids):,} samples has a usable vector (first: {sample_id}: "
                f"{reason})."
            )
        if not self.left_out:
            return slice(None)
        return np.array([sample_id not in self.left_out for sample_id in self.ids])


def blank_vectors(count: int, length: int) -> np.ndarray:
    """Zeros to fill, unless they would pass a limit."""
    check_size((count, length), "The collection's vectors")
    check_room(4 * count * length, f"Holding {count:,} vectors of {length:,} values")
    return np.zeros((count, length), np.float32)


def similarity_indexes(samples: Any, place: Place | None = None) -> list[str]:
    """The keys of FiftyOne Brain's similarity indexes; given a place, of those that may suit it."""
    dataset = root_dataset(samples)
    keys = dataset.list_brain_runs(type="similarity")
    return [k for k in keys if place is None or _suits(dataset.get_brain_info(k).config, place)]


def source_name(samples: Any, embeddings: Any) -> str | None:
    """How a run records where vectors came from: a field's path in the dataset, or a brain key."""
    if not isinstance(embeddings, str):
        return embeddings.key if hasattr(embeddings, "get_embeddings") else None
    path = locate(samples, embeddings)
    return embeddings if path is None else place_of(samples).in_dataset(path)


def given_vectors(samples: Any, listing: Listing, embeddings: Any, verbose: bool) -> Vectors:
    """The user's vectors for the listed items: an array, a field, or an index or its key."""
    ids = listing.ids
    if isinstance(embeddings, str):
        if locate(samples, embeddings) or embeddings not in similarity_indexes(samples):
            return field_vectors(samples, ids, embeddings, verbose)
        embeddings = root_dataset(samples).load_brain_results(embeddings, cache=False)
        if embeddings is None:
            raise ValueError("That similarity index is unfinished. Compute it again.")
    if hasattr(embeddings, "get_embeddings"):
        return _index_vectors(embeddings, ids, place_of(samples))
    values = np.asarray(as_numpy(embeddings))
    if values.ndim != 2 or len(values) != listing.length or values.dtype.kind not in "biuf":
        raise ValueError(
            f"embeddings must be numbers with a row for each of the {listing.length:,} samples, "
            f"got {values.dtype} of shape {values.shape}."
        )
    check_size(values.shape, "embeddings")
    if not (in_order := np.array_equal(listing.positions, np.arange(len(values)))):
        check_room(len(ids) * values[0].nbytes, "A copy of embeddings in the samples' order")
    return Vectors(ids, values if in_order else values[listing.positions])


def field_vectors(samples: Any, ids: list[str], name: str, verbose: bool) -> Vectors:
    """The vectors in a field of the user's, with the items that have none left out."""
    path = check_vector_field(samples, name)
    vectors, stamps = vectors_in_field(samples, ids, path, verbose)
    vectors.field_name = place_of(samples).in_dataset(path)
    vectors.leave_out([stamp is None for stamp in stamps], "no vector")
    return vectors


def check_vector_field(samples: Any, name: str) -> str:
    """`locate` a field, which must be one that can hold a vector for each item."""
    path = locate(samples, name)
    if path is not None:
        parts = path.split(".")
        *parents, kind = (samples.get_field(".".join(parts[: n + 1])) for n in range(len(parts)))
        if all(map(label_type, parents)) and (kind is None or holds_vectors(kind)):
            return path
    problem = "There is no field" if path is None else "There are no vectors in the field"
    known = [*vector_fields(samples), *similarity_indexes(samples, place_of(samples))]
    raise ValueError(
        f"{problem} {name!r} of these {place_of(samples).noun}. Vector fields and similarity "
        f"indexes: {', '.join(known) or 'none'}. To compute vectors into a new field, name a "
        "model too."
    )


def _suits(config: Any, place: Place) -> bool:
    """An index of clips or frames, unlike one of patches, says nothing of them."""
    return config.patches_field == (place.field if place.noun == "patches" else None)


def _index_vectors(index: Any, ids: list[str], place: Place) -> Vectors:
    # Asked for labels that it lacks, an index gives IDs that do not line up with its vectors.
    values, sample_ids, label_ids = index.get_embeddings()
    known = {item: row for row, item in enumerate(sample_ids if label_ids is None else label_ids)}
    rows = np.array([known.get(item, -1) for item in ids])
    # An index that was made on a view of patches has their IDs, but does not name their field.
    if rows.max() < 0 and not _suits(index.config, place):
        patches_field = index.config.patches_field
        held = "whole samples" if patches_field is None else f"the patches in {patches_field!r}"
        raise ValueError(f"The similarity index is of {held}. Pass the same patches_field.")
    vectors = Vectors(ids, np.asarray(values)[rows] if known else np.empty((len(ids), 0)))
    vectors.index_key = index.key
    vectors.leave_out(rows < 0, "not in the similarity index")
    return vectors


def vectors_in_field(
    source: Any, ids: list[str], name: str, verbose: bool
) -> tuple[Vectors, list[bytes | None]]:
    """Decode a view's or a store's field into one array, with each stamp; None for no vector."""
    stored = source.read(name) if isinstance(source, Store) else read_field(source, name)
    rows = {sample_id: row for row, sample_id in enumerate(ids)}
    values = np.empty((len(ids), 0), np.float32)
    stamps: list[bytes | None] = [None] * len(ids)
    with stage("Reading vectors", len(ids), verbose) as advance:
        for sample_id, vector, stamp in unpack_vectors(stored):
            if sample_id not in rows or not vector.size:
                continue
            if not values.size:
                values, first = blank_vectors(len(ids), vector.size), sample_id
            if vector.size != values.shape[1]:
                raise ValueError(
                    f"The vectors in {name!r} differ in length: {values.shape[1]} for sample "
                    f"{first}, {vector.size} for sample {sample_id}."
                )
            if vector.dtype != values.dtype and not np.can_cast(vector.dtype, values.dtype):
                values = values.astype(np.float64, copy=False)
            values[rows[sample_id]], stamps[rows[sample_id]] = vector, stamp
            advance(1)
    return Vectors(ids, values, name), stamps
