"""Choose a run key whose fields and tag take nothing from the user."""

from __future__ import annotations

import hashlib
from contextlib import suppress
from typing import Any

import fiftyone as fo

from ._database import view_definition
from ._fields import RESULT_FIELDS, check_name, mark_of, numbered
from ._locking import among_threads, locked
from ._places import SAMPLES, Place
from ._store import Store
from .runs import our_runs, refresh

DEFAULT_KEY = "sc"


def field_names(key: str, place: Place = SAMPLES) -> dict[str, str]:
    """Every field that a run under `key` may write, by its role."""
    return {role: f"{place.prefix}{key}_{role}" for role in RESULT_FIELDS}


def tag_name(key: str, place: Place = SAMPLES) -> str | None:
    if not place.has_tags:
        return None
    return "dominating" if key == DEFAULT_KEY else f"{key}_dominating"


def view_digest(samples: Any) -> str:
    """Equal for equal views."""
    return hashlib.sha256(view_definition(samples).encode()).hexdigest()


def check_key(
    dataset: fo.Dataset, key: str | None, view: str | None, label_field: str | None, place: Place
) -> None:
    """Raise what `choose_key` will, before the work. Only a refusal waits for other writers."""
    with suppress(ValueError), among_threads(dataset):
        choose_key(dataset, key, view, label_field, place)
        return
    with locked(dataset):  # The tag in the way may be that of a run which began a moment ago.
        refresh(dataset)
        choose_key(dataset, key, view, label_field, place)


def choose_key(
    dataset: fo.Dataset,
    key: str | None,
    view: str | None,
    label_field: str | None,
    place: Place = SAMPLES,
) -> str:
    """Check the user's key; or find our earlier one for this view, or else the next free one."""
    if place.has_tags and dataset.get_field(tags := f"{place.prefix}tags").read_only:
        raise ValueError(f"The field {tags!r} is read-only, so no {place.noun} can be tagged.")
    runs, store = our_runs(dataset), Store(dataset, place)

    def clash(key: str) -> str | None:
        if key not in runs and key in dataset.list_runs():
            return "another tool's run has that key"
        others = {name for k, run in runs.items() if k != key for name in run.fields.values()}
        names = list(field_names(key, place).values())
        users = store.in_use([name for name in names if mark_of(dataset, name) is None])
        if taken := [name for name in names if name in others or name in users]:
            return f"the field {taken[0]!r} is in use"
        tag = tag_name(key, place)
        is_ours = key in runs and (runs[key].tag, runs[key].place.prefix) == (tag, place.prefix)
        if tag is not None and not is_ours and store.find("tags", tag):
            return f"the tag {tag!r} is in use"
        return None

    if key is not None:
        check_name(key)
        if cause := clash(key):
            raise ValueError(f"Cannot write under the key {key!r}: {cause}. Choose another key.")
        return key
    for earlier, run in runs.items():
        is_same = (run.view_digest, run.label_field) == (view, label_field)
        # A run that the user named, or renamed, is theirs to keep.
        if is_same and run.automatic_key == earlier and not clash(earlier):
            return earlier
    # The clone of a view has the fields of its runs, marks and all, but not the runs.
    free = (key for key in numbered(DEFAULT_KEY) if key not in runs and not clash(key))
    return next(k for k in free if not any(map(dataset.has_field, field_names(k, place).values())))
