"""Keep the views of patches, frames or clips that a run has met in step with its dataset.

Such a view is a copy. Left alone it would show no results, and an edit made through it would
write its stale labels back over them.
"""

from __future__ import annotations

import fiftyone as fo

from ._database import Stages, copies_of
from ._fields import mark_of, marked_as
from ._places import SAMPLES, Place, place_at
from ._store import Store


def mirror(dataset: fo.Dataset, place: Place, stages: Stages, vectors: bool = False) -> None:
    """Bring our fields, and labels' tags, into the copies that these stages made.

    Vectors that a copy has already are copied again only if `vectors` is true.
    """
    for copy in copies_of(dataset, stages, bool(place.frames)) if place.prefix else ():
        local = SAMPLES
        if place.field is not None:
            if not copy.has_field(place.field):
                continue
            local = place_at(copy, place.field) or Place(field=place.field)
        elif copy.has_field("frame_id"):  # Patches of frames hold none of their frames' fields.
            continue
        _mirror(Store(dataset, place), Store(copy, local), vectors)


def _mirror(source: Store, target: Store, vectors: bool) -> None:
    dataset, copy = source.dataset, target.dataset
    prefix, local = source.place.prefix, target.place.prefix
    within = dataset.get_frame_field_schema if source.place.frames else dataset.get_field_schema
    marks = {marked_as(field) for field in within(flat=True).values()}
    paths = [path for path in marks if path and path.startswith(prefix) and mark_of(dataset, path)]
    names = ["tags"] if source.place.field else []
    for path in sorted(paths):
        field, name = dataset.get_field(path), source.name(path)
        if "." in name:  # A field of the frames' labels, which are another place.
            continue
        if vectors or not isinstance(field, fo.VectorField) or not copy.has_field(local + name):
            notes = {"description": field.description, "info": field.info}
            copy.add_sample_field(local + name, type(field), **notes)
            names.append(name)
    gone = [
        path
        for path, field in copy.get_field_schema(flat=True).items()
        if (origin := marked_as(field)) == prefix + path.removeprefix(local)
        and not dataset.has_field(origin)
    ]
    if gone:
        copy.delete_sample_fields(gone)
    if names:
        target.replace(names, source.rows(names))
