"""A collection's samples and their class labels."""

from __future__ import annotations

from typing import Any, NamedTuple

import fiftyone as fo
import numpy as np
import pandas as pd

from ._database import root_dataset

USUAL_LABEL_FIELD = "ground_truth"


class Listing(NamedTuple):
    """Each sample once, in order of ID, which is what settles ties between identical samples."""

    ids: list[str]
    labels: np.ndarray | None
    positions: np.ndarray
    """Where each stands in the collection, which may be sorted or may list a sample twice."""
    length: int


def list_samples(samples: Any, label_field: str | None) -> Listing:
    """Read the IDs and labels together, so that they cannot come apart."""
    paths = [] if label_field is None else [_label_path(samples, label_field)]
    listed, *names = samples.values(["id", *paths])
    if not listed:
        raise ValueError("There are no samples to analyze.")
    ids, positions = np.unique(listed, return_index=True)
    labels = np.array(names[0], object)[positions] if names else None
    return Listing(ids.tolist(), labels, positions, len(listed))


def values_of(inputs: Any, name: str) -> np.ndarray:
    """The value of a field of classes for each of a run's inputs, even if their view hides it."""
    source = inputs.samples if inputs.samples.has_field(name) else root_dataset(inputs.samples)
    listing = list_samples(source, name)
    return pd.Series(listing.labels, listing.ids, object)[inputs.ids].to_numpy()


def classification_fields(samples: Any) -> list[str]:
    """The collection's top-level Classification fields, the usual one first."""
    schema = samples.get_field_schema(embedded_doc_type=fo.Classification)
    return sorted(schema, key=lambda name: name != USUAL_LABEL_FIELD)


def group_fields(samples: Any) -> list[str]:
    """The top-level fields that could divide a class, such as a camera's name."""
    schema = samples.get_field_schema(ftype=(fo.StringField, fo.IntField, fo.BooleanField))
    return [*classification_fields(samples), *(name for name in schema if name != "filepath")]


def choose_label_field(samples: Any, label_field: str | None) -> str | None:
    """Resolve "auto" to the one field that can be meant, or to None if there is none."""
    if label_field != "auto":
        return label_field
    names = classification_fields(samples)
    # Beside a ground truth of another kind, a Classification is likely a model's prediction.
    if names and names[0] != USUAL_LABEL_FIELD:
        rivals = [*names, USUAL_LABEL_FIELD] if samples.has_field(USUAL_LABEL_FIELD) else names
        if len(rivals) > 1:
            raise ValueError(f"Several fields hold labels: {', '.join(rivals)}. Name one, or none.")
    return names[0] if names else None


def _label_path(samples: Any, label_field: str) -> str:
    """The path of the one text or integer that labels each sample."""
    field = samples.get_field(label_field)
    if field is None:
        known = ", ".join(classification_fields(samples)) or "none"
        raise ValueError(f"There is no label field {label_field!r}. Fields of classes: {known}.")
    parts = label_field.split(".")
    parents = [samples.get_field(".".join(parts[:end])) for end in range(1, len(parts))]
    if all(isinstance(parent, fo.EmbeddedDocumentField) for parent in parents):
        if getattr(field, "document_type", None) is fo.Classification:
            return f"{label_field}.label"
        if isinstance(field, fo.StringField | fo.IntField | fo.BooleanField):
            return label_field
    raise ValueError(
        f"The field {label_field!r} does not hold one class for each sample. Use a "
        "Classification, text or integer field, or no labels."
    )
