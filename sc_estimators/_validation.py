"""Input checks shared by the functions and estimators."""

from __future__ import annotations

import math
import warnings
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from pandas.api.types import infer_dtype
from sklearn.utils.validation import check_array, check_random_state, column_or_1d, validate_data

from ._device import is_on_gpu, to_host
from ._resources import check_budget_for, check_room
from ._threads import blocks

SHARED_OPTIONS = ("device", "n_jobs", "verbose", "random_state")
# `docs/limits.md` states these.
MAX_ROWS, MAX_COLUMNS = 2**31 - 1, 2**22
ROW_BYTES = 256  # A fit's results, and the row numbers, hashes and orders on the way to them.
MAX_DENSIFIED_VALUES = 2**31
MAX_CLASSES = 5_000
MAX_LOGITS = 1_500_000_000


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


def forget_fit(estimator: Any) -> None:
    """Drop an earlier fit's results, so that a refit that fails leaves no mixture of the two."""
    for name in [name for name in vars(estimator) if name.endswith("_")]:
        delattr(estimator, name)


def draw_seed(random_state: Any) -> int:
    """One integer from scikit-learn's kinds of `random_state`."""
    return int(check_random_state(random_state).randint(2**31 - 1))


def as_numpy(values: Any) -> Any:
    """A torch tensor or a CuPy array as a NumPy array; anything else as it is."""
    if not hasattr(values, "requires_grad"):
        return to_host(values)
    values = values.detach().cpu()
    is_half = values.is_floating_point() and values.element_size() < 4  # NumPy has no bfloat16.
    return (values.float() if is_half else values).numpy()


def float_type(dtype: np.dtype) -> type:
    """The smaller of float32 and float64 that holds the values of `dtype`."""
    return np.float32 if np.can_cast(dtype, np.float32) else np.float64


def is_float_array(X: Any) -> bool:
    """Whether kernels can read X in place."""
    return isinstance(X, np.ndarray) and X.dtype == float_type(X.dtype) and X.flags.c_contiguous


def as_floats(X: np.ndarray) -> np.ndarray:
    """X as a read-only, C-ordered float32 or float64 array; a view if it is of that kind."""
    X = np.ascontiguousarray(X, dtype=float_type(X.dtype)).view()
    X.flags.writeable = False  # Also gives numba one array type to compile for.
    return X


def table_shape(X: Any) -> tuple[int, int] | None:
    """The rows and columns of X, if it has some of both, and tells them without being read."""
    shape: Any = getattr(X, "shape", ())
    return (shape[0], shape[1]) if len(shape) == 2 and all(shape) else None


def check_size(
    shape: tuple[int, ...], name: str, memory: float = math.inf, row_bytes: int = ROW_BYTES
) -> None:
    """Raise if an input of this shape is past a limit."""
    if len(shape) != 2:  # scikit-learn explains.
        return
    for count, most, noun in zip(shape, (MAX_ROWS, MAX_COLUMNS), ("rows", "columns"), strict=True):
        if count > most:
            raise ValueError(f"{name} has {count:,} {noun}, past the limit of {most:,}.")
    check_budget_for(shape[0], row_bytes, memory)
    check_room(shape[0] * row_bytes, f"{name}, with {shape[0]:,} rows,", "Use fewer rows.")


def check_vectors(
    X: Any,
    name: str = "X",
    *,
    estimator: Any = None,
    reset: bool = True,
    memory: float = math.inf,
    row_bytes: int = ROW_BYTES,
) -> np.ndarray:
    """Return finite rows, `as_floats` unless that would take over a quarter of `memory`.

    Given an `estimator`, its feature count and names are recorded (`reset`) or checked. The
    caller will hold `row_bytes` for each row. Sizes are refused before any value is read.
    """
    check_size(getattr(X, "shape", ()), name, memory, row_bytes)
    X = as_numpy(X)
    options = {"accept_sparse": "csr", "ensure_all_finite": False}
    if estimator is None:
        X = check_array(X, input_name=name, **options)
    else:
        X = validate_data(estimator, X, reset=reset, **options)
    check_size(X.shape, name, memory, row_bytes)  # A list has a shape only now.
    dtype = float_type(X.dtype)
    size = math.prod(X.shape) * np.dtype(dtype).itemsize
    if sp.issparse(X):
        if math.prod(X.shape) > MAX_DENSIFIED_VALUES:
            raise ValueError(
                f"Sparse {name} of shape {X.shape} would hold more than {MAX_DENSIFIED_VALUES:,} "
                "values once dense. Reduce its columns first, for example with TruncatedSVD."
            )
        if size > memory:
            raise ValueError(
                f"Sparse {name} of shape {X.shape} would not fit max_memory once dense. Raise "
                "that, or reduce the columns first, for example with TruncatedSVD."
            )
        check_room(size, f"Sparse {name} of shape {X.shape}, once dense,")
        X = X.astype(dtype).toarray()
    if is_float_array(X):
        X = as_floats(X)
    elif size <= memory / 4:
        check_room(size, f"A copy of {name}, of shape {X.shape}, as {dtype.__name__}")
        X = as_floats(X)
    check_finite(X, name)
    return X


def row_blocks(X: Any) -> list[slice]:
    """Runs of rows so short that a temporary array for one costs little."""
    return blocks(len(X), max((2**26 if is_on_gpu(X) else 2**18) // max(X.shape[1], 1), 1))


def check_finite(X: Any, name: str) -> None:
    """Raise for NaN or infinity in a NumPy or CuPy array."""
    pieces = row_blocks(X)
    if all(np.isfinite(X[piece]).all() for piece in pieces):
        return
    is_finite = np.concatenate([to_host(np.isfinite(X[piece]).all(axis=1)) for piece in pieces])
    count, first = describe_rows(~is_finite)
    raise ValueError(f"{count} of {name} contain NaN or infinity {first}. Drop or impute them.")


def encode_labels(y: Any, n_rows: int, name: str = "y") -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted classes, and each row's position among them; -1 for None or NaN."""
    if isinstance(y, list | tuple) and any(isinstance(label, str) for label in y):
        y = np.array(y, dtype=object)  # NumPy would turn a NaN among texts into "nan".
    labels = column_or_1d(np.asarray(as_numpy(y)), warn=True)
    if len(labels) != n_rows:
        raise ValueError(f"X has {n_rows:,} rows but {name} has {len(labels):,} labels.")
    codes, classes = pd.factorize(labels, sort=True)
    numbers = classes.astype(float) if infer_dtype(classes) == "floating" else np.empty(0)
    if not (np.isfinite(numbers) & (numbers == numbers.round())).all():
        raise ValueError(
            f"Unknown label type: continuous. {name} must hold classes, but has fractions or "
            "infinity."
        )
    return classes, codes


def class_table(names: list[Any], columns: dict[str, Any]) -> pd.DataFrame:
    """A table with a row for each class, where None stays None."""
    return pd.DataFrame(columns, pd.Index(names, object if None in names else None, name="class"))


def check_training_set(
    X: Any, y: Any, subject: str, *, estimator: Any = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """`check_vectors` and `encode_labels`, for work that trains models on two or more classes.

    Sizes are refused before any value of X is read.
    """
    if y is None:
        raise ValueError(
            f"{subject} requires y to be passed, but the target y is None. "
            "Give two or more classes."
        )
    if (shape := table_shape(X)) is None:
        shape = (X := check_vectors(X, estimator=estimator)).shape
        estimator = None
    check_size(shape, "X")
    classes, codes = encode_labels(y, shape[0])
    check_training_size(shape, int((codes >= 0).sum()), len(classes), subject)
    X = check_vectors(X, estimator=estimator)
    check_class_count(len(X), len(classes), subject)
    return X, classes, codes


def check_training_size(
    shape: tuple[int, ...], n_labelled: int, n_classes: int, subject: str
) -> None:
    """Raise if the classes are too many, or the models' float32 form of the rows will not fit."""
    check_class_count(shape[0], max(n_classes, 2), subject)
    size = shape[0] * ROW_BYTES + n_labelled * shape[1] * 4
    check_room(size, f"{subject}, on {shape[0]:,} rows of {shape[1]:,} columns,")


def check_class_count(n_rows: int, n_classes: int, subject: str) -> None:
    """Raise unless a classifier can be trained on so many classes."""
    if n_classes < 2:
        raise ValueError(f"{subject} needs two or more classes; the labels hold {n_classes} class.")
    if n_classes > MAX_CLASSES or n_rows * n_classes > MAX_LOGITS:
        raise ValueError(
            f"{subject} is limited to {MAX_CLASSES:,} classes, and to {MAX_LOGITS:,} rows times "
            f"classes; the labels hold {n_classes:,} classes in {n_rows:,} rows."
        )


def warn_of_fit(estimator: Any, subject: str) -> None:
    """Warn the caller of `fit` of an estimator's `unscored_` classes, and of its `cautions_`."""
    if reasons := estimator.unscored_:
        name, reason = next(iter(reasons.items()))
        warnings.warn(
            f"{subject} {len(reasons):,} of {len(estimator.classes_):,} classes (first: {name!r}: "
            f"{reason}). See unscored_.",
            stacklevel=3,
        )
    for caution in estimator.cautions_:
        warnings.warn(caution, stacklevel=3)
