"""A vector for each sample: from an array or from a field."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

import fiftyone as fo
import numpy as np
from numpy.typing import ArrayLike

from sc_estimators._progress import stage
from sc_estimators._validation import as_numpy

from ._database import read_vectors
from ._labels import Listing


@dataclass
class Vectors:
    """`values` has a row for each of `ids`; the rows of samples in `left_out` mean nothing."""

    ids: list[str]
    values: np.ndarray
    field_name: str | None = None
    model: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)

    def leave_out(self, flagged: ArrayLike, reason: str) -> None:
        for row in np.flatnonzero(flagged):
            self.left_out.setdefault(self.ids[row], reason)

    def usable_rows(self, cosine: bool) -> np.ndarray | slice:
        """Leave out the vectors that have no distance, and select the rest."""
        self.leave_out(~np.isfinite(self.values).all(axis=1), "NaN or infinity in its vector")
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


def vector_fields(samples: Any) -> list[str]:
    """The top-level fields that can hold a vector for each sample."""
    return [name for name, kind in samples.get_field_schema().items() if _holds_vectors(kind)]


def _holds_vectors(kind: Any) -> bool:
    if isinstance(kind, fo.ListField):
        return isinstance(kind.field, fo.FloatField | fo.IntField)
    return isinstance(kind, fo.VectorField | fo.ArrayField)


def given_vectors(samples: Any, listing: Listing, embeddings: Any, verbose: bool) -> Vectors:
    """The user's vectors for the listed samples. `embeddings` is an array or names a field."""
    ids = listing.ids
    if isinstance(embeddings, str):
        return field_vectors(samples, ids, embeddings, verbose)
    values = np.asarray(as_numpy(embeddings))
    if values.ndim != 2 or len(values) != listing.length or values.dtype.kind not in "biuf":
        raise ValueError(
            f"embeddings must be numbers with a row for each of the {listing.length:,} samples, "
            f"got {values.dtype} of shape {values.shape}."
        )
    in_order = np.array_equal(listing.positions, np.arange(len(values)))
    return Vectors(ids, values if in_order else values[listing.positions])


def field_vectors(samples: Any, ids: list[str], name: str, verbose: bool) -> Vectors:
    """The vectors in a field of the user's, with the samples that have none left out."""
    kind = samples.get_field(name)
    if not _holds_vectors(kind):
        problem = "There is no field" if kind is None else "There are no vectors in the field"
        raise ValueError(
            f"{problem} {name!r}. Vector fields: "
            f"{', '.join(vector_fields(samples)) or 'none'}. To compute vectors into a new "
            "field, name a model too."
        )
    vectors, stamps = vectors_in_field(samples, ids, name, verbose)
    vectors.leave_out([stamp is None for stamp in stamps], "no vector")
    return vectors


def vectors_in_field(
    samples: Any, ids: list[str], name: str, verbose: bool
) -> tuple[Vectors, list[bytes | None]]:
    """Decode a field straight into one array, with each vector's stamp; None for no vector."""
    rows = {sample_id: row for row, sample_id in enumerate(ids)}
    values = np.empty((len(ids), 0), np.float32)
    stamps: list[bytes | None] = [None] * len(ids)
    with stage("Reading vectors", len(ids), verbose) as advance:
        for sample_id, vector, stamp in read_vectors(samples, name):
            if sample_id not in rows or not vector.size:
                continue
            if not values.size:
                values, first = np.zeros((len(ids), vector.size), np.float32), sample_id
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
