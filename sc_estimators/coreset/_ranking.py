"""One ranking of all rows, and how much of it a budget takes."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np

from .._threads import serial_blas, thread_map
from ..critic import Split
from ..neighbors import Advance, Points
from ._herding import MOST_ROWS, herd
from ._interleave import interleave


def check_amount(budget: Any, name: str = "budget") -> None:
    """Raise unless `budget` is a count or a share."""
    most = np.inf if isinstance(budget, Integral) else 1
    if isinstance(budget, bool) or not isinstance(budget, Real) or not 0 < float(budget) <= most:
        raise ValueError(
            f"{name} must be a whole number of rows from 1 up, or a share of them above 0 and up "
            f"to 1.0, got {budget!r}."
        )


def budget_count(budget: Any, n_rows: int) -> int:
    """The rows that a budget buys: at least one, and at most all."""
    check_amount(budget)
    return (
        min(int(budget), n_rows) if isinstance(budget, Integral) else max(round(budget * n_rows), 1)
    )


@serial_blas()
def rank_rows(
    X: np.ndarray, split: Split, weights: np.ndarray, cosine: bool, threads: int, advance: Advance
) -> np.ndarray:
    """The rows of `split`, each class herded toward its `weights`, and every prefix stratified."""
    spans, orders = split.spans(), {}

    def rank(span: slice, threads: int = 1, advance: Advance = lambda rows: None) -> np.ndarray:
        rows = split.rows[span]
        return rows[herd(Points(X, rows), weights[span], cosine, threads, advance)]

    small = [span for span in spans if span.stop - span.start <= MOST_ROWS]
    for span, order in zip(small, thread_map(rank, small, threads), strict=True):
        orders[span.start] = order
        advance(len(order))
    ranked = [orders[s.start] if s.start in orders else rank(s, threads, advance) for s in spans]
    return interleave(ranked, list(map(len, ranked)))
