"""Theorems 1 and 2 of Mei et al. (AAAI 2022): model capacity, clusters and cliques."""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from ._arguments import as_count, as_counts

STIRLING_FROM = 2000  # From here on, the terms left out are below 1e-14 of the result.


def log_capacity_upper_bound(n: int, m: int, t: int, w: int) -> float:
    """Theorem 1: the natural log of C(T, t) / C(T − w, t − w) · (1 + ln C(t, w)), with T = mⁿ.

    That many atomic functions, of `t` mappings each, are enough for every sub-dataset of size
    `w`, given `n` dominating samples in `m` classes. Needs m ≥ 2, 1 ≤ w ≤ n and w ≤ t ≤ T.

    >>> round(math.exp(log_capacity_upper_bound(n=3, m=2, t=4, w=2)), 2)
    13.03
    """
    n, m, t, w = _check_capacity(n, m, t, w)
    # C(T, t) / C(T − w, t − w) equals C(T, w) / C(t, w), the counting bound.
    return _log_counting_bound(n, m, t, w) + math.log1p(_log_binomial_ratio(t, w, w))


def log_capacity_lower_bound(n: int, m: int, t: int, w: int) -> float:
    """The natural log of C(T, w) / C(t, w), with arguments as in `log_capacity_upper_bound`.

    There are C(T, w) sets to cover, and a function covers C(t, w). This bound is not the paper's.

    >>> round(math.exp(log_capacity_lower_bound(n=3, m=2, t=4, w=2)), 2)
    4.67
    """
    return _log_counting_bound(*_check_capacity(n, m, t, w))


def cluster_lower_bound(degrees: ArrayLike) -> float:
    """Eq. 5, Σ 1 / (1 + degree): at most the largest independent set, so the fewest clusters.

    >>> cluster_lower_bound([2, 2, 2, 0])  # a triangle and a lone sample
    2.0
    """
    values, counts = _tally(degrees)
    return float((counts / (1 + values)).sum())


def clique_lower_bound(degrees: ArrayLike) -> float:
    """Eq. 6, Σ 1 / (n − degree) over all n vertices of a graph: at most its clique number.

    >>> clique_lower_bound([2, 2, 2, 0])
    1.75
    """
    values, counts = _tally(degrees)
    n = counts.sum()
    if (values >= n).any():
        raise ValueError(
            f"degrees must be below their number, {n:,}, got {values[-1]:,.0f}. "
            "Pass the degree of every vertex, without self-edges."
        )
    return float((counts / (n - values)).sum())


def _tally(degrees: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Distinct degrees and their counts. Dividing once for each keeps the tight cases exact."""
    array = as_counts(degrees, "degrees", least=0)
    if array.ndim != 1:
        raise ValueError(f"degrees must be one-dimensional, got shape {array.shape}.")
    return np.unique(array, return_counts=True)


def _check_capacity(n: int, m: int, t: int, w: int) -> tuple[int, int, int, int]:
    n, m, w = as_count(n, "n"), as_count(m, "m", least=2), as_count(w, "w")
    t = as_count(t, "t", most=math.inf)
    if w > n:
        raise ValueError(f"w must be at most n = {n:,}, got {w:,}.")
    if t < w:
        raise ValueError(f"t must be at least w = {w:,}, got {t:,}.")
    if n * math.log(m) < math.log(t) + 1 and t > m**n:
        raise ValueError(f"t must be at most the number of mappings, m**n = {m}**{n}.")
    return n, m, t, w


def _log_counting_bound(n: int, m: int, t: int, w: int) -> float:
    # Past `far`, C(T, w) grows as T**w to within rounding, so no larger T is ever formed.
    far = t << 64
    excess = n * math.log(m) - math.log(far)
    if excess > 0:
        return _log_binomial_ratio(far, t, w) + w * excess
    return _log_binomial_ratio(m**n, t, w)


def _log_binomial_ratio(high: int, low: int, w: int) -> float:
    """ln(C(high, w) / C(low, w)) for high ≥ low ≥ w, in a bounded number of steps.

    With a = low − w and g = high − low, this is the sum of ln(1 + g / (a + i)) for i = 1 … w,
    or ln(high! a! / (low! (a + g)!)). Terms with a small denominator are added one by one. The
    rest is Stirling's series, with the four factorials' large parts cancelled by algebra.
    """
    a, g = low - w, high - low
    direct = min(w, max(STIRLING_FROM - a, 0))
    head = math.fsum(_times_log1p(1, g, a + i + 1) for i in range(direct))
    a, w = a + direct, w - direct
    return (
        head
        + _times_log1p(w, g, low)
        + _times_log1p(g, w, a + g)
        - _times_log1p(2 * a + 1, g * w, a * high) / 2
        + (w / (a * low) - w / ((a + g) * high)) / 12
    )


def _times_log1p(k: int, p: int, q: int) -> float:
    """k · ln(1 + p / q), for integers that may be too large for a float."""
    if p << 64 < q:
        return k * p / q
    if q << 64 < p:
        return k * (math.log(p) - math.log(q))
    return k * math.log1p(p / q)
