"""From whatever collection the user gave to a flat view of its items, and their fields."""

from __future__ import annotations

from typing import Any

import fiftyone as fo
from pymongo.errors import DuplicateKeyError

from ._database import (
    backing_dataset,
    dataset_of,
    generators,
    root_dataset,
    source_of,
    stages_of,
    ungrouped,
)
from ._places import FRAMES, SAMPLES, Place, label_type, place_at

EMBEDDABLE = ("image", "video")
SHARED_IDS = "Labels in {!r} share an ID, so their results cannot be told apart. Give each its own."


def items_of(samples: Any, patches_field: str | None = None, embeddings: Any = None) -> Any:
    """A view with one sample for each item. Such a view comes back as it is."""
    dataset_of(samples)
    samples = ungrouped(samples)
    if samples.media_type == "group":
        samples = _default_slice(samples, patches_field, embeddings)
    if patches_field is None or (place_of(samples).prefix == f"{patches_field}."):
        return samples
    if (own := place_of(samples).field) and patches_field.removeprefix(f"{FRAMES}.") == own:
        return samples
    if (place := parts_of(samples).get(patches_field)) is None:
        known = ", ".join(parts_of(samples)) or "none"
        raise ValueError(f"There are no patches in {patches_field!r}. Fields of them: {known}.")
    try:
        return place.generate(samples)
    except DuplicateKeyError:
        raise ValueError(SHARED_IDS.format(patches_field)) from None


def place_of(samples: Any) -> Place:
    """Where a view's items live. Raise if they live nowhere but in the view."""
    dataset = root_dataset(samples)
    if backing_dataset(samples) is dataset:
        return SAMPLES
    stages = generators(stages_of(samples))
    kind, arguments = stages[-1]
    frames = None
    if config := [given["config"] or {} for name, given in stages if name == "ToFrames"]:
        frames = "video" if config[-1].get("sample_frames") == "dynamic" else "files"
    if kind == "ToFrames":
        return Place(FRAMES, frames)
    field = arguments.get("field_or_expr" if kind == "ToClips" else "field")
    if kind in ("ToPatches", "ToClips") and isinstance(field, str):
        place = place_at(dataset, f"{FRAMES}." * bool(frames) + field)
        is_single = not (arguments["config"] or {}).get("keep_label_lists")
        if place and is_single and (place.noun == "clips") == (kind == "ToClips"):
            return place._replace(frames=frames)
    raise ValueError(
        "The samples of this view are not in the dataset, so results would have nowhere to go. "
        "Use to_patches(field), to_frames(), or to_clips(field) on temporal detections; or clone "
        "the view into a dataset."
    )


def parts_of(samples: Any) -> dict[str, Place]:
    """What else could be measured within a flat view's samples, by its `patches_field`."""
    own = place_of(samples)
    if samples.media_type == "image" and own.field is None:
        wanted = dict.fromkeys(single_fields(samples.get_field_schema(flat=True)), "patches")
    elif samples.media_type == "video":
        wanted = {} if own.field else dict.fromkeys(samples.get_field_schema(), "clips")
        wanted |= {f"{FRAMES}.{name}": "patches" for name in samples.get_frame_field_schema()}
        wanted[FRAMES] = FRAMES
    else:
        return {}
    places = {path: place_at(samples, path) for path in wanted}
    return {path: place for path, place in places.items() if place and place.noun == wanted[path]}


def slices_of(samples: Any) -> list[str] | None:
    """The slices that a view's items are in, if its dataset is grouped."""
    field = root_dataset(samples).group_field
    return None if field is None else source_of(samples).distinct(f"{field}.name")


def locate(samples: Any, name: str) -> str | None:
    """The path in a view of items of the field that the user means; None if there is none.

    They may give that path, the one in the dataset, or a label's attribute by its bare name.
    """
    place = place_of(samples)
    path = place.in_view(name)
    attribute = path if path.startswith(place.view_prefix) else place.view_prefix + path
    for candidate in (attribute, path):
        if samples.has_field(candidate):
            return candidate
    parent, _, leaf = attribute.rpartition(".")
    # The attributes of a label or another embedded document need not be declared.
    can_exist = parent and leaf.isidentifier() and label_type(samples.get_field(parent))
    return attribute if can_exist and samples.match({attribute: {"$ne": None}}).limit(1) else None


def check_field(samples: Any, name: Any) -> None:
    """Raise unless the items, or the samples that they are in, have this field."""
    if not isinstance(name, str):
        raise ValueError(f"These arguments name fields, got a {type(name).__name__}.")
    if locate(samples, name) is None and not root_dataset(samples).has_field(name):
        raise ValueError(f"There is no field {name!r}.")


def own_fields(samples: Any, place: Place | None = None) -> dict[str, Any]:
    """The fields with one value for each item, by their path in a view of the items.

    The items are the collection's samples, or else those at `place` in them. The attributes that
    every label of a kind has, such as its box, are left out.
    """
    if place is None or place == SAMPLES:
        schema = samples.get_field_schema(flat=True)
    else:
        within = samples.get_frame_field_schema if place.frames else samples.get_field_schema
        start = f"{FRAMES}." * bool(place.frames)
        schema = {start + path: field for path, field in within(flat=True).items()}
        holder = schema.get(place.prefix.removesuffix("."))
        schema = {place.in_view(p): f for p, f in schema.items() if p.startswith(place.prefix)}
        if place.field is not None:
            schema[place.field] = getattr(holder, "field", holder)
    return {
        path: field
        for path, field in single_fields(schema).items()
        for parent, _, name in [path.rpartition(".")]
        if not (parent and hasattr(label_type(schema.get(parent)), name))
    }


def single_fields(schema: dict[str, Any]) -> dict[str, Any]:
    """Of a flat schema, the fields that are not inside a list."""
    lists = tuple(f"{path}." for path, field in schema.items() if isinstance(field, fo.ListField))
    return {path: field for path, field in schema.items() if not path.startswith(lists)}


def holds_vectors(field: Any) -> bool:
    if isinstance(field, fo.ListField):
        is_numeric = isinstance(field.field, fo.FloatField | fo.IntField)
        return is_numeric and not isinstance(field, fo.FrameSupportField)
    return isinstance(field, fo.VectorField | fo.ArrayField)


def vector_fields(samples: Any, place: Place | None = None) -> list[str]:
    """Those of `own_fields` that can hold a vector."""
    return [path for path, field in own_fields(samples, place).items() if holds_vectors(field)]


def _default_slice(samples: Any, patches_field: str | None, embeddings: Any) -> Any:
    """The slice on show, or if it has nothing to measure, the first that has.

    Never several: a group's samples show one scene, and would pass for copies of each other.
    """
    names = sorted(samples.group_slices, key=lambda name: name != samples.group_slice)
    if not names:
        raise ValueError("There are no samples to analyze.")

    def has_input(view: Any) -> bool:
        if patches_field is not None:
            is_offered = patches_field in parts_of(view)
            return is_offered and bool(view.exists(patches_field).limit(1))
        if isinstance(embeddings, str) and view.has_field(embeddings):
            fields = [embeddings]
        elif view.media_type in EMBEDDABLE:
            fields = ["filepath"]
        else:
            fields = vector_fields(view)
        return any(view.exists(field).limit(1) for field in fields)

    views = list(map(samples.select_group_slices, names))
    is_array = embeddings is not None and not isinstance(embeddings, str)
    return views[0] if is_array else next(filter(has_input, views), views[0])
