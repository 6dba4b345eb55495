"""Vectors from a model, stored in a field so that later runs reuse them."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any

import fiftyone as fo
import numpy as np

from ._database import backing_dataset, dataset_of, pack_vector, project, stored_schema
from ._fields import check_name, declare, keep, mark_of, numbered
from ._items import EMBEDDABLE, place_of
from ._locking import locked
from ._models import embedder_for, model_name
from ._pictures import Media, Reader, media_expressions, media_of
from ._places import SAMPLES, Place, across_slices
from ._store import Store
from ._vectors import Vectors, blank_vectors, vectors_in_field
from .runs import refresh

# Vectors are stored as they come, so that an interrupted run resumes where it stopped.
_STORE_EVERY = 1024


def embed(samples: Any, ids: list[str], named: str | None, model: Any, **settings: Any) -> Vectors:
    """Reuse the stored vectors that still fit their pictures, and compute the rest.

    `named` is the user's name for the field, if any. `settings` go to the embedder.
    """
    dataset, place = dataset_of(samples), place_of(samples)
    if samples.media_type not in (*EMBEDDABLE, "mixed"):
        raise ValueError(
            "Only images and videos can be embedded, and these samples are of type "
            f"{samples.media_type!r}. Name a field of vectors as the embeddings."
        )
    store, title, found = Store(dataset, place), str(model_name(model)), pictures(samples, place)
    name, media = _field_for(store, named, title), [found[item] for item in ids]
    stamps = [item.stamp() for item in media]
    embedder, reader = embedder_for(model, **settings), Reader()
    if (mark := mark_of(dataset, name)) is None:
        vectors, missing = Vectors(ids, np.empty((len(ids), 0)), name), list(range(len(ids)))
        # The size holds for the whole field, so it must suit more than this view.
        others = pictures(across_slices(backing_dataset(samples)), place).values()
        embedder.size = embedder.size_for([item.sources(reader)[0] for item in others])
    else:
        # A generated view is a copy, which may lack the newest vectors.
        source = samples if place == SAMPLES and samples.has_field(name) else store
        vectors, stored = vectors_in_field(source, ids, name, settings["verbose"])
        missing, embedder.size = _outdated(store, name, ids, stored, stamps), mark["size"]
    vectors.model = title
    pending: list[int] = []
    schema = None

    def save() -> None:
        nonlocal schema
        notes = {"model": title, "size": embedder.size}
        packed = [pack_vector(vectors.values[row], stamps[row]) for row in pending]
        with locked(dataset, settings["verbose"]):
            if stored_schema(dataset) != schema:  # Someone may have made or deleted the field.
                refresh(dataset)
                if store.in_use([name]) and notes.items() - (mark_of(dataset, name) or {}).items():
                    raise ValueError(f"The field {name!r} was made by someone else meanwhile.")
                description = f"Image vectors from {title}"
                declare(dataset, {name: (fo.VectorField, description)}, **notes, keep=False)
                schema = stored_schema(dataset)
            store.write([ids[row] for row in pending], {name: packed})
        pending.clear()

    missing.sort(key=lambda row: media[row][:2])  # Then each file is opened once.
    for row, outcome in outcomes(embedder, ((row, media[row].sources(reader)) for row in missing)):
        if isinstance(outcome, str):
            vectors.left_out.setdefault(ids[row], f"cannot read {media[row].path}: {outcome}")
            continue
        if not vectors.values.size:
            vectors.values = blank_vectors(len(ids), len(outcome))
        vectors.values[row] = outcome
        pending.append(row)
        if len(pending) >= _STORE_EVERY:
            save()
    if pending:
        save()
    if named is not None and not (mark_of(dataset, name) or {"keep": True})["keep"]:
        with locked(dataset, settings["verbose"]):
            refresh(dataset)
            if mark_of(dataset, name):
                keep(dataset, name)
    return vectors


def pictures(samples: Any, place: Place) -> dict[str, Media]:
    """The picture of each item."""
    # Clips have a support and the ID of their video, and so does a dataset cloned from them.
    has_support = samples.has_field("support") and samples.has_field("sample_id")
    rows = project(samples, media_expressions(place))
    return {row["_id"]: media_of(row, place, has_support) for row in rows}


def outcomes(
    embedder: Any, items: Iterable[tuple[int, list[Any]]]
) -> Iterator[tuple[int, np.ndarray | str]]:
    """Each row's vector, from all of its images; or why one of them cannot be read."""
    sources = [(row, len(images), image) for row, images in items for image in images]
    parts: dict[int, list[np.ndarray]] = {}
    for batch in embedder.batches([image for _, _, image in sources]):
        yield from ((sources[index][0], cause) for index, cause in batch.failures.items())
        for index, vector in zip(batch.indices, batch.vectors, strict=True):
            row, count, _ = sources[index]
            parts.setdefault(row, []).append(vector)
            if len(parts[row]) == count:
                yield row, _mean(parts.pop(row))


def _mean(vectors: list[np.ndarray]) -> np.ndarray:
    """Their mean direction at their mean length: else all varied videos would lie close."""
    if len(vectors) == 1:
        return vectors[0]
    mean = np.mean(vectors, axis=0)
    return mean * (np.linalg.norm(vectors, axis=1).mean() / (np.linalg.norm(mean) or 1))


def _outdated(
    store: Store, name: str, ids: list[str], stored: list[bytes | None], stamps: list[bytes]
) -> list[int]:
    """The rows that have no vector, or one that did not come from their picture as it is now."""
    if not any(stamps):  # The storage is out of reach, rather than each file deleted.
        return [row for row, stamp in enumerate(stored) if stamp is None]
    # A vector without a stamp was written by someone else. On a sample older than the field it
    # is the user's edit; on a newer one it was copied along with another sample's fields. A
    # label has no age, and any edit to its list may rewrite its vector.
    older = {"$lte": store.dataset.get_field(name).created_at}
    edited = store.find("created_at", older) if b"" in stored else set()
    return [
        row
        for row, (was, now) in enumerate(zip(stored, stamps, strict=True))
        if not now or not (was == now or (was == b"" and ids[row] in edited))
    ]


def _field_for(store: Store, name: str | None, model: str) -> str:
    """The user's field if it is fit for this model's vectors, else the first of ours."""
    place = store.place

    def is_fit(path: str) -> bool:
        return (mark_of(store.dataset, path) or {}).get("model") == model or not store.in_use(
            [path]
        )

    if name is None:
        base = "embedding_" + re.sub(r"\W", "_", model, flags=re.ASCII)
        return next(filter(is_fit, numbered(place.prefix + base)))
    check_name(bare := place.in_view(name).removeprefix(place.view_prefix))
    if not is_fit(place.prefix + bare):
        raise ValueError(
            f"The field {name!r} exists, and is not one that we filled from {model!r}. Leave out "
            "the model to use the field as it is, or name a new field."
        )
    return place.prefix + bare
