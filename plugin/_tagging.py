"""The user's tags on items. A patch, frame or clip also counts as having its sample's."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import fiftyone as fo

from ._database import root_dataset, run_stages, stages_of
from ._items import items_of, place_of
from ._labels import flattened, read_labels
from ._mirroring import mirror
from ._places import SAMPLES, Place, across_slices
from ._store import Store
from .runs import AnalysisResults


def tags_at(dataset: fo.Dataset, place: Place) -> set[str]:
    """Every tag that an item of this place has."""
    paths = {"tags", f"{place.prefix}tags"} if place.has_tags else {"tags"}
    return {tag for path in paths for tag in across_slices(dataset).distinct(path)}


def items_by_value(samples: Any, field: str | None = None) -> dict[Any, list[str]]:
    """The IDs in a view of items under each of their tags, or of their values in `field`."""
    place = place_of(samples)
    if field is not None:
        ids, values = read_labels(samples, field)
    elif place == SAMPLES:
        ids, values = samples.values(["id", "tags"])
    else:  # The view's copy of its samples' tags may be out of date.
        ids, owners = samples.values(["id", "sample_id"])
        dataset = root_dataset(samples)
        theirs, own = (dict(Store(dataset, at).read("tags")) for at in (SAMPLES, place))
        values = [[own.get(i), theirs.get(owner)] for i, owner in zip(ids, owners, strict=True)]
    found: dict[Any, list[str]] = {}
    for item, value in zip(ids, values or (), strict=True):
        for name in set(flattened(value)):
            found.setdefault(name, []).append(item)
    return found


def items_within(samples: Any, other: Any) -> list[str]:
    """The IDs in a view of items that another view has too, or has the samples of."""
    wanted = set(items_of(other).values("id"))
    ids, owners = samples.values(["id", "id" if place_of(samples) == SAMPLES else "sample_id"])
    return [i for i, owner in zip(ids, owners, strict=True) if i in wanted or owner in wanted]


def tag_items(results: AnalysisResults, ids_by_tag: Mapping[str, Sequence[str]]) -> None:
    """Give tags that the run does not own to some of its samples, or labels."""
    dataset, place = root_dataset(results.samples), results.config.place
    store = Store(dataset, place)
    for tag, ids in ids_by_tag.items():
        store.write(ids, {}, tag, set(ids))
    mirror(dataset, place, stages_of(results.samples) + run_stages(dataset, results.key))
