"""Which of the user's columns of logits belongs to which class."""

from __future__ import annotations

from typing import Any

import numpy as np


def logit_columns(X: np.ndarray, names: Any, y: Any, classes: np.ndarray) -> np.ndarray:
    """Each class's column: by the columns' `names`, by the classes' order, or by their numbers."""
    sample = X[:: max(len(X) // 1000, 1)]
    if (sample >= 0).all() and np.allclose(sample.sum(axis=1), 1, atol=0.01):
        raise ValueError(
            "critic='precomputed' needs logits, but the rows of X are probabilities. Pass "
            "np.log(X + 1e-12)."
        )
    labels = classes.tolist()
    # A DataFrame's default names say nothing: the labels may well start from 1.
    names = [] if names is None or list(names) == list(range(X.shape[1])) else names
    positions = {_text(name): column for column, name in enumerate(names)}
    missing = [label for label in labels if _text(label) not in positions]
    if not missing:
        return np.array([positions[_text(label)] for label in labels])
    if len(missing) < len(labels):
        raise ValueError(f"The logits are named by class, but have no column for {missing[:5]}.")
    if X.shape[1] == len(classes):
        categories = getattr(getattr(y, "dtype", None), "categories", None)
        if categories is not None and not categories.is_monotonic_increasing:
            raise ValueError(
                "The logits could follow y's categories or their sorted order. Pass a DataFrame "
                "whose columns are named by class."
            )
        return np.arange(len(classes))
    if all(label in range(X.shape[1]) for label in labels):
        return classes.astype(np.intp)
    hint = " For one logit of two classes, put a column of zeros before it." * (X.shape[1] == 1)
    raise ValueError(
        f"critic='precomputed' needs a column of logits for each class, in sorted order, but X "
        f"has {X.shape[1]:,} columns and y has {len(classes):,} classes.{hint}"
    )


def _text(name: Any) -> str:
    """A missing label turns a column of integers into floats."""
    return str(int(name) if isinstance(name, float) and name.is_integer() else name)
