"""The closed-form bounds, against exact arithmetic and brute force."""

import inspect
import math
from decimal import Decimal
from fractions import Fraction
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from sc_estimators import theory

deltas = st.floats(1e-9, 0.999)
errors = st.floats(1e-3, 10)


def close(expected):
    return pytest.approx(expected, rel=1e-12, abs=0)


def log_ratio(top, bottom):
    if top < bottom << 1000:
        return math.log1p((top - bottom) / bottom)
    return math.log(top) - math.log(bottom)


def assert_capacity(n, m, t, w, lower):
    upper = lower + math.log1p(math.log(math.comb(t, w)))
    assert theory.log_capacity_lower_bound(n, m, t, w) == close(lower)
    assert theory.log_capacity_upper_bound(n, m, t, w) == close(upper)


@st.composite
def capacity_cases(draw, max_n, max_m):
    n, m = draw(st.integers(1, max_n)), draw(st.integers(2, max_m))
    w = draw(st.integers(1, n))
    gap = draw(st.integers(0, m**n - w))
    return n, m, draw(st.sampled_from([w + gap, m**n - gap])), w


@given(capacity_cases(6, 4))
def test_capacity_is_theorem_1_as_printed(case):
    n, m, t, w = case
    assert_capacity(*case, log_ratio(math.comb(m**n, t), math.comb(m**n - w, t - w)))


@given(capacity_cases(150, 10))
@example((3000, 2, 3000, 3000))
@example((3000, 2, 3001, 2999))
@example((2500, 2, 4500, 2500))
@example((12, 2, 2012, 12))
@example((12, 2, 2011, 12))
@example((1000, 2, 2**1000 - 1, 5))
@example((400, 10, 10**399, 7))
@example((900, 10, 10**400, 7))
def test_capacity_matches_exact_integers(case):
    n, m, t, w = case
    assert_capacity(*case, log_ratio(math.comb(m**n, w), math.comb(t, w)))


@pytest.mark.parametrize("t", [999_999, 10**6, 2 * 10**6, 10**12, 10**30])
def test_capacity_of_a_million_samples(t):
    n, w = 10**6, 999_999
    i = np.arange(w, dtype=float)
    lower = (n * math.log(10) - np.log(float(t) - i)).sum()
    log_subsets = np.log((float(t) - i) / (w - i)).sum()
    assert theory.log_capacity_lower_bound(n, 10, t, w) == close(lower)
    assert theory.log_capacity_upper_bound(n, 10, t, w) == close(lower + math.log1p(log_subsets))


def test_capacity_never_forms_the_number_of_mappings():
    assert theory.log_capacity_upper_bound(10**15, 10, 1, 1) == close(1e15 * math.log(10))


@st.composite
def graphs(draw):
    n = draw(st.integers(0, 7))
    return n, {pair for pair in combinations(range(n), 2) if draw(st.booleans())}


@given(graphs())
def test_degree_bounds_hold(graph):
    n, edges = graph
    degrees = [sum(v in edge for edge in edges) for v in range(n)]
    subsets = [s for k in range(n + 1) for s in combinations(range(n), k)]
    independent = max(len(s) for s in subsets if edges.isdisjoint(combinations(s, 2)))
    clique = max(len(s) for s in subsets if edges.issuperset(combinations(s, 2)))
    eq5, eq6 = theory.cluster_lower_bound(degrees), theory.clique_lower_bound(degrees)
    assert eq5 == close(float(sum(Fraction(1, 1 + d) for d in degrees)))
    assert eq6 == close(float(sum(Fraction(1, n - d) for d in degrees)))
    assert eq5 <= independent and eq6 <= clique


def test_degree_bounds_are_exact_where_tight():
    assert theory.cluster_lower_bound(np.full(10**6, 9)) == 10**5
    assert theory.clique_lower_bound(np.full(10**6, 900_000)) == 10
    assert theory.cluster_lower_bound(np.full(256, 255, np.uint8)) == 1
    assert theory.clique_lower_bound(np.full(256, 255, np.uint8)) == 256


@given(st.integers(1, 200), st.integers(0, 220))
@example(10**6, 500)
def test_growth_bounds_are_exact(n, d):
    assert theory.sauer_bound(n, d) == sum(math.comb(n, i) for i in range(d + 1))
    assert theory.sauer_bound(n, d) <= theory.polynomial_bound(n, d) == n**d + 1


def test_growth_bounds_with_large_dimensions():
    n, d = 10**6, 5000
    assert theory.sauer_bound(n, d) - theory.sauer_bound(n, d - 1) == math.comb(n, d)
    assert theory.polynomial_bound(np.int32(n), np.int16(d)) == n**d + 1
    assert theory.sauer_bound(10, 10**18) == 1024


def test_the_lectures_figures():
    assert theory.vc_sample_size(3, 0.1, 0.1, steps=1) == 21_193
    assert theory.vc_sample_size(3, 0.1, 0.1) == 29_300
    assert round(theory.vc_error_bar(100, 1, 0.1), 3) == 0.848
    assert round(theory.vc_error_bar(1000, 1, 0.1), 3) == 0.301
    assert theory.rule_of_thumb_size(theory.linear_vc_dimension(2)) == 30


@given(st.integers(1, 10**12), st.integers(0, 300), deltas)
def test_vc_error_bar_matches_the_formula(n, d, delta):
    exact = (8 * (4 * Decimal((2 * n) ** d + 1) / Decimal(delta)).ln() / n).sqrt()
    assert theory.vc_error_bar(n, d, delta) == close(float(exact))


def test_vc_error_bar_broadcasts():
    bars = theory.vc_error_bar([[10], [10**30]], np.arange(3), [0.1, 0.2, 0.3])
    assert bars.shape == (2, 3)
    assert bars[1, 2] == close(theory.vc_error_bar(10**30, 2, 0.3))


@given(st.integers(0, 10**5), errors, deltas, st.integers(1, 10**15))
def test_vc_sample_size_is_least_and_the_limit_of_its_steps(d, error, delta, start):
    n = theory.vc_sample_size(d, error, delta, start=start)
    assert theory.vc_error_bar(n, d, delta) <= error
    assert n == 1 or theory.vc_error_bar(n - 1, d, delta) > error
    assert theory.vc_sample_size(d, error, delta, start=start, steps=0) == start
    limit = theory.vc_sample_size(d, error, delta, start=start, steps=10**9)
    assert limit == pytest.approx(n, abs=2, rel=1e-12)


@given(st.integers(1, 10**10), errors, deltas)
@example(100, 0.1, 0.05)
def test_max_vc_dimension_is_largest(n, error, delta):
    d = theory.max_vc_dimension(n, error, delta)
    assert d == 0 or theory.vc_error_bar(n, d, delta) <= error
    assert theory.vc_error_bar(n, d + 1, delta) > error


@given(st.integers(1, 10**9), st.integers(1, 10**4), deltas)
def test_inverses_recover_their_input(n, d, delta):
    bar = theory.vc_error_bar(n, d, delta)
    assert theory.vc_sample_size(d, bar, delta) == n
    assert theory.max_vc_dimension(n, bar, delta) == d
    assert theory.holdout_size(theory.hoeffding_error_bar(n, delta, d), delta, d) == n


@given(errors, deltas, st.integers(1, 1000) | st.just(10**400))
def test_holdout_size_is_least(error, delta, models):
    n = theory.holdout_size(error, delta, models)
    bar = theory.hoeffding_error_bar(n, delta, models)
    assert bar <= error
    assert n == 1 or theory.hoeffding_error_bar(n - 1, delta, models) > error
    assert theory.hoeffding_probability(n, bar, models) == pytest.approx(delta, rel=1e-9)


def test_hoeffding_probability_is_capped():
    assert theory.hoeffding_probability(100, 0.2, 3) == close(6 * math.exp(-8))
    assert theory.hoeffding_probability(10, 0.01, 10**400) == 1


def test_tradeoff_curve_pairs_by_position():
    curve = theory.tradeoff_curve(1000, pd.Series([50, 1], index=[1, 0]), pd.Series([0, 0.25]), 0.1)
    bars = theory.vc_error_bar(1000, [50, 1], 0.1)
    expected = {
        "vc_dimension": [50, 1],
        "train_error": [0, 0.25],
        "error_bar": bars,
        "bound": [bars[0], bars[1] + 0.25],
        "vacuous": [True, False],
    }
    pd.testing.assert_frame_equal(curve, pd.DataFrame(expected))


VALID = {
    "n": 127,
    "m": 10,
    "t": 127,
    "w": 100,
    "degrees": [1, 1],
    "n_samples": 127,
    "n_features": 127,
    "n_hypotheses": 127,
    "vc_dimension": 127,
    "vc_dimensions": [1, 127],
    "train_errors": [0.2, 0.1],
    "error": 0.5,
    "delta": 0.1,
    "start": 127,
    "steps": 2,
}
FUNCTIONS = [getattr(theory, name) for name in theory.__all__ if name != "DELTA"]


def valid_arguments(function):
    return {name: VALID[name] for name in inspect.signature(function).parameters}


@pytest.mark.parametrize("kind", [np.int8, np.uint64, np.float32, float])
@pytest.mark.parametrize("function", [f for f in FUNCTIONS if f is not theory.tradeoff_curve])
def test_any_whole_number_gives_the_same_python_number(function, kind):
    arguments = valid_arguments(function)
    result = function(**{k: kind(v) if type(v) is int else v for k, v in arguments.items()})
    assert result == function(**arguments)
    assert type(result).__name__ in function.__annotations__["return"].split(" | ")


@pytest.mark.parametrize(
    ("function", "name"), [(f, name) for f in FUNCTIONS for name in valid_arguments(f)]
)
def test_bad_input_is_named(function, name):
    bad = [math.nan, math.inf, True, np.True_, -1, "3", 1j, [[1], [1, 2]]]
    bad += {"delta": [0, 1, 1.5], "error": [0, [0.1]], "n_samples": [0, 1.5]}.get(name, [1.5])
    if isinstance(VALID[name], list):
        bad = [[1, value] for value in bad] + [1, [[1, 1]], np.ones(2, bool), [1, None]]
    for value in bad:
        with pytest.raises(ValueError, match=rf"\b{name}\b.* must"):
            function(**{**valid_arguments(function), name: value})


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        (theory.log_capacity_upper_bound, (3, 2, 9, 2), "t must be at most"),
        (theory.log_capacity_upper_bound, (5000, 10, 10**5000 + 1, 2), "t must be at most"),
        (theory.log_capacity_upper_bound, (3, 2, 1, 2), "t must be at least w"),
        (theory.log_capacity_lower_bound, (3, 2, 5, 4), "w must be at most n"),
        (theory.log_capacity_lower_bound, (3, 1, 1, 1), "m must be"),
        (theory.clique_lower_bound, ([1, 2],), "degrees must be below"),
        (theory.sauer_bound, (10**9, 10**8), "over the limit"),
        (theory.sauer_bound, (10**9, 10**9), "over the limit"),
        (theory.polynomial_bound, (10**9, 10**8), "over the limit"),
        (theory.vc_error_bar, ([1, 2], [1, 2, 3]), "must broadcast"),
        (theory.vc_error_bar, (10**400, 1), "n_samples must"),
        (theory.vc_sample_size, (3, 1e-200), "error exceeds"),
        (theory.max_vc_dimension, (10**400, 0.1), "n_samples must"),
        (theory.holdout_size, (1e-200,), "error exceeds"),
        (theory.tradeoff_curve, (100, [1, 2], [0.1]), "equal length"),
    ],
    ids=lambda value: "" if isinstance(value, tuple) else None,
)
def test_limits_are_explained(function, arguments, message):
    with pytest.raises(ValueError, match=message):
        function(*arguments)
