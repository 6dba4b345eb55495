"""Compare a test set with a training set: leaks, and coverage in both directions."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .._defaults import DEVICE, MAX_MEMORY, METRIC, N_JOBS
from .._progress import stage
from .._resources import check_room
from .._validation import class_table, encode_labels
from ..clustering import Rows
from ..neighbors import Points, coverage_radius, distinct_rows, find_nearest, leak_radius, touching
from ._setting import Setting


@dataclass(frozen=True, repr=False, eq=False)
class SplitComparison:
    """What `compare_splits` found. The arrays have an entry for each test row.

    Attributes
    ----------
    nearest : ndarray of int
        The nearest training row, of any class; the first of identical ones.
    distances : ndarray of float
        The distance to it.
    leaked : ndarray of bool
        Whether that is below `copy_eps`.
    uncovered : ndarray of bool
        Whether it is `eps` or more, or the row's class is one that training lacks.
    coverage : DataFrame
        For each class, or for "all": `train_samples`, `test_samples`, and how many of those are
        `leaked` and `uncovered`. `test_covered` is the share of its test rows within `eps` of a
        training row of that class, and `train_covered` the reverse. An unlabelled row counts as
        of any class.
    eps, copy_eps : float
    """

    nearest: np.ndarray
    distances: np.ndarray
    leaked: np.ndarray
    uncovered: np.ndarray
    coverage: pd.DataFrame
    eps: float
    copy_eps: float

    def __repr__(self) -> str:
        return (
            f"SplitComparison({len(self.leaked):,} test rows: {self.leaked.sum():,} leaked at "
            f"copy_eps={self.copy_eps:.3g}, {self.uncovered.sum():,} uncovered at "
            f"eps={self.eps:.3g})"
        )


def compare_splits(
    X_train: Any,
    X_test: Any,
    y_train: Any = None,
    y_test: Any = None,
    eps: float | str = "auto",
    copy_eps: float | str = "auto",
    *,
    metric: str | Callable[..., float] = METRIC,
    device: str = DEVICE,
    n_jobs: int | None = N_JOBS,
    max_memory: float | str = MAX_MEMORY,
    verbose: bool = False,
) -> SplitComparison:
    """Find the test rows that leak from training, and those that lie outside it.

    The leaks equal a float64 brute force's, and nothing depends on the order of the rows.

    Parameters
    ----------
    X_train, X_test : array-like of shapes (n, d) and (m, d)
    y_train, y_test : array-like, optional
        Classes, for the coverage of each.
    eps : float or "auto"
        The radius of coverage. "auto" is the one within which 95% of training rows have another,
        so about 5% of test rows are uncovered where both sets are drawn alike.
    copy_eps : float or "auto"
        The radius of leaks. "auto" reaches re-encoded and resized images, and by chance up to
        a row in a hundred. It is wider than `EpsilonClusterer`'s.
    metric, device, n_jobs, max_memory, verbose
        As in `epsilon_graph`.

    Examples
    --------
    >>> r = compare_splits([[0.0], [5.0]], [[5.01], [6.0], [20.0]], eps=2.0, copy_eps=0.1)
    >>> r.nearest, r.leaked, r.uncovered
    (array([1, 1, 1]), array([ True, False, False]), array([False, False,  True]))
    """
    setting = Setting.of(metric, device, n_jobs, max_memory, eps=eps, copy_eps=copy_eps)
    measure, resources, threads = *setting, setting.resources.threads
    A, B = setting.check(X_train, "X_train"), setting.check(X_test, "X_test")
    if A.shape[1] != B.shape[1]:
        raise ValueError(f"X_train has {A.shape[1]} columns but X_test has {B.shape[1]}.")
    _check_column_names(X_train, X_test)
    rows = _stack(A, B, y_train, y_test)
    train, test = (distinct_rows(Points.of(X), np.zeros(len(X), np.intp), threads) for X in (A, B))
    if copy_eps == "auto":
        copy_eps = leak_radius(measure, rows.distinct(threads)[1], threads)
        copy_eps = copy_eps if eps == "auto" else min(copy_eps, float(eps))
    if eps == "auto":
        eps = coverage_radius(measure, train.points, float(copy_eps), threads)
    eps, copy_eps = float(eps), float(copy_eps)

    with stage("Comparing splits", 1, verbose) as advance:
        found = find_nearest(measure, test.points, train.points, copy_eps, resources, advance)
    nearest = train.points.take(found)
    distances = measure.paired(test.points, nearest, threads)[test.inverse]
    known, codes = np.split(rows.codes, [len(A)])
    is_new_class = (codes >= 0) & ~np.isin(codes, known) & (known >= 0).all()
    leaked, uncovered = distances < copy_eps, (distances >= eps) | is_new_class
    with stage("Measuring coverage", len(A) + len(B), verbose) as advance:
        covered = _covered(setting, A, B, known, codes, eps, advance)
    coverage = _tabulate(rows, covered, leaked, uncovered)
    return SplitComparison(
        nearest.rows[test.inverse], distances, leaked, uncovered, coverage, eps, copy_eps
    )


def _check_column_names(X_train: Any, X_test: Any) -> None:
    names = [list(X.columns) for X in (X_train, X_test) if hasattr(X, "columns")]
    if len(names) == 2 and names[0] != names[1]:
        a, b = next(pair for pair in zip(*names, strict=True) if pair[0] != pair[1])
        raise ValueError(f"X_train has the column {a!r} where X_test has {b!r}.")


def _stack(A: np.ndarray, B: np.ndarray, y_train: Any, y_test: Any) -> Rows:
    """The training rows and then the test rows, with one list of classes."""
    check_room(B.nbytes, "A copy of X_test", "Compare it a part at a time.")
    if y_train is None and y_test is None:
        return Rows.of(A, None).append(B, None)
    labels = [[None] * len(X) if y is None else y for X, y in ((A, y_train), (B, y_test))]
    sides = zip((A, B), labels, ("y_train", "y_test"), strict=True)
    a, b = (encode_labels(y, len(X), name)[0].tolist() for X, y, name in sides)
    if a and b and not {isinstance(c, str) for c in a} & {isinstance(c, str) for c in b}:
        raise ValueError(  # Every test row would be of a class that training lacks.
            f"y_train has labels such as {a[0]!r}, but y_test such as {b[0]!r}. Give both as "
            "text, or both as numbers."
        )
    return Rows.of(A, labels[0]).append(B, labels[1])


def _covered(
    setting: Setting,
    A: np.ndarray,
    B: np.ndarray,
    known: np.ndarray,
    codes: np.ndarray,
    eps: float,
    advance: Callable[[float], object],
) -> tuple[np.ndarray, np.ndarray]:
    """Which rows of each side have one within `eps` on the other that may be of their class."""
    covered = np.zeros(len(A), bool), np.zeros(len(B), bool)
    train, test = (pd.Series(side).groupby(side).indices for side in (known, codes))
    pairs = [(train[code], test[code]) for code in train if code in test and code >= 0]
    pairs += [(np.flatnonzero(known < 0), np.arange(len(B)))]
    pairs += [(np.flatnonzero(known >= 0), np.flatnonzero(codes < 0))]
    for a, b in pairs:
        if len(a) and len(b):
            found = touching(setting.metric, Points(A, a), Points(B, b), eps, setting.resources)
            covered[0][a[found[0]]] = covered[1][b[found[1]]] = True
            advance(len(a) + len(b))
    return covered


def _tabulate(
    rows: Rows, covered: tuple[np.ndarray, np.ndarray], leaked: np.ndarray, uncovered: np.ndarray
) -> pd.DataFrame:
    train, test = np.split(rows.groups, [len(covered[0])])

    def count(groups: np.ndarray) -> np.ndarray:
        return np.bincount(groups, minlength=len(rows.names))

    with np.errstate(invalid="ignore"):
        columns = {
            "train_samples": count(train),
            "test_samples": count(test),
            "leaked": count(test[leaked]),
            "uncovered": count(test[uncovered]),
            "test_covered": count(test[covered[1]]) / count(test),
            "train_covered": count(train[covered[0]]) / count(train),
        }
    return class_table(rows.names, columns)
