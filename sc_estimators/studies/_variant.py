"""One version of a dataset."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from .._indexing import take_rows


class Variant(NamedTuple):
    """Vectors of shape (n, d), their classes, and a model's logits if it is to be the critic."""

    X: Any
    y: Any = None
    logits: Any = None

    def take(self, rows: np.ndarray) -> Variant:
        """Only these rows."""
        return Variant(*(take_rows(part, rows) for part in self))


def check_variants(variants: Any) -> dict[str, Variant]:
    """Named variants, from a mapping of variants or of plain tuples."""
    if not isinstance(variants, Mapping) or not variants:
        raise ValueError("variants must be a dict from each name to (X, y), with one or more.")
    for name, variant in variants.items():
        if not isinstance(variant, tuple) or not 1 <= len(variant) <= len(Variant._fields):
            raise ValueError(
                f"The variant {name!r} must be a tuple (X, y), got a {type(variant).__name__}."
            )
    return {name: Variant(*variant) for name, variant in variants.items()}
