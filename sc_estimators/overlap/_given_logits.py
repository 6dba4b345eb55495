"""Which of the user's columns of logits belongs to which class."""

from __future__ import annotations

import numpy as np


def logit_columns(X: np.ndarray, names: np.ndarray | None, classes: np.ndarray) -> np.ndarray:
    """Each class's column: by the columns' names, by the classes' order, or by their numbers."""
    sample = X[:: max(len(X) // 1000, 1)]
    if (sample >= 0).all() and np.allclose(sample.sum(axis=1), 1, atol=0.01):
        raise ValueError(
            "critic='precomputed' needs logits, but the rows of X are probabilities. Pass "
            "np.log(X + 1e-12)."
        )
    positions = {str(name): column for column, name in enumerate([] if names is None else names)}
    labels = classes.tolist()
    missing = [label for label in labels if str(label) not in positions]
    if not missing:
        return np.array([positions[str(label)] for label in labels])
    if len(missing) < len(labels):
        raise ValueError(f"The logits are named by class, but have no column for {missing[:5]}.")
    if X.shape[1] == len(classes):
        return np.arange(len(classes))
    if all(label in range(X.shape[1]) for label in labels):
        return classes.astype(np.intp)
    raise ValueError(
        f"critic='precomputed' needs a column of logits for each class, in sorted order, but X "
        f"has {X.shape[1]:,} columns and y has {len(classes):,} classes."
    )
