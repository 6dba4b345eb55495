"""What a critic is, and those that are the user's: a classifier, or its logits."""

from __future__ import annotations

from collections.abc import Callable
from functools import reduce
from typing import Any, Protocol

import numpy as np
from scipy.special import log_softmax
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator

from .._device import torch_device
from .._threads import blocks, serial_blas
from ..neighbors import Points
from ._calibration import Calibrator
from ._folds import FOLDS, Split
from ._user_model import UserModel

_KINDS = {"auto": ("linear", "mlp"), "linear": ("linear",), "mlp": ("mlp",)}
# Trees and neighbours give probabilities of zero. Calibration blends a low floor with a high one.
_LOW_FLOOR, _HIGH_FLOOR = 1e-12, 0.05


class Critic(Protocol):
    """Gives logits of shape (rows, classes), under which all classes are equally likely."""

    def fit(
        self, X: np.ndarray, split: Split, seed: int, advance: Callable[[float], object]
    ) -> Callable[[np.ndarray], np.ndarray]:
        """Train, and return the map from positions in `split` to their held-out logits.

        `advance` is told up to 1 in all.
        """

    def predict(self, points: Points) -> np.ndarray:
        """The logits of new rows: the mean over the folds' models."""


def check_critic(critic: Any) -> None:
    """Raise unless `critic` is one of our names, or a classifier that gives scores."""
    names = (*_KINDS, "precomputed")
    if isinstance(critic, FrozenEstimator):
        raise ValueError(
            "A frozen critic cannot be cross-fitted. Pass its logits as 'precomputed'."
        )
    gives_scores = hasattr(critic, "predict_proba") or hasattr(critic, "decision_function")
    if not (critic in names if isinstance(critic, str) else gives_scores and is_classifier(critic)):
        raise ValueError(
            f"critic must be one of {names}, or a scikit-learn classifier with predict_proba or "
            f"decision_function; got {critic!r}."
        )


def make_critic(
    critic: Any,
    classes: np.ndarray,
    chosen: np.ndarray,
    calibrate: bool,
    device: str,
    threads: int,
    for_weights: bool = False,
) -> Critic:
    """An unfitted critic for the classes at the positions `chosen`. See `NetworkCritic`."""
    if not isinstance(critic, str):
        return ClassifierCritic(critic, classes[chosen])
    if critic == "precomputed":
        return LogitCritic(calibrate, chosen)
    from ._network_critic import NetworkCritic  # torch takes seconds to import.

    return NetworkCritic(_KINDS[critic], torch_device(device), threads, for_weights)


class LogitCritic:
    """X holds logits from a model that trained at these classes' frequencies, or at equal ones."""

    def __init__(self, calibrate: bool, columns: np.ndarray | slice) -> None:
        self.calibrate, self.columns = calibrate, columns

    def fit(
        self, X: np.ndarray, split: Split, seed: int, advance: Callable[[float], object]
    ) -> Callable[[np.ndarray], np.ndarray]:
        self._priors = np.log(np.bincount(split.codes) / len(split.codes))
        self._priors -= self._priors.mean()
        calibrator = Calibrator(split.codes, seed)
        sample = X[split.rows[calibrator.rows]]
        scores = sample[:, self.columns]
        self._spread = float(scores.std(axis=1).mean()) or 1.0
        if self.calibrate:
            with serial_blas():
                self._calibration = calibrator.fit(np.broadcast_arrays(*self._candidates(sample)))
        elif calibrator.loss(scores) < calibrator.loss(scores - self._priors):
            self._priors[:] = 0
        advance(1)
        return lambda positions: self.predict(Points(X, split.rows[positions]))

    def predict(self, points: Points) -> np.ndarray:
        scores = points.values[points.rows]
        if not self.calibrate:
            return log_softmax(scores[:, self.columns] - self._priors, axis=1)
        blend = reduce(np.add, map(np.multiply, self._calibration.gains, self._candidates(scores)))
        return self._calibration.allow_for_noise(blend)

    def _candidates(self, scores: np.ndarray) -> list[np.ndarray]:
        """The priors come with either sign, since the model may have reweighted the classes."""
        scores = log_softmax(scores[:, self.columns], axis=1)
        return [scores / self._spread, self._priors, -self._priors]


class ClassifierCritic(LogitCritic):
    """A scikit-learn classifier, fitted once for each fold."""

    def __init__(self, classifier: Any, classes: np.ndarray) -> None:
        super().__init__(calibrate=True, columns=slice(None))
        self.classifier, self.classes = classifier, classes

    def fit(
        self, X: np.ndarray, split: Split, seed: int, advance: Callable[[float], object]
    ) -> Callable[[np.ndarray], np.ndarray]:
        scores = np.empty((len(split.rows), len(self.classes)), np.float32)
        self._models = []
        for fold in range(FOLDS):
            model = UserModel(
                self.classifier, X, split.take(split.folds != fold), self.classes, seed
            )
            self._models.append(model)
            own = np.flatnonzero(split.folds == fold)
            for block in blocks(len(own), 4096):
                scores[own[block]] = self._scores(model, X[split.rows[own[block]]])
            advance(1 / FOLDS)
        super().fit(scores, split._replace(rows=np.arange(len(scores))), seed, lambda share: None)
        return lambda positions: LogitCritic.predict(self, Points(scores, positions))

    def predict(self, points: Points) -> np.ndarray:
        x = points.values[points.rows]
        return super().predict(Points.of(np.mean([self._scores(m, x) for m in self._models], 0)))

    def _scores(self, fitted: UserModel, x: np.ndarray) -> np.ndarray:
        model = fitted.model
        if hasattr(model, "predict_proba"):
            found = np.log(model.predict_proba(x) + _LOW_FLOOR)
        elif (found := model.decision_function(x)).ndim == 1:
            found = np.column_stack([np.zeros(len(x)), found])
        if found.shape[1] != len(model.classes_) or not np.isfinite(found).all():
            raise ValueError(f"The critic {model!r} must give one finite score for each class.")
        scores = found.min(axis=1, keepdims=True).repeat(len(self.classes), axis=1)
        scores[:, fitted.codes(model.classes_)] = found
        return scores

    def _candidates(self, scores: np.ndarray) -> list[np.ndarray]:
        floored = np.logaddexp(log_softmax(scores, axis=1), np.log(_HIGH_FLOOR))
        return [*super()._candidates(scores), floored]
