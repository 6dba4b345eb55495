"""A collection's items and their class labels."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
import pandas as pd

from ._database import project, root_dataset, stages_of
from ._fields import marked_as
from ._items import locate, own_fields, parts_of, place_of, single_fields
from ._places import ITEM_LABELS, SAMPLES, Place, across_slices, label_type
from ._store import Store

USUAL_LABEL_FIELD = "ground_truth"
# The labels that name classes, and the list in them, if they hold several.
_CLASS_LABELS = {
    **dict.fromkeys((fo.Classification, fo.Detection, fo.Polyline, fo.Keypoint)),
    fo.Classifications: "classifications",
    **{kind: members for kind, (_, members) in ITEM_LABELS.items()},
}
_CLASS_VALUES = fo.StringField | fo.IntField | fo.BooleanField


class Listing(NamedTuple):
    """Each item once, in order of ID, which is what settles ties between identical ones."""

    ids: list[str]
    labels: np.ndarray | None
    positions: np.ndarray
    """Where each stands in the collection, which may be sorted or may list a sample twice."""
    length: int
    n_multilabel: int = 0
    """How many have several labels. The class of such an item is that combination."""
    is_derived: bool = False
    """Whether no field of the items holds just these labels, which then are text."""

    def only(self, kept: np.ndarray) -> Listing:
        labels = None if self.labels is None else self.labels[kept]
        ids = np.array(self.ids)[kept].tolist()
        return self._replace(ids=ids, labels=labels, positions=self.positions[kept])


def list_samples(samples: Any, label_field: str | None) -> Listing:
    """Read the IDs and labels together, so that they cannot come apart."""
    listed, values = read_labels(samples, label_field)
    if not listed:
        raise ValueError(f"There are no {place_of(samples).noun} to analyze.")
    ids, positions = np.unique(listed, return_index=True)
    if values is None:
        return Listing(ids.tolist(), None, positions, len(listed))
    values, kinds = [values[position] for position in positions], set(map(type, values))
    place, path = place_of(samples), locate(samples, str(label_field))
    is_inherited = place != SAMPLES and not (path and f"{path}.".startswith(place.view_prefix))
    if not (is_inherited or list in kinds):
        _check_kinds(kinds, label_field)
        return Listing(ids.tolist(), np.array(values, object), positions, len(listed))
    sets = [list(flattened(value)) for value in values]
    _check_kinds({type(label) for labels in sets for label in labels}, label_field)
    labels = np.array([" + ".join(map(str, sorted({*s}))) if s else None for s in sets], object)
    n_multilabel = sum(len({*labels}) > 1 for labels in sets)
    return Listing(ids.tolist(), labels, positions, len(listed), n_multilabel, is_derived=True)


def as_shown(samples: Any, label_field: str | None, listing: Listing) -> Listing:
    """Mark the labels as derived if the view has changed any, as `map_labels` does."""
    if listing.labels is None or listing.is_derived or not stages_of(samples):
        return listing
    if (path := locate(samples, str(label_field))) is None:  # They came from the dataset.
        return listing
    place, labels = place_of(samples), listing.labels.tolist()
    store = Store(root_dataset(samples), place)
    stored = dict(store.read(place.in_dataset(label_path(samples, path))))
    if list(map(stored.get, listing.ids)) == labels:
        return listing
    texts = np.array([None if label is None else str(label) for label in labels], object)
    return listing._replace(labels=texts, is_derived=True)


def read_labels(samples: Any, name: str | None) -> tuple[list[str], list[Any] | None]:
    """The items' IDs in the view's order, and the label or list of labels that each has."""
    if name is None:
        return [row["_id"] for row in project(samples, {})], None
    if (path := locate(samples, name)) is not None:
        return _ids_and_values(samples, label_path(samples, path))
    # A patch, frame or clip has the label of the sample that it is in.
    if not root_dataset(samples).has_field(name):
        known = ", ".join(class_fields(samples)) or "none"
        raise ValueError(f"There is no label field {name!r}. Fields of classes: {known}.")
    whole = across_slices(root_dataset(samples))
    labels = dict(zip(*_ids_and_values(whole, label_path(whole, name)), strict=True))
    listed, owners = samples.values(["id", "id" if place_of(samples) == SAMPLES else "sample_id"])
    return listed, list(map(labels.get, owners))


def _ids_and_values(samples: Any, path: str) -> tuple[list[str], list[Any]]:
    """As `values` gives them. Plain text needs no conversion, and a cursor is thrice as fast."""
    fields = single_fields(samples.get_field_schema(flat=True))
    if not isinstance(fields.get(path), fo.StringField):
        return tuple(samples.values(["id", path]))
    rows = list(project(samples, {"value": f"${path}"}))
    return [row["_id"] for row in rows], [row.get("value") for row in rows]


def values_of(inputs: Any, name: str) -> np.ndarray:
    """The value of a field of classes for each of a run's inputs, even if their view hides it."""
    listing = list_samples(inputs.samples, name)
    return pd.Series(listing.labels, listing.ids, object)[inputs.ids].to_numpy()


def classification_fields(
    samples: Any, place: Place | None = None, kind: type = fo.Classification
) -> list[str]:
    """Those of `own_fields` that are Classifications, the usual one first."""
    names = [path for path, f in own_fields(samples, place).items() if label_type(f) is kind]
    return sorted(names, key=lambda name: (name != USUAL_LABEL_FIELD, "." in name))


def class_fields(samples: Any, place: Place | None = None) -> list[str]:
    """The fields that are made to hold the items' classes, the likeliest first."""
    own = (place or place_of(samples)).field
    names = classification_fields(samples, place) or classification_fields(
        samples, place, fo.Classifications
    )
    return names if own is None else [own, *(name for name in names if name != own)]


def group_fields(samples: Any, place: Place | None = None, multiple: bool = False) -> list[str]:
    """Every field that could sort the items into groups, their samples' fields too.

    With `multiple`, also those that can give an item several labels.
    """
    fields = own_fields(samples, place)
    if (place or place_of(samples)) != SAMPLES:
        inherited = own_fields(root_dataset(samples))
        fields |= {path: field for path, field in inherited.items() if path not in fields}

    def fits(field: Any) -> bool:
        if (kind := label_type(field)) in _CLASS_LABELS:
            return multiple or _CLASS_LABELS[kind] is None
        value = field.field if multiple and isinstance(field, fo.ListField) else field
        is_number = isinstance(field, fo.FrameNumberField | fo.FrameSupportField)
        return isinstance(value, _CLASS_VALUES) and not is_number and not marked_as(field)

    names = [path for path, f in fields.items() if fits(f) and path not in ("filepath", "tags")]
    return sorted(names, key=lambda name: label_type(fields[name]) is None)


def choose_label_field(samples: Any, label_field: str | None) -> str | None:
    """Resolve "auto" to the one field that can be meant, or to None if there is none."""
    if label_field is not None and not isinstance(label_field, str):
        raise ValueError(f"label_field names a field, got a {type(label_field).__name__}.")
    if label_field != "auto":
        return label_field and (locate(samples, label_field) or label_field)
    if (own := place_of(samples).field) is not None:
        return own
    names = [name for name in class_fields(samples) if "." not in name]
    is_usual = names[:1] == [USUAL_LABEL_FIELD]
    rivals = names + [USUAL_LABEL_FIELD] * (samples.has_field(USUAL_LABEL_FIELD) and not is_usual)
    if is_usual or len(rivals) == 1:
        return names[0] if names else None
    # Beside a ground truth of another kind, a Classification is likely a model's prediction.
    if names and classification_fields(samples):
        raise ValueError(f"Several fields hold labels: {', '.join(rivals)}. Name one, or none.")
    return None


def label_notes(samples: Any, label_field: str | None, listing: Listing) -> list[str]:
    """Why the classes that the items seem to have cannot be scored."""
    if listing.n_multilabel:
        return [
            f"{listing.n_multilabel:,} {place_of(samples).noun} have several labels in "
            f"{label_field!r}. Each combination is clustered apart, but overlap and capacity need "
            "one class each, and are not scored."
        ]
    parts = [path for path, place in parts_of(samples).items() if place.field]
    if label_field is None and parts:
        return [f"To score the classes in {parts[0]!r}, measure its labels as the patches field."]
    return []


def label_path(samples: Any, path: str) -> str:
    """The path of the text or integers that label each sample."""
    field = samples.get_field(path, leaf=True)
    if (kind := label_type(field)) in _CLASS_LABELS:
        return ".".join(filter(None, (path, _CLASS_LABELS[kind], "label")))
    if field is None or isinstance(field, _CLASS_VALUES | fo.ObjectIdField):
        return path
    raise _no_classes(path)


def _check_kinds(kinds: set[type], label_field: Any) -> None:
    """An attribute that is not declared can hold anything."""
    kinds = kinds - {type(None)}
    if not (kinds <= {str} or all(issubclass(kind, int) for kind in kinds)):
        raise _no_classes(label_field)


def flattened(value: Any) -> Iterator[Any]:
    if isinstance(value, list):
        for entry in value:
            yield from flattened(entry)
    elif value is not None:
        yield value


def _no_classes(path: str) -> ValueError:
    return ValueError(
        f"The field {path!r} does not hold classes. Use a Classification, text or integer field, "
        "or no labels."
    )
