"""Reading and writing samples by ID. Every private API of FiftyOne that we use is here.

Writing by position goes silently wrong on a view that is sorted or filtered by the field being
written, and FiftyOne's public calls are several times slower than a cursor and one bulk write.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

import fiftyone as fo
from bson import ObjectId, json_util
from pymongo import UpdateMany, UpdateOne

from sc_estimators._threads import blocks

# Lists of IDs go in batches, far below MongoDB's 16 MB for one command.
_ID_BATCH = 50_000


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


def read_field(samples: Any, path: str) -> Iterator[tuple[str, Any]]:
    """Yield the ID and the stored, undecoded value of each sample that has one."""
    pipeline = [{"$project": {"value": f"${path}"}}]
    for document in samples._aggregate(pipeline=pipeline):
        if document.get("value") is not None:
            yield str(document["_id"]), document["value"]


def write_fields(dataset: fo.Dataset, ids: Sequence[str], columns: Mapping[str, Sequence]) -> None:
    """Set declared fields, from plain values that line up with `ids`."""
    now = datetime.now(UTC)
    operations = [
        UpdateOne(
            {"_id": ObjectId(sample_id)},
            {"$set": dict(zip(columns, values, strict=True), last_modified_at=now)},
        )
        for sample_id, *values in zip(ids, *columns.values(), strict=True)
    ]
    dataset._bulk_write(operations, ids=ids)


def clear_fields(dataset: fo.Dataset, names: Sequence[str]) -> None:
    """Remove the values of these fields from every sample, and keep the fields."""
    if names:
        has_value = {"$or": [{name: {"$exists": True}} for name in names]}
        dataset._bulk_write([UpdateMany(has_value, [{"$unset": list(names)}, _touch()])])


def set_tag(dataset: fo.Dataset, ids: Sequence[str], tag: str, present: bool) -> None:
    """Add `tag` to these samples or take it off them, leaving their other tags as they are."""
    if present:
        condition: Any = {"$ne": tag}
        tags: Any = {"$concatArrays": [{"$ifNull": ["$tags", []]}, [tag]]}
    else:
        condition, tags = tag, {"$filter": {"input": "$tags", "cond": {"$ne": ["$$this", tag]}}}
    for batch in blocks(len(ids), _ID_BATCH):
        chosen = {"_id": {"$in": list(map(ObjectId, ids[batch]))}, "tags": condition}
        update = UpdateMany(chosen, [{"$set": {"tags": tags}}, _touch()])
        dataset._bulk_write([update], ids=ids[batch])


def tagged_ids(dataset: fo.Dataset, tag: str) -> set[str]:
    """The samples that carry `tag`, in every slice of a grouped dataset."""
    return {
        str(sample["_id"]) for sample in dataset._sample_collection.find({"tags": tag}, ["_id"])
    }


def _touch() -> dict[str, Any]:
    return {"$set": {"last_modified_at": datetime.now(UTC)}}
