"""Held-out accuracy, against a model's capacity and against the number of training rows."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import ndtri

from ..critic import FOLDS, Split, deal
from ._families import Family

_HALVINGS, _FEWEST_ROWS = 4, 20


class Holdout(NamedTuple):
    """Positions in a split to train and to test on, and the chance that an interval misses."""

    split: Split
    train: np.ndarray
    test: np.ndarray
    delta: float

    def chance(self) -> float:
        """The held-out accuracy of always naming the largest class."""
        codes = self.split.codes
        return float(
            (codes[self.test] == np.bincount(codes).argmax()).sum() / max(len(self.test), 1)
        )

    def scores(self, predictions: Sequence[np.ndarray]) -> pd.DataFrame:
        """Accuracy with its Wilson interval, for each array of predictions for `test`."""
        truth = self.split.codes[self.test]
        accuracy = np.array([np.mean(codes == truth) for codes in predictions])
        low, high = wilson_interval(accuracy, self.split.take(self.test).worth(), self.delta)
        return pd.DataFrame({"accuracy": accuracy, "low": low, "high": high})


def wilson_interval(shares: np.ndarray, trials: Any, delta: float) -> tuple[np.ndarray, np.ndarray]:
    """The interval around each share of so many trials that misses with the chance `delta`."""
    pull = ndtri(delta / 2) ** 2 / np.maximum(trials, 1)
    middle = (shares + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * (shares * (1 - shares) + pull / 4)) / (1 + pull)
    return (middle - reach).clip(0, shares), (middle + reach).clip(shares, 1)


def hold_out(split: Split, delta: float) -> Holdout:
    """Test on the fold nearest its share of the rows, but for a class that lies wholly in it."""
    sizes = np.bincount(split.folds, minlength=FOLDS)
    is_test = split.folds == np.where(sizes, abs(sizes - sizes.mean()), np.inf).argmin()
    is_test &= ~np.isin(split.units, split.units[~np.isin(split.codes, split.codes[~is_test])])
    return Holdout(split, np.flatnonzero(~is_test), np.flatnonzero(is_test), delta)


def capacity_curve(
    family: Family, capacities: Sequence[Any], holdout: Holdout, advance: Callable[[float], object]
) -> pd.DataFrame:
    """A row for each capacity."""
    curve = holdout.scores(family.predict(capacities, holdout.train, holdout.test, advance))
    curve.insert(0, "capacity", pd.Series(list(capacities), dtype=object))
    return curve


def smallest_sufficient(curve: pd.DataFrame, tolerance: float) -> pd.Series:
    """The first row of a curve that is within `tolerance` of its best."""
    accuracy = curve["accuracy"].to_numpy()
    return curve.iloc[np.argmax(accuracy >= accuracy.max() - tolerance - 1e-12)]


def learning_curve(
    family: Family,
    point: pd.Series,
    holdout: Holdout,
    seed: int,
    advance: Callable[[float], object],
) -> pd.DataFrame:
    """The model at a `point` of its curve, on nested, stratified halvings of its training rows."""
    own = holdout.split.take(holdout.train)
    turns = deal(own.codes, own.units, seed)
    sizes, found = [], []
    for halvings in range(_HALVINGS, 0, -1):
        is_kept = turns % 2**halvings == 0
        if _FEWEST_ROWS <= is_kept.sum() < len(is_kept) and np.ptp(own.codes[is_kept]):
            train = holdout.train[is_kept]
            with suppress(ValueError):  # A user's model may need more rows, as neighbours do.
                found += family.predict([point["capacity"]], train, holdout.test, lambda _: None)
                sizes.append(len(train))
        advance(2**-halvings)
    curve = holdout.scores(found)
    curve.loc[len(curve)] = point[curve.columns].astype(float)
    curve.insert(0, "n_train", [*sizes, len(holdout.train)])
    return curve
