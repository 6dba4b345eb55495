"""A vector for each sample: from an array, from a field, or from a model, stored for reuse."""

from __future__ import annotations

import re
import zlib
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any

import fiftyone as fo
import fiftyone.core.utils as fou
import numpy as np
from numpy.typing import ArrayLike

from sc_estimators._progress import stage
from sc_estimators._validation import as_numpy
from sc_estimators.embedding import DEFAULT_MODEL, ImageEmbedder

from ._database import dataset_of, read_field, read_vectors, write_fields
from ._fields import declare, mark_of
from ._labels import Listing
from .runs import known_file_stamps

# Vectors are stored as they come, so that an interrupted run resumes where it stopped.
_STORE_EVERY = 1024


@dataclass
class Vectors:
    """`values` has a row for each of `ids`; the rows of samples in `left_out` mean nothing."""

    ids: list[str]
    values: np.ndarray
    field_name: str | None = None
    model: str | None = None
    left_out: dict[str, str] = field(default_factory=dict)
    file_stamps: dict[str, int] = field(default_factory=dict)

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


def load_vectors(
    samples: Any, listing: Listing, embeddings: Any, model: str | None, **settings: Any
) -> Vectors:
    """Vectors for the listed samples. `settings` go to the embedder."""
    ids = listing.ids
    if embeddings is None or (isinstance(embeddings, str) and model is not None):
        return _embed(samples, ids, embeddings, model or DEFAULT_MODEL, settings)
    if isinstance(embeddings, str):
        kind = samples.get_field(embeddings)
        if not _holds_vectors(kind):
            problem = "There is no field" if kind is None else "There are no vectors in the field"
            raise ValueError(
                f"{problem} {embeddings!r}. Vector fields: "
                f"{', '.join(vector_fields(samples)) or 'none'}. To compute vectors into a new "
                "field, name a model too."
            )
        vectors, found = _read(samples, ids, embeddings, settings["verbose"])
        vectors.leave_out(~found, "no vector")
        return vectors
    if model is not None:
        raise ValueError("Give either an array of embeddings or a model, not both.")
    values = np.asarray(as_numpy(embeddings))
    if values.ndim != 2 or len(values) != listing.length or values.dtype.kind not in "biuf":
        raise ValueError(
            f"embeddings must be numbers with a row for each of the {listing.length:,} samples, "
            f"got {values.dtype} of shape {values.shape}."
        )
    in_order = np.array_equal(listing.positions, np.arange(len(values)))
    return Vectors(ids, values if in_order else values[listing.positions])


def _read(samples: Any, ids: list[str], name: str, verbose: bool) -> tuple[Vectors, np.ndarray]:
    """Decode a field straight into one array; also say which samples have a vector."""
    rows = {sample_id: row for row, sample_id in enumerate(ids)}
    values, found = np.empty((len(ids), 0), np.float32), np.zeros(len(ids), bool)
    with stage("Reading vectors", len(ids), verbose) as advance:
        for sample_id, vector in read_vectors(samples, name):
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
            values[rows[sample_id]], found[rows[sample_id]] = vector, True
            advance(1)
    return Vectors(ids, values, name), found


def _embed(
    samples: Any, ids: list[str], name: str | None, model: str, settings: dict[str, Any]
) -> Vectors:
    """Reuse the stored vectors whose files have not changed, and compute the rest."""
    if samples.media_type != "image":
        raise ValueError(
            f"Only images can be embedded, and these samples are of type {samples.media_type!r}. "
            "Name a field of vectors as the embeddings."
        )
    dataset = dataset_of(samples)
    named_by_user, name = name is not None, _field_for(dataset, name, model)
    mark = mark_of(dataset, name)
    if mark is None:
        vectors, found = Vectors(ids, np.empty((len(ids), 0)), name), np.zeros(len(ids), bool)
    else:
        source = samples if samples.has_field(name) else dataset
        vectors, found = _read(source, ids, name, settings["verbose"])
    vectors.model, vectors.file_stamps = model, known_file_stamps(dataset, name) if mark else {}

    filepaths = dict(read_field(samples, "filepath"))
    stamps = {sample_id: _stamp(filepaths[sample_id]) for sample_id in ids}
    missing = [
        row
        for row, sample_id in enumerate(ids)
        if not found[row]
        or not stamps[sample_id]
        or vectors.file_stamps.get(sample_id, stamps[sample_id]) != stamps[sample_id]
    ]
    embedder = ImageEmbedder(model, size=mark["size"] if mark else None, **settings)
    pending: list[int] = []

    def store() -> None:
        notes = {"model": model, "size": embedder.size, "keep": named_by_user}
        declare(dataset, name, fo.VectorField, f"Image vectors from {model}", **notes)
        packed = [fou.serialize_numpy_array(vectors.values[row]) for row in pending]
        write_fields(dataset, [ids[row] for row in pending], {name: packed})
        pending.clear()

    for batch in embedder.batches([filepaths[ids[row]] for row in missing]):
        for index, cause in batch.failures.items():
            sample_id = ids[missing[index]]
            vectors.left_out[sample_id] = f"cannot read {filepaths[sample_id]}: {cause}"
        if batch.indices:
            if not vectors.values.size:
                vectors.values = np.zeros((len(ids), batch.vectors.shape[1]), np.float32)
            rows = [missing[index] for index in batch.indices]
            vectors.values[rows] = batch.vectors
            pending += rows
        if len(pending) >= _STORE_EVERY:
            store()
    if pending:
        store()
    vectors.file_stamps |= {
        key: stamp for key, stamp in stamps.items() if key not in vectors.left_out
    }
    return vectors


def _field_for(dataset: fo.Dataset, name: str | None, model: str) -> str:
    """The user's field name if it is fit for this model's vectors, else the first of ours."""

    def is_fit(candidate: str) -> bool:
        mark = mark_of(dataset, candidate) or {}
        return not dataset.has_field(candidate) or mark.get("model") == model

    if name is None:
        base = "embedding_" + re.sub(r"\W", "_", model, flags=re.ASCII)
        return next(filter(is_fit, (f"{base}_{n}" if n > 1 else base for n in count(1))))
    if not name.isidentifier() or name.startswith("_"):
        raise ValueError(f"{name!r} cannot name a field. Use letters, digits and underscores.")
    if not is_fit(name):
        raise ValueError(
            f"The field {name!r} exists, and is not one that we filled from {model!r}. Leave out "
            "the model to use the field as it is, or name a new field."
        )
    return name


def _stamp(path: str) -> int:
    """A number that changes when the file does; 0 if the file is out of reach."""
    try:
        status = Path(path).stat()
    except OSError:
        return 0
    return zlib.crc32(f"{status.st_size} {status.st_mtime_ns}".encode()) or 1
