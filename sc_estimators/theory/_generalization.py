"""VC and Hoeffding bounds on the gap between measured and true error.

The VC bounds are for two classes, and loose. The forms are those of Stanley Chan's lecture
"Sample and Model Complexity" (Purdue ECE 595, 2020).
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from ._arguments import MAX_COUNT, as_count, as_counts, as_delta, as_deltas, as_error, as_floats

DELTA = 0.05
"""The default chance that a bound fails."""

MAX_BITS = 1_000_000


def sauer_bound(n_samples: int, vc_dimension: int) -> int:
    """Sauer's bound on the ways to label N samples: the sum of C(N, i) for i = 0 … d.

    Costs d steps on integers as long as the result.

    >>> sauer_bound(4, 3)
    15
    """
    n, d = as_count(n_samples, "n_samples"), as_count(vc_dimension, "vc_dimension", least=0)
    if d >= n:
        _check_bits(n)
        return 1 << n
    _check_bits(min(n, d * math.log2(math.e * n / max(d, 1))))
    total = term = 1
    for i in range(d):
        term = term * (n - i) // (i + 1)
        total += term
    return total


def polynomial_bound(n_samples: int, vc_dimension: int) -> int:
    """N**d + 1, which is never below `sauer_bound`.

    >>> polynomial_bound(4, 3)
    65
    """
    n, d = as_count(n_samples, "n_samples"), as_count(vc_dimension, "vc_dimension", least=0)
    _check_bits(d * math.log2(n))
    return n**d + 1


def vc_error_bar(
    n_samples: ArrayLike, vc_dimension: ArrayLike, delta: ArrayLike = DELTA
) -> float | np.ndarray:
    """How far true error can exceed training error, with probability at least 1 − δ.

    This is sqrt(8 / N · ln(4 ((2N)**d + 1) / δ)). The arguments broadcast; scalars give a float.

    >>> vc_error_bar([100, 1000], 1, delta=0.1).round(3)
    array([0.848, 0.301])
    """
    n, d = as_counts(n_samples, "n_samples"), as_counts(vc_dimension, "vc_dimension", least=0)
    deltas = as_deltas(delta)
    try:
        np.broadcast(n, d, deltas)
    except ValueError:
        raise ValueError(
            "n_samples, vc_dimension and delta must broadcast together, "
            f"got shapes {n.shape}, {d.shape} and {deltas.shape}."
        ) from None
    bar = _vc_bar(n, d, deltas)
    return bar if bar.ndim else float(bar)


def vc_sample_size(
    vc_dimension: int,
    error: float,
    delta: float = DELTA,
    *,
    start: int = 1000,
    steps: int | None = None,
) -> int:
    """The training samples that bring `vc_error_bar` down to `error`.

    A step is N ← 8 / error² · ln(4 ((2N)**d + 1) / δ), rounded to the nearest integer, from
    N = `start`. With `steps=None` the fixed point is rounded up instead, which gives the least N
    whose error bar is at most `error`, whatever the start.

    >>> vc_sample_size(3, 0.1, 0.1, steps=1), vc_sample_size(3, 0.1, 0.1)
    (21193, 29300)
    """
    d = float(as_count(vc_dimension, "vc_dimension", least=0))
    error, delta, size = as_error(error), as_delta(delta), as_count(start, "start")
    # Bisection finds the fixed point to the last integer, where rounded steps can stop one off.
    enough = _least(lambda n: _vc_bar(n, d, delta) <= error)
    if steps is None:
        return enough
    for _ in range(as_count(steps, "steps", least=0)):
        previous, size = size, max(round(size * (_vc_bar(float(size), d, delta) / error) ** 2), 1)
        if abs(size - previous) <= size * 1e-14:
            break
    return size


def max_vc_dimension(n_samples: int, error: float, delta: float = DELTA) -> int:
    """The largest VC dimension whose `vc_error_bar` is at most `error`, or 0 if there is none.

    >>> max_vc_dimension(29_300, 0.1, 0.1)
    3
    """
    n, error, delta = float(as_count(n_samples, "n_samples")), as_error(error), as_delta(delta)
    return _least(lambda d: _vc_bar(n, d, delta) > error) - 1


def rule_of_thumb_size(vc_dimension: int) -> int:
    """Ten samples for each unit of VC dimension: a habit of practice, with no guarantee."""
    return 10 * as_count(vc_dimension, "vc_dimension", least=0)


def linear_vc_dimension(n_features: int) -> int:
    """The VC dimension of a two-class linear classifier with an intercept, `n_features` + 1."""
    return as_count(n_features, "n_features", least=0) + 1


def tradeoff_curve(
    n_samples: int, vc_dimensions: ArrayLike, train_errors: ArrayLike, delta: float = DELTA
) -> pd.DataFrame:
    """A row for each model, in the order given: its training error, error bar and their sum.

    >>> tradeoff_curve(1000, [1, 20], [0.3, 0.1]).round(2)
       vc_dimension  train_error  error_bar  bound  vacuous
    0             1          0.3       0.31   0.61    False
    1            20          0.1       1.12   1.22     True
    """
    dimensions = as_counts(vc_dimensions, "vc_dimensions", least=0)
    errors = as_floats(train_errors, "train_errors", "from 0 to 1", lambda x: (x >= 0) & (x <= 1))
    if dimensions.ndim != 1 or dimensions.shape != errors.shape:
        raise ValueError(
            "vc_dimensions and train_errors must be one-dimensional and of equal length, "
            f"got shapes {dimensions.shape} and {errors.shape}."
        )
    bars = _vc_bar(float(as_count(n_samples, "n_samples")), dimensions, as_delta(delta))
    return pd.DataFrame(
        {
            "vc_dimension": [int(d) for d in dimensions],
            "train_error": errors,
            "error_bar": bars,
            "bound": errors + bars,
            "vacuous": errors + bars >= 1,
        }
    )


def hoeffding_error_bar(n_samples: int, delta: float = DELTA, n_hypotheses: int = 1) -> float:
    """How far test error can lie from true error, either way: sqrt(ln(2M / δ) / 2N).

    It holds for all M = `n_hypotheses` models at once, if they were fixed before the test.

    >>> round(hoeffding_error_bar(10_000), 4)
    0.0136
    """
    n = as_count(n_samples, "n_samples")
    return _hoeffding_bar(n, as_delta(delta), _log_tails(n_hypotheses))


def hoeffding_probability(n_samples: int, error: float, n_hypotheses: int = 1) -> float:
    """A bound on the chance that any test error is off by over `error`: 2M exp(−2N error²), or 1.

    >>> round(hoeffding_probability(10_000, 0.01), 3)
    0.271
    """
    n, error = as_count(n_samples, "n_samples"), as_error(error)
    return math.exp(min(_log_tails(n_hypotheses) - 2 * n * error * error, 0))


def holdout_size(error: float, delta: float = DELTA, n_hypotheses: int = 1) -> int:
    """The fewest test samples whose `hoeffding_error_bar` is at most `error`.

    >>> holdout_size(0.01)
    18445
    """
    error, delta, log_tails = as_error(error), as_delta(delta), _log_tails(n_hypotheses)
    return _least(lambda n: _hoeffding_bar(n, delta, log_tails) <= error)


def _vc_bar(n: float | np.ndarray, d: float | np.ndarray, delta: float | np.ndarray) -> np.ndarray:
    """Over whole numbers this falls with n and rises with d, which `_least` relies on."""
    return np.sqrt(8 / n * (np.logaddexp(d * np.log(2 * n), 0) + np.log(4) - np.log(delta)))


def _hoeffding_bar(n: float, delta: float, log_tails: float) -> float:
    return math.sqrt((log_tails - math.log(delta)) / (2 * n))


def _log_tails(n_hypotheses: int) -> float:
    return math.log(2 * as_count(n_hypotheses, "n_hypotheses", most=math.inf))


def _least(holds: Callable[[float], bool | np.ndarray]) -> int:
    """The least positive integer from which `holds` is true.

    Searching the error bar itself, not a rearranged formula, makes the two agree to the last bit.
    """
    low, high = 0, 1
    while not holds(float(high)):
        if high >= MAX_COUNT:
            raise ValueError(f"The answer for this error exceeds {MAX_COUNT:g}.")
        low, high = high, min(2 * high, int(MAX_COUNT))
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (low, middle) if holds(float(middle)) else (middle, high)
    return high


def _check_bits(bits: float) -> None:
    if bits > MAX_BITS:
        raise ValueError(
            f"n_samples and vc_dimension give an integer of up to {bits:,.0f} bits, over the limit "
            f"of {MAX_BITS:,}. Use vc_error_bar, which works with its logarithm."
        )
