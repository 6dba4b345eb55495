"""Variants with classes merged or dropped."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._validation import encode_labels
from ._variant import Variant


def merge_classes(X: Any, y: Any, groups: Iterable[Iterable[Any]]) -> Variant:
    """The same rows, with each group of classes as one. All labels become text.

    Examples
    --------
    >>> merge_classes([[0], [1], [2]], ["cat", "dog", "ship"], [["cat", "dog"]]).y.tolist()
    ['cat + dog', 'cat + dog', 'ship']
    """
    classes, codes = encode_labels(y, np.shape(X)[0])
    names = np.array([*map(str, classes), None], object)
    merged = [_positions(classes, group, "Each group to merge") for group in groups]
    if not merged or min(map(len, merged)) < 2:
        raise ValueError("Give one or more groups to merge, each of two or more classes.")
    if (counts := np.bincount(np.concatenate(merged))).max() > 1:
        raise ValueError(f"The class {names[counts.argmax()]!r} is in two groups.")
    for positions in merged:
        name = " + ".join(names[positions])
        while name in names:  # A class of that name must not join in.
            name += "'"
        names[positions] = name
    return Variant(X, names[codes])


def drop_classes(X: Any, y: Any, dropped: Iterable[Any]) -> Variant:
    """The rows that are of none of these classes.

    Examples
    --------
    >>> drop_classes([[0], [1], [2]], ["cat", "dog", "ship"], ["dog"])
    Variant(X=[[0], [2]], y=['cat', 'ship'], logits=None)
    """
    classes, codes = encode_labels(y, np.shape(X)[0])
    kept = np.flatnonzero(~np.isin(codes, _positions(classes, dropped, "The classes to drop")))
    if not len(kept):
        raise ValueError("That would drop every class.")
    return Variant(X, y).take(kept)


def _positions(classes: np.ndarray, named: Any, subject: str) -> list[int]:
    if isinstance(named, str) or not isinstance(named, Iterable):
        raise ValueError(f"{subject} must be a list of classes, got {named!r}.")
    known, named = {name: code for code, name in enumerate(classes.tolist())}, list(named)
    if missing := [name for name in named if name not in known]:
        raise ValueError(f"There is no class {missing[0]!r}. The first are {list(known)[:10]}.")
    return sorted({known[name] for name in named})
