"""Input checks shared by the functions and estimators."""

from __future__ import annotations

import math
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.utils.validation import check_array, check_random_state, column_or_1d, validate_data

from ._threads import blocks

MAX_DENSIFIED_VALUES = 2**31


def describe_rows(flagged: np.ndarray) -> tuple[str, str]:
    """For a boolean mask, "3 of 10,000 rows" and "(first: 17, 204, 950)"."""
    rows = np.flatnonzero(flagged)
    return f"{len(rows):,} of {len(flagged):,} rows", f"(first: {', '.join(map(str, rows[:5]))})"


def check_radius(value: Any, name: str, allow_auto: bool = False) -> None:
    """Raise unless `value` is a positive, finite number."""
    if allow_auto and isinstance(value, str) and value == "auto":
        return
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < math.inf:
        either = " or 'auto'" if allow_auto else ""
        raise ValueError(f"{name} must be a positive, finite number{either}, got {value!r}.")


def draw_seed(random_state: Any) -> int:
    """One integer from scikit-learn's kinds of `random_state`."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_numpy(values: Any) -> Any:
    """A torch tensor as an array of the same values; anything else as it is."""
    if not hasattr(values, "requires_grad"):
        return values
    values = values.detach().cpu()
    is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16.
    return (values.float() if is_half else values).numpy()


def check_vectors(
    X: Any, name: str = "X", *, estimator: Any = None, reset: bool = True
) -> np.ndarray:
    """Return finite rows as a read-only, C-ordered float32 or float64 array of the same values.

    An array that is already of that kind is not copied. Given an `estimator`, its feature
    count and names are recorded (`reset`) or checked.
    """
    X = as_numpy(X)
    options = {"accept_sparse": "csr", "ensure_all_finite": False}
    if estimator is None:
        X = check_array(X, input_name=name, **options)
    else:
        X = validate_data(estimator, X, reset=reset, **options)
    dtype = np.float32 if np.can_cast(X.dtype, np.float32) else np.float64
    if sp.issparse(X):
        if math.prod(X.shape) > MAX_DENSIFIED_VALUES:
            raise ValueError(
                f"Sparse {name} of shape {X.shape} would hold more than {MAX_DENSIFIED_VALUES:,} "
                "values once dense. Reduce its columns first, for example with TruncatedSVD."
            )
        X = X.astype(dtype).toarray()
    X = np.ascontiguousarray(X, dtype=dtype).view()
    X.flags.writeable = False  # Also gives numba one array type to compile for.
    _check_finite(X, name)
    return X


def _check_finite(X: np.ndarray, name: str) -> None:
    pieces = blocks(len(X), max(2**18 // X.shape[1], 1))
    if all(np.isfinite(X[piece]).all() for piece in pieces):
        return
    count, first = describe_rows(~np.concatenate([np.isfinite(X[p]).all(axis=1) for p in pieces]))
    raise ValueError(f"{count} of {name} contain NaN or infinity {first}. Drop or impute them.")


def encode_labels(y: Any, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them; -1 for None or NaN."""
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # NumPy would turn a NaN among texts into "nan".
    labels = column_or_1d(np.asarray(as_numpy(y)), warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows but y has {len(labels):,} labels.")
    codes, classes = pd.factorize(labels, sort=True)
    if (
        classes.dtype.kind == "f"
        and not (np.isfinite(classes) & (classes == classes.round())).all()
    ):
        raise ValueError(
            "Unknown label type: continuous. y must hold classes, but has fractions or infinity."
        )
    return classes, codes
