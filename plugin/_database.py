"""Reading and writing samples by ID. Every private API of FiftyOne that we use is here.

Writing by position goes silently wrong on a view that is sorted or filtered by the field being
written, and FiftyOne's public calls are several times slower than a cursor and a merge.
"""

from __future__ import annotations

import io
import zlib
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import bson
import fiftyone as fo
import numpy as np
from bson import ObjectId, json_util
from bson.raw_bson import RawBSONDocument

from sc_estimators._threads import blocks, thread_map

# Far below MongoDB's 16 MB for one command. The server gives each command a single core.
_BATCH_BYTES, _BATCH_IDS, _WRITERS = 250_000, 2_000, 4


def dataset_of(samples: Any) -> fo.Dataset:
    """The dataset behind a collection, which must be one whose samples can be written to."""
    if not isinstance(samples, fo.Dataset | fo.DatasetView):
        raise TypeError(f"Expected a FiftyOne dataset or view, got {type(samples).__name__}.")
    if samples._is_generated:
        raise ValueError(
            "Views of patches, clips or frames are not supported. Analyze the samples themselves, "
            "or clone the view into a dataset."
        )
    if samples.media_type == "group":
        raise ValueError(
            "A grouped collection shows one slice at a time. Choose the slices to analyze with "
            "select_group_slices()."
        )
    return root_dataset(samples)


def root_dataset(samples: Any) -> fo.Dataset:
    """The dataset that holds a collection's runs."""
    return samples._root_dataset


def view_definition(samples: Any) -> str:
    """The stages of a view as text, equal for equal views; "[]" for a whole dataset."""
    return json_util.dumps(samples.view()._serialize(include_uuids=False))


def saved_view_stages(dataset: fo.Dataset, name: str) -> list[dict[str, Any]]:
    """A saved view's stages, as the App sends a view's."""
    return dataset.load_saved_view(name)._serialize()


def replace_results(dataset: fo.Dataset, results: Any) -> None:
    """Store a run's results anew. FiftyOne deletes the old ones first, so a kill loses both."""
    document = dataset._doc.runs[results.key]
    old, document.results = document.results, None
    dataset.save_run_results(results.key, results)
    old.fs.delete(old.grid_id)


def results_version(dataset: fo.Dataset, key: str) -> str:
    """Changes whenever a run's results are stored anew."""
    return str(dataset._doc.runs[key].results.grid_id)


def read_field(samples: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield the ID and the stored, undecoded value of each sample that has one."""
    pipeline = [{"$project": {"value": f"${path}"}}]
    for document in samples._aggregate(pipeline=pipeline):
        if document.get("value") is not None:
            yield str(document["_id"]), document["value"]


def pack_vector(vector: np.ndarray, stamp: bytes) -> bytes:
    """A vector as FiftyOne stores one, a compressed .npy file, with `stamp` after the array.

    NumPy reads no further than the array, so FiftyOne sees an ordinary vector. The stamp is
    written with it, lasts as long, and goes if anything else writes the vector.
    """
    file = io.BytesIO()
    np.save(file, vector)
    return zlib.compress(file.getvalue() + stamp, 1)


def read_vectors(samples: Any, path: str) -> Iterator[tuple[str, np.ndarray, bytes]]:
    """`read_field` for vectors: each sample's ID, its vector, and its stamp or else nothing."""
    # Parsing a header costs more than the data, so it is done only when the header changes.
    header, like = b"?", np.empty(0)
    for sample_id, stored in read_field(samples, path):
        if not isinstance(stored, bytes):
            yield sample_id, np.array(stored, float), b""
        elif (saved := zlib.decompress(stored)).startswith(header):
            vector = np.frombuffer(saved, like.dtype, like.size, len(header))
            yield sample_id, vector, saved[len(header) + like.nbytes :]
        else:
            vector = np.load(file := io.BytesIO(saved))
            if vector.flags.c_contiguous:
                header, like = saved[: file.tell() - vector.nbytes], vector
            yield sample_id, vector.ravel(), file.read()


def write_fields(
    dataset: fo.Dataset,
    ids: Sequence[str],
    columns: Mapping[str, Sequence[Any]],
    tag: str | None = None,
    to_tag: Container[str] = (),
) -> None:
    """Set declared fields, from plain values that line up with `ids`, and tag some of them."""
    changes: dict[str, Any] = {name: f"$$new.{name}" for name in columns}
    if tag is not None:
        tags = {"$ifNull": ["$tags", []]}
        is_due = {"$and": ["$$new._tag", {"$not": {"$in": [tag, tags]}}]}
        changes["tags"] = {"$cond": [is_due, {"$concatArrays": [tags, [tag]]}, "$tags"]}
    collection = dataset._sample_collection
    merge = {"into": collection.name, "whenMatched": [_set(changes)], "whenNotMatched": "discard"}

    def write(batch: list[RawBSONDocument]) -> None:
        collection.database.aggregate([{"$documents": {"$literal": batch}}, {"$merge": merge}])

    batches: list[list[RawBSONDocument]] = []
    room = 0
    for sample_id, *values in zip(ids, *columns.values(), strict=True):
        row = dict(
            zip(columns, values, strict=True), _id=ObjectId(sample_id), _tag=sample_id in to_tag
        )
        document = bson.encode(row)
        if len(document) > room:
            batches.append([])
            room = _BATCH_BYTES
        batches[-1].append(RawBSONDocument(document))
        room -= len(document)
    list(thread_map(write, batches, _WRITERS))
    _reload_samples(dataset, ids)


def clear_fields(dataset: fo.Dataset, names: Sequence[str], but_for: Iterable[str]) -> None:
    """Remove the values of these fields from all samples `but_for` some, and keep the fields."""
    if names:
        filled = find_ids(dataset, {"$or": [{name: {"$exists": True}} for name in names]})
        _update(dataset, filled.difference(but_for), dict.fromkeys(names, "$$REMOVE"))


def untag(dataset: fo.Dataset, ids: Iterable[str], tag: str) -> None:
    """Take `tag` off these samples, leaving their other tags as they are."""
    others = {"$filter": {"input": "$tags", "cond": {"$ne": ["$$this", tag]}}}
    _update(dataset, find_ids(dataset, {"tags": tag}).intersection(ids), {"tags": others})


def find_ids(dataset: fo.Dataset, query: dict[str, Any]) -> set[str]:
    """The samples that match a MongoDB query, in every slice of a grouped dataset."""
    return {str(sample["_id"]) for sample in dataset._sample_collection.find(query, ["_id"])}


def _update(dataset: fo.Dataset, ids: Iterable[str], changes: dict[str, Any]) -> None:
    ordered = sorted(ids)

    def update(batch: slice) -> None:
        chosen = {"_id": {"$in": list(map(ObjectId, ordered[batch]))}}
        dataset._sample_collection.update_many(chosen, [_set(changes)])

    list(thread_map(update, blocks(len(ordered), _BATCH_IDS), _WRITERS))
    _reload_samples(dataset, ordered)


def _set(changes: dict[str, Any]) -> dict[str, Any]:
    return {"$set": {**changes, "last_modified_at": datetime.now(UTC)}}


def _reload_samples(dataset: fo.Dataset, ids: Sequence[str]) -> None:
    """Bring the Sample objects that the program holds up to date."""
    fo.Sample._reload_docs(dataset._sample_collection_name, sample_ids=ids)
