"""Checks that return Python numbers or float64 arrays, so that no NumPy integer can overflow."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np

MAX_COUNT = 1e100  # A product of three counts still fits a float.


def as_count(value: Any, name: str, least: int = 1, most: float = MAX_COUNT) -> int:
    """One whole number, exactly. A float such as 1e6 will do."""
    if not (
        _is_number(type(value))
        and (isinstance(value, Integral) or math.isfinite(value))
        and value == int(value) >= least
    ):
        raise ValueError(f"{name} must be a whole number of at least {least}, got {value!r}.")
    if int(value) > most:
        raise ValueError(f"{name} must be at most {most:g}.")
    return int(value)


def as_floats(
    values: Any, name: str, rule: str, obeys: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Numbers of any shape that each pass `obeys`, which `rule` puts in words."""
    # Read as objects, a list keeps the bools that NumPy would turn into numbers.
    array = np.asarray(values, dtype=None if hasattr(values, "dtype") else object)
    kinds = set(map(type, array.flat)) if array.dtype == object else {array.dtype.type}
    if wrong := sorted(kind.__name__ for kind in kinds if not _is_number(kind)):
        raise ValueError(f"{name} must be {rule}, got a value of type {wrong[0]}.")
    try:
        floats = array.astype(np.float64)
    except OverflowError:
        raise ValueError(f"{name} must be {rule}, got a number too large for a float.") from None
    if not (good := obeys(floats)).all():
        raise ValueError(f"{name} must be {rule}, got {array[~good][0]}.")
    return floats


def as_counts(values: Any, name: str, least: int = 1) -> np.ndarray:
    """Whole numbers of any shape."""
    rule = f"whole and from {least} to {MAX_COUNT:g}"
    return as_floats(
        values, name, rule, lambda x: (x >= least) & (x <= MAX_COUNT) & (x == x.round())
    )


def as_deltas(delta: Any) -> np.ndarray:
    return as_floats(delta, "delta", "strictly between 0 and 1", lambda x: (x > 0) & (x < 1))


def as_delta(delta: Any) -> float:
    return _single(as_deltas(delta), "delta")


def as_error(error: Any) -> float:
    errors = as_floats(error, "error", "positive and finite", lambda x: (x > 0) & (x < np.inf))
    return _single(errors, "error")


def _single(array: np.ndarray, name: str) -> float:
    if array.ndim:
        raise ValueError(f"{name} must be a single number, got shape {array.shape}.")
    return float(array)


def _is_number(kind: type) -> bool:
    return issubclass(kind, Real) and kind is not bool
