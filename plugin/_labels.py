"""Where a collection keeps its class labels."""

from __future__ import annotations

from typing import Any

import fiftyone as fo

USUAL_LABEL_FIELD = "ground_truth"


def classification_fields(samples: Any) -> list[str]:
    """The collection's top-level Classification fields, the usual one first."""
    schema = samples.get_field_schema(embedded_doc_type=fo.Classification)
    return sorted(schema, key=lambda name: name != USUAL_LABEL_FIELD)


def choose_label_field(samples: Any, label_field: str | None) -> str | None:
    """Resolve "auto" to the one field that can be meant, or to None if there is none."""
    if label_field != "auto":
        return label_field
    names = classification_fields(samples)
    if len(names) > 1 and names[0] != USUAL_LABEL_FIELD:
        raise ValueError(f"Several fields hold classes: {', '.join(names)}. Name the label field.")
    return names[0] if names else None


def label_path(samples: Any, label_field: str) -> str:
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
