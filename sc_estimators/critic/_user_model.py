"""A scikit-learn classifier of the user's, fitted on some rows of a split."""

from __future__ import annotations

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ._folds import Split


class UserModel:
    """`model` is a fitted copy. It sees an array, and the labels that `class_weight` may name."""

    def __init__(
        self, classifier: Any, X: np.ndarray, split: Split, classes: np.ndarray, seed: int
    ) -> None:
        labels = classes.tolist()  # scikit-learn refuses numbers held as objects, and other kinds.
        is_plain = all(isinstance(label, str | Real) for label in labels)
        self._labels = np.array(labels) if is_plain else np.arange(len(labels))
        model = clone(classifier)
        for name, value in model.get_params().items():
            parameter = name.rpartition("__")[2]
            if parameter == "random_state" and value is None:  # So that two runs agree.
                model.set_params(**{name: seed})
            elif (
                parameter == "decision_function_shape"
            ):  # Three pairs would pass for three classes.
                model.set_params(**{name: "ovr"})
        # Rows come class after class, which a model that learns online must not see.
        split = split.take(np.random.default_rng(seed).permutation(len(split.rows)))
        self.model = model.fit(X[split.rows], self._labels[split.codes])

    def predict(self, x: np.ndarray) -> np.ndarray:
        """The class codes that the model gives to rows."""
        return self.codes(self.model.predict(x))

    def codes(self, labels: np.ndarray) -> np.ndarray:
        """The class codes of labels that the model gives."""
        return pd.Index(self._labels).get_indexer(np.ravel(labels))
