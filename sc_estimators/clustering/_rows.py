"""The rows and classes that a clusterer has seen. A fit's array is not copied."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from .._resources import Resources
from .._validation import encode_labels, float_type
from ..neighbors import Distinct, Metric, Points, distinct_rows, row_hashes


class _Stacked:
    """Two arrays that are read as one, so that the first, which may map a file, is not copied."""

    def __init__(self, first: np.ndarray, second: np.ndarray) -> None:
        self.first, self.second = first, second
        self.shape = len(first) + len(second), first.shape[1]
        self.dtype = np.result_type(float_type(first.dtype), float_type(second.dtype))
        self.itemsize = self.dtype.itemsize

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        is_second = rows >= len(self.first)
        values = (
            Points(self.first, np.where(is_second, 0, rows)).read().astype(self.dtype, copy=False)
        )
        values[is_second] = self.second[rows[is_second] - len(self.first)]
        return values


class Rows(NamedTuple):
    """`codes` are positions in `classes`, or -1. `hashes` are those of the rows seen so far."""

    values: Any
    classes: np.ndarray | None
    codes: np.ndarray
    hashes: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray, y: Any) -> Rows:
        classes, codes = (
            (None, np.zeros(len(X), np.intp)) if y is None else encode_labels(y, len(X))
        )
        return cls(X, classes, codes, np.empty(0, np.uint64))

    @property
    def names(self) -> list[Any]:
        """The groups that are clustered apart. Unlabelled rows come last."""
        if self.classes is None:
            return ["all"]
        return [*self.classes, None] if (self.codes < 0).any() else list(self.classes)

    @property
    def groups(self) -> np.ndarray:
        """Each row's position in `names`."""
        return self.codes % len(self.names)

    def copy(self) -> Rows:
        """These rows, free of the user's array."""
        return self._replace(values=Points.of(self.values).read())

    def without_values(self) -> Rows:
        return self._replace(values=None)

    def append(self, X: np.ndarray, y: Any) -> Rows:
        """These rows, and then a copy of more."""
        if y is None and self.classes is not None:
            raise ValueError("The earlier rows had classes, so give y. Use None for a missing one.")
        if y is not None and self.classes is None:
            raise ValueError("The earlier rows had no classes, so y must be None.")
        self._check_kept()
        X = Points.of(X).read()
        new, classes = Rows.of(X, y), None
        codes = np.append(self.codes, new.codes)
        if self.classes is not None and new.classes is not None:
            lists = [pd.Index(names) for names in (self.classes, new.classes) if len(names)]
            both = lists[0].append(lists[1:]).to_numpy() if lists else self.classes
            classes, positions = encode_labels(both, len(both))
            codes[len(self.codes) :] += len(self.classes) * (new.codes >= 0)
            codes = np.append(positions, -1)[codes]
        if isinstance(old := self.values, _Stacked):
            parts = old.second, X
            dtype = np.result_type(*(float_type(part.dtype) for part in parts))
            values = _Stacked(old.first, np.concatenate(parts, dtype=dtype))
        else:
            values = _Stacked(old, X)
        return Rows(values, classes, codes, self.hashes)

    def _check_kept(self) -> None:
        if self.values is None:
            raise ValueError(
                "The fitted rows are not at hand: `fit` leaves them out of a pickle or a copy. Fit "
                "again, or start with `partial_fit`, which keeps them."
            )

    def distinct(self, threads: int) -> tuple[Rows, Distinct]:
        """These rows with all their hashes, and the distinct ones of each group."""
        points = Points(self.values, np.arange(len(self.codes)))
        distinct = distinct_rows(points, self.groups, threads)
        hashes = distinct.hashes[distinct.inverse]
        _check_unchanged(hashes[: len(self.hashes)], self.hashes)
        return self._replace(hashes=hashes), distinct

    def unchanged(self, rows: np.ndarray, threads: int) -> Points:
        """Some of the rows, read in place."""
        self._check_kept()
        points = Points(self.values, rows)
        _check_unchanged(row_hashes(points, threads), self.hashes[rows])
        return points

    def keep(self, metric: Metric, rows: np.ndarray, resources: Resources) -> Points | None:
        """A copy of some rows, which outlasts changes to the user's array, if it fits."""
        return metric.keep(Points(self.values, rows), resources.memory // 3)

    def conflicts(self, copy_labels: np.ndarray) -> np.ndarray:
        """The labelled rows whose chain of near-copies holds more than one label."""
        labelled = np.flatnonzero(self.codes >= 0)
        chains, labels = copy_labels[labelled], self.codes[labelled]
        any_label = np.empty(len(self.codes), np.intp)
        any_label[chains] = labels
        return labelled[np.isin(chains, chains[labels != any_label[chains]])]


def _check_unchanged(now: np.ndarray, before: np.ndarray) -> None:
    if not np.array_equal(now, before):
        raise ValueError(
            "The array that was given to fit has changed since, and the clusterer reads its rows "
            "from there. Fit again, on an array that stays as it is."
        )
