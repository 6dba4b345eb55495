"""A 2-D map of a run's vectors, of bounded size."""

from __future__ import annotations

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.preprocessing import normalize

from sc_estimators._defaults import N_JOBS
from sc_estimators._layout import lay_out
from sc_estimators._progress import stage
from sc_estimators._threads import blocks, serial_blas, thread_count, thread_map

from ._radius import machine_clusterer
from ._resuming import Source, metric_of, resume
from ._writing import amend_run
from .runs import AnalysisResults

DEFAULT_POINTS = 3_000
_LEAST_POINTS, _MOST_POINTS = 10, 20_000
_BLOCK = 256


def compute_map(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    max_points: int = DEFAULT_POINTS,
    verbose: bool = True,
) -> AnalysisResults:
    """Lay a run's samples out in two dimensions by t-SNE, and add that to the run as `map`.

    The run is chosen as in `probe_capacity`. Each sample's field `map_point` numbers its point:
    its own, or if it is not drawn, that of the drawn sample most like it.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    max_points : int
        Of more samples than this, so many are drawn at random. From 10 to 20,000.
    """
    check_points(max_points)
    machine = machine_clusterer(verbose, {})
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, machine, None, needs_labels=False)
    drawn = np.sort(np.random.default_rng(0).permutation(len(inputs.X))[:max_points])
    is_cosine = bool(metric_of(results))
    positions, points = _lay_out(inputs.X, drawn, is_cosine, verbose)
    numbers = {name: number for number, name in enumerate(results.classes)}
    labels = [None] * len(drawn) if inputs.labels is None else inputs.labels[drawn]
    x, y = positions.round(4).T.tolist()
    record = {"map": {"x": x, "y": y, "class": list(map(numbers.get, labels))}}
    return amend_run(results, record, inputs.ids.tolist(), {"map_point": points.tolist()}, verbose)


def check_points(count: Any) -> None:
    if not isinstance(count, Integral) or not _LEAST_POINTS <= int(count) <= _MOST_POINTS:
        raise ValueError(
            f"max_points must be a whole number from {_LEAST_POINTS} to {_MOST_POINTS:,}, "
            f"got {count!r}."
        )


def _lay_out(
    X: np.ndarray, drawn: np.ndarray, is_cosine: bool, verbose: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The drawn rows' positions, within ±1, and for every row the number of its point."""

    def read(rows: Any) -> np.ndarray:
        return normalize(X[rows].astype(float)) if is_cosine else X[rows].astype(float)

    sample, points = read(drawn), np.zeros(len(X), int)
    positions, project = lay_out(sample, 0, verbose)
    targets = project(sample).astype(np.float32)
    halves = (targets**2).sum(axis=1) / 2

    def place(block: slice) -> int:
        """The nearest target has the greatest x·t - |t|²/2, and float32 is enough for a map."""
        scores = project(read(block)).astype(np.float32) @ targets.T
        points[block] = np.subtract(scores, halves, out=scores).argmax(axis=1)
        return len(scores)

    others = blocks(len(X) if len(X) > len(drawn) else 0, _BLOCK)
    with stage("Placing the other samples", len(X), verbose) as advance, serial_blas():
        for count in thread_map(place, others, thread_count(N_JOBS)):
            advance(count)
    points[drawn] = np.arange(len(drawn))
    return positions, points
