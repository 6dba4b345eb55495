"""Vectors from a model, stored in a field so that later runs reuse them."""

from __future__ import annotations

import hashlib
import os
import re
from pathlib import Path
from typing import Any

import fiftyone as fo
import numpy as np

from sc_estimators.embedding import ImageEmbedder

from ._database import dataset_of, find_ids, pack_vector, read_field, write_fields
from ._fields import check_name, declare, keep, mark_of, numbered
from ._vectors import Vectors, vectors_in_field

# Vectors are stored as they come, so that an interrupted run resumes where it stopped.
_STORE_EVERY = 1024


def embed(samples: Any, ids: list[str], named: str | None, model: str, **settings: Any) -> Vectors:
    """Reuse the stored vectors that still fit their files, and compute the rest.

    `named` is the user's name for the field, if any. `settings` go to the embedder.
    """
    if samples.media_type != "image":
        raise ValueError(
            f"Only images can be embedded, and these samples are of type {samples.media_type!r}. "
            "Name a field of vectors as the embeddings."
        )
    dataset = dataset_of(samples)
    name = _field_for(dataset, named, model)
    filepaths = dict(read_field(samples, "filepath"))
    paths = [filepaths[sample_id] for sample_id in ids]
    stamps = list(map(_stamp, paths))
    embedder = ImageEmbedder(model, **settings)
    if (mark := mark_of(dataset, name)) is None:
        vectors, missing = Vectors(ids, np.empty((len(ids), 0)), name), list(range(len(ids)))
        # The size holds for the whole field, so it must suit more than this view.
        embedder.size = embedder.size_for([path for _, path in read_field(dataset, "filepath")])
    else:
        source = samples if samples.has_field(name) else dataset
        vectors, stored = vectors_in_field(source, ids, name, settings["verbose"])
        missing, embedder.size = _outdated(dataset, name, ids, stored, stamps), mark["size"]
    vectors.model = model
    pending: list[int] = []

    def store() -> None:
        notes = {"model": model, "size": embedder.size, "keep": False}
        declare(dataset, name, fo.VectorField, f"Image vectors from {model}", **notes)
        packed = [pack_vector(vectors.values[row], stamps[row]) for row in pending]
        write_fields(dataset, [ids[row] for row in pending], {name: packed})
        pending.clear()

    for batch in embedder.batches([paths[row] for row in missing]):
        for index, cause in batch.failures.items():
            row = missing[index]
            vectors.left_out[ids[row]] = f"cannot read {paths[row]}: {cause}"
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
    if named is not None and dataset.has_field(name):
        keep(dataset, name)
    return vectors


def _outdated(
    dataset: fo.Dataset, name: str, ids: list[str], stored: list[bytes | None], stamps: list[bytes]
) -> list[int]:
    """The rows that have no vector, or one that did not come from their file as it is now."""
    if not any(stamps):  # The storage is out of reach, rather than each file deleted.
        return [row for row, stamp in enumerate(stored) if stamp is None]
    # A vector without a stamp was written by someone else. On a sample older than the field it
    # is the user's edit; on a newer one it was copied along with another sample's fields.
    older = {"created_at": {"$lte": dataset.get_field(name).created_at}}
    edited = find_ids(dataset, older) if b"" in stored else set()
    return [
        row
        for row, (was, now) in enumerate(zip(stored, stamps, strict=True))
        if not now or not (was == now or (was == b"" and ids[row] in edited))
    ]


def _field_for(dataset: fo.Dataset, name: str | None, model: str) -> str:
    """The user's field name if it is fit for this model's vectors, else the first of ours."""

    def is_fit(candidate: str) -> bool:
        mark = mark_of(dataset, candidate) or {}
        return not dataset.has_field(candidate) or mark.get("model") == model

    if name is None:
        base = "embedding_" + re.sub(r"\W", "_", model, flags=re.ASCII)
        return next(filter(is_fit, numbered(base)))
    check_name(name)
    if not is_fit(name):
        raise ValueError(
            f"The field {name!r} exists, and is not one that we filled from {model!r}. Leave out "
            "the model to use the field as it is, or name a new field."
        )
    return name


def _stamp(path: str) -> bytes:
    """Eight bytes that change when the file does; none if the file is out of reach."""
    try:
        status = Path(path).stat()
    except OSError:
        return b""
    state = os.fsencode(f"{path} {status.st_size} {status.st_mtime_ns}")
    return hashlib.sha256(state).digest()[:8]
