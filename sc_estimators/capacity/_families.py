"""What a family of models is, and the user's own."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol

import numpy as np
from sklearn.base import clone, is_classifier

from ..critic import Split, UserModel


class Family(Protocol):
    """Models that differ in one parameter, their capacity, on the rows of a `Split`."""

    def predict(
        self,
        capacities: Sequence[Any],
        train: np.ndarray,
        test: np.ndarray,
        advance: Callable[[float], object],
    ) -> list[np.ndarray]:
        """Train a model of each capacity, and return the class codes that it gives `test`.

        `train` and `test` are positions in the split. `advance` is told up to 1 in all.
        """


def check_families(families: Any) -> None:
    """Raise unless `families` maps names to (classifier, parameter, values)."""
    form = "families must map each name to (classifier, parameter, values)"
    if not isinstance(families, Mapping):
        raise ValueError(f"{form}, got {families!r}.")
    for name, entry in families.items():
        if not isinstance(name, str) or not isinstance(entry, tuple | list) or len(entry) != 3:
            raise ValueError(f"{form}, got {name!r}: {entry!r}.")
        classifier, parameter, values = entry
        if not hasattr(classifier, "fit") or not is_classifier(classifier):
            raise ValueError(f"The family {name!r} needs a classifier, got {classifier!r}.")
        if parameter not in classifier.get_params():
            raise ValueError(f"The family {name!r}: {classifier!r} has no parameter {parameter!r}.")
        if isinstance(values, str) or not hasattr(values, "__len__") or not len(values):
            raise ValueError(f"The family {name!r} needs a list of values, got {values!r}.")


class EstimatorFamily:
    """A scikit-learn classifier, fitted at each value of one parameter."""

    def __init__(
        self,
        classifier: Any,
        parameter: str,
        X: np.ndarray,
        split: Split,
        classes: np.ndarray,
        seed: int,
    ) -> None:
        self._classifier, self._parameter = classifier, parameter
        self._X, self._split, self._classes, self._seed = X, split, classes, seed

    def predict(
        self,
        capacities: Sequence[Any],
        train: np.ndarray,
        test: np.ndarray,
        advance: Callable[[float], object],
    ) -> list[np.ndarray]:
        found = []
        for value in capacities:
            classifier = clone(self._classifier).set_params(**{self._parameter: value})
            fitted = UserModel(
                classifier, self._X, self._split.take(train), self._classes, self._seed
            )
            found.append(fitted.predict(self._X[self._split.rows[test]]))
            advance(1 / len(capacities))
        return found
