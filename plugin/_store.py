"""Reading and writing items by ID, in bulk, wherever they live.

Writing by position goes silently wrong on a view that is sorted or filtered by the field being
written.
"""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

import bson
import fiftyone as fo
from bson import ObjectId
from bson.raw_bson import RawBSONDocument

from sc_estimators._threads import thread_map

from ._database import TEXT_ID, documents_of, reload_documents
from ._places import SAMPLES, Place

# Far below MongoDB's 16 MB for one command. The server gives each command a single core.
_BATCH_BYTES, _BATCH_ROWS, _WRITERS = 250_000, 256, 4
Row = dict[str, Any]


class Store:
    """All the items of one place. A field goes by its path in the dataset, or by its bare name."""

    def __init__(self, dataset: fo.Dataset, place: Place = SAMPLES) -> None:
        self.dataset, self.place = dataset, place
        self._documents = documents_of(dataset, bool(place.frames))
        self._labels = "$" + ".".join(filter(None, (place.field, place.members)))
        self._tags = "$$item.tags" if place.field else "$tags"

    def name(self, path: str) -> str:
        return path.removeprefix(self.place.prefix)

    def rows(self, paths: Iterable[str], query: Row | None = None, limit: int = 0) -> Iterator[Row]:
        """The `_id` and these stored values, by bare name, of the items that match a query."""
        shown = dict.fromkeys(map(self.name, paths), True) | TEXT_ID
        stages = [*self._matching(query or {}), {"$project": shown}]
        return self._documents.aggregate([*stages, {"$limit": limit}] if limit else stages)

    def read(self, path: str) -> Iterator[tuple[str, Any]]:
        """The ID and the stored, undecoded value of each item that has one."""
        name = self.name(path)
        shown = TEXT_ID | {"value": f"${name}"}
        stages = [*self._matching({name: {"$ne": None}}), {"$project": shown}]
        return ((row["_id"], row["value"]) for row in self._documents.aggregate(stages))

    def find(self, path: str, condition: Any) -> set[str]:
        """The items whose field meets a MongoDB condition, such as a value."""
        return {row["_id"] for row in self.rows([], {self.name(path): condition})}

    def has_value(self, path: str) -> bool:
        """Whether any item has a value in this field."""
        return any(self.rows([], {self.name(path): {"$ne": None}}, limit=1))

    def in_use(self, paths: Sequence[str]) -> set[str]:
        """Those of these fields that exist. A label's attributes can, without being declared."""
        declared = set(filter(self.dataset.has_field, paths))
        rest = [path for path in paths if path not in declared and self.place.field]
        names = {name for row in self._having(rest, rest) for name in row}
        return declared | {path for path in rest if self.name(path) in names}

    @cached_property
    def owners(self) -> dict[str, list[ObjectId]]:
        """For each item, the samples or frames that hold it: one, unless labels share an ID."""
        if self.place.field is None:
            return {row["_id"]: [ObjectId(row["_id"])] for row in self.rows([])}
        owners: dict[str, list[ObjectId]] = {}
        stages = [*self._unwinding(), {"$project": {"label": {"$toString": "$item._id"}}}]
        for row in self._documents.aggregate(stages):
            owners.setdefault(row["label"], []).append(row["_id"])
        return owners

    def compare(
        self, ids: Sequence[str], columns: Mapping[str, Sequence[Any]]
    ) -> tuple[set[str], set[str]]:
        """Those of `ids` that hold these values already, and the other items that hold any.

        To read an item costs the server a tenth of what it costs to write it.
        """
        names, places = list(map(self.name, columns)), {item: at for at, item in enumerate(ids)}
        wanted = list(zip(*columns.values(), strict=True))
        same, others = set(), set()
        for row in self._having(names, names):
            if (at := places.get(row["_id"])) is None:
                others.add(row["_id"])
            elif tuple(map(row.get, names)) == wanted[at]:
                same.add(row["_id"])
        return same, others

    def write(
        self,
        ids: Sequence[str],
        columns: Mapping[str, Sequence[Any]],
        tag: str | None = None,
        to_tag: Container[str] = (),
    ) -> None:
        """Set declared fields, from plain values that line up with `ids`, and tag some items."""
        names = list(map(self.name, columns))
        rows = [
            dict(zip(["_id", *names], values, strict=True))
            for values in zip(ids, *columns.values(), strict=True)
        ]
        tags, text = {"$ifNull": [self._tags, []]}, {"$literal": tag}
        tagged = {"$cond": [{"$in": [text, tags]}, tags, {"$concatArrays": [tags, [text]]}]}
        self._edit((row for row in rows if row["_id"] in to_tag), _copied(names) | {"tags": tagged})
        # The server compiles expressions anew for each document, and a sample needs none.
        changes = _copied(names) if self.place.field else None
        self._edit((row for row in rows if row["_id"] not in to_tag), changes)

    def replace(self, paths: Iterable[str], rows: Iterable[Row]) -> None:
        """Give these fields the values in `rows`. One that a row lacks is removed."""
        self._edit(rows, _copied(map(self.name, paths)))

    def clear(self, paths: Iterable[str], ids: Iterable[str]) -> None:
        """Remove the values of these fields from these items, and keep the fields."""
        self.replace(paths, _bare_rows(ids))

    def untag(self, ids: Iterable[str], tag: str) -> None:
        """Take `tag` off these items, leaving their other tags as they are."""
        others = {"$filter": {"input": self._tags, "cond": {"$ne": ["$$this", {"$literal": tag}]}}}
        self._edit(_bare_rows(ids), {"tags": others})

    def _having(self, paths: Sequence[str], shown: Sequence[str] = ()) -> Iterable[Row]:
        query = {"$or": [{self.name(path): {"$exists": True}} for path in paths]}
        return self.rows(shown, query) if paths else ()

    def _matching(self, query: Row) -> list[Row]:
        items = [*self._unwinding(), {"$replaceWith": "$item"}] if self.place.field else []
        return [*items, {"$match": query}]

    def _unwinding(self) -> list[Row]:
        return [
            {"$project": {"item": self._labels}},
            {"$unwind": "$item"},
            {"$match": {"item._id": {"$exists": True}}},
        ]

    def _edit(self, rows: Iterable[Row], changes: Row | None) -> None:
        """Set each row's item's fields to these expressions, in which the row is `$$new`.

        With None, a sample or frame takes the row's values as they are.
        """
        stamp = {"last_modified_at": datetime.now(UTC)}
        stages: list[Row] = [{"$set": stamp}] if changes is None else []
        if changes is not None and self.place.field is not None:
            rows = ({**r, "_in": owner} for r in rows for owner in self.owners.get(r["_id"], ()))
            gathered = {"_id": "$_in", "ids": {"$push": "$_id"}, "rows": {"$push": "$$ROOT"}}
            stages, changes = [{"$group": gathered}], {self.place.field: self._edited(changes)}
        update = "merge" if changes is None else [{"$set": changes | stamp}]
        merge = {"into": self._documents.name, "whenMatched": update, "whenNotMatched": "discard"}
        touched: list[Any] = []

        def batches() -> Iterator[list[RawBSONDocument]]:
            batch, size = [], 0
            for row in rows:
                touched.append(row.get("_in", row["_id"]))
                encoded = bson.encode(row | {"_id": ObjectId(row["_id"])})
                batch.append(RawBSONDocument(encoded))
                if (size := size + len(encoded)) >= _BATCH_BYTES or len(batch) == _BATCH_ROWS:
                    yield batch
                    batch, size = [], 0
            if batch:
                yield batch

        def send(batch: list[RawBSONDocument]) -> None:
            source = {"$documents": {"$literal": batch}}
            self._documents.database.aggregate([source, *stages, {"$merge": merge}])

        list(thread_map(send, batches(), _WRITERS))
        reload_documents(self.dataset, bool(self.place.frames), touched)

    def _edited(self, changes: Row) -> Row:
        """The label field, with `changes` made to the labels that `$$new.rows` name.

        The server finds each label by its ID, so edits made meanwhile are never undone.
        """
        changed: Any = "$$item"
        for name, value in changes.items():
            changed = {"$setField": {"field": name, "input": changed, "value": value}}
        changed = _let("new", {"$arrayElemAt": ["$$new.rows", "$$at"]}, changed)
        position = {"$indexOfArray": ["$$new.ids", "$$item._id"]}
        label = _let("at", position, {"$cond": [{"$lt": ["$$at", 0]}, "$$item", changed]})
        whole = f"${self.place.field}"
        if self.place.members is None:
            return _let("item", whole, label)
        labels = {self.place.members: {"$map": {"input": self._labels, "as": "item", "in": label}}}
        return {"$cond": [{"$isArray": self._labels}, {"$mergeObjects": [whole, labels]}, whole]}


def _let(name: str, value: Any, expression: Any) -> Row:
    return {"$let": {"vars": {name: value}, "in": expression}}


def _copied(names: Iterable[str]) -> Row:
    return {name: f"$$new.{name}" for name in names}


def _bare_rows(ids: Iterable[str]) -> Iterator[Row]:
    return ({"_id": item} for item in sorted(ids))
