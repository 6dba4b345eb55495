"""The fields that a run writes, and how ours are told from a user's."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import count
from typing import Any

import fiftyone as fo

from ._database import add_fields, frame_path

_MARK = "sample_complexity"

RESULT_FIELDS = {
    "cluster": (fo.IntField, "The sample's ε-cluster: all its members are within ε of each other"),
    "cluster_size": (fo.IntField, "The number of samples in its cluster"),
    "dominating": (fo.BooleanField, "Whether this sample stands for its cluster"),
    "representative": (fo.StringField, "The ID of its cluster's dominating sample"),
    "distance": (fo.FloatField, "The distance to its cluster's dominating sample"),
    "class_overlap": (fo.FloatField, "Its class's largest overlap with another, from 0 to 1"),
    "loss": (fo.FloatField, "Its held-out loss in nats: high for hard or mislabelled samples"),
    "confused_with": (fo.StringField, "The likeliest class other than its own"),
    "label": (
        fo.StringField,
        "Its class in the run, from a list, its sample or the view",
    ),
}
# Further measures add these. Each takes the first free name, so none rules a run's key out.
ADDED_FIELDS = {
    "rank": (fo.IntField, "Its place, from 0, in the order in which to spend a budget"),
    "hardness": (fo.FloatField, "From 0 to 1: high for a high loss and a small cluster"),
    "conflict": (fo.FloatField, "From 0 to 1: how strongly its neighbours bear other labels"),
    "conflicts_with": (fo.StringField, "The ID of its nearest neighbour with another label"),
    "map_point": (fo.IntField, "Its point on the panel's map, or that of the sample most like it"),
    "leaked": (fo.BooleanField, "Whether this test sample has a near-copy in training"),
    "uncovered": (fo.BooleanField, "Whether this test sample is unlike every training sample"),
    "nearest_train": (fo.StringField, "The ID of the nearest training sample"),
    "train_distance": (fo.FloatField, "The distance to the nearest training sample"),
}


def numbered(base: str, separator: str = "_") -> Iterator[str]:
    """The names to try, in turn, when one may be taken: base, base_2, base_3 and so on."""
    yield base
    yield from (f"{base}{separator}{number}" for number in count(2))


def check_name(name: Any) -> None:
    """Raise unless `name` can start the name of a field."""
    if not isinstance(name, str) or not name.isidentifier() or name.startswith("_"):
        raise ValueError(
            f"{name!r} must start with a letter, and hold only letters, digits and underscores."
        )


def declare(dataset: fo.Dataset, fields: dict[str, tuple[type, str]], **notes: Any) -> None:
    """Add those that are missing of these fields, given with their kinds and descriptions.

    Each is marked as ours, and `notes` come back from `mark_of`.
    """
    missing = {
        name: (kind, {"description": description, "info": {_MARK: {"field": name, **notes}}})
        for name, (kind, description) in fields.items()
        if not dataset.has_field(name)
    }
    add_fields(dataset, missing)


def delete_fields(dataset: fo.Dataset, names: list[str]) -> None:
    """Delete fields of samples, of frames, or of the labels in either."""
    paths = {name: frame_path(dataset, name) for name in names}
    if of_frames := [within for within in paths.values() if within is not None]:
        dataset.delete_frame_fields(of_frames)
    if of_samples := [name for name, within in paths.items() if within is None]:
        dataset.delete_sample_fields(of_samples)


def keep(dataset: fo.Dataset, name: str) -> None:
    """Note on a field of ours that the user named it, so that no clean-up removes it."""
    field = dataset.get_field(name)
    field.info = {**field.info, _MARK: {**field.info[_MARK], "keep": True}}
    field.save()


def mark_of(dataset: fo.Dataset, name: str) -> dict[str, Any] | None:
    """The notes of a field that we may write; None if it is missing, read-only or the user's."""
    field = dataset.get_field(name)
    if field is None or field.read_only:
        return None
    # A field that the user has renamed or cloned keeps its notes, but is theirs.
    return dict(field.info[_MARK]) if marked_as(field) == name else None


def marked_as(field: Any) -> str | None:
    """The path in the dataset under which we made a field, or the one that it is a copy of."""
    return (getattr(field, "info", None) or {}).get(_MARK, {}).get("field")
