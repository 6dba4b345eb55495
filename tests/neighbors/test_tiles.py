"""Graphs of many tiles: bounds, crowded blocks, the memory budget, and its refusal."""

import re
import tracemalloc

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sc_estimators import epsilon_graph
from sc_estimators.neighbors import _cascade, _narrow
from tests import oracle
from tests.oracle import assert_exact
from tests.strategies import draw_eps, matrices

METRICS = st.sampled_from(["euclidean", "cosine"])


@settings(max_examples=150)
@given(matrices(max_rows=900, widths=(1, 2, 3, 17, 40)), METRICS, st.booleans(), st.data())
def test_bounded_tiles_equal_brute_force(screen, always_bounded, X, metric, within, data):
    Y = None if within else X[data.draw(st.integers(0, len(X) - 1)) :].astype(np.float64)
    distances = oracle.distances(X, Y, metric)
    eps = draw_eps(data, distances)
    assert_exact(epsilon_graph(X, eps, Y=Y, metric=metric), distances, eps, within)


@settings(max_examples=200)
@given(matrices(max_rows=900, widths=(1, 2, 3, 4)), st.booleans(), st.data())
def test_narrow_rows_equal_brute_force(always_bounded, monkeypatch, X, within, data):
    monkeypatch.setattr(_narrow, "_TASK_PANEL_PAIRS", 16)
    Y = None if within else X[data.draw(st.integers(0, len(X) - 1)) :].astype(np.float64)
    distances = oracle.distances(X, Y)
    eps = draw_eps(data, distances)
    assert_exact(epsilon_graph(X, eps, Y=Y), distances, eps, within)


def test_narrow_rows_in_many_groups_of_panels():
    X = np.random.default_rng(0).integers(0, 300, (20_000, 2))
    graph, rows = epsilon_graph(X, 5), np.arange(0, len(X), 50)
    distances = oracle.distances(X[rows], X)
    distances[np.arange(len(rows)), rows] = np.inf
    assert_exact(graph[rows], distances, 5, within=False)


@pytest.mark.parametrize("offset", [0, 1e3, 1e7])
@pytest.mark.parametrize("columns", [1, 40])
def test_runs_that_lie_exactly_at_eps(screen, always_bounded, columns, offset):
    """Boxes and balls of no width leave the bounds no room but their slack."""
    places = offset + np.random.default_rng(0).random((4, columns)) * [[0], [1], [1], [1e3]]
    X = places.repeat(192, axis=0)
    distances = oracle.distances(X)
    for tie in np.unique(distances)[1:]:
        for eps in (tie, np.nextafter(tie, np.inf)):
            assert_exact(epsilon_graph(X, eps), distances, eps)


@pytest.fixture
def screened(monkeypatch):
    """How many pairs the bounds leave open, tile by tile."""
    counts, by_panel = [], _cascade.by_panel

    def count(leaves, verdicts, height):
        counts.append((verdicts[:, :height] == _cascade.UNKNOWN).sum() * _cascade.LEAF**2)
        return by_panel(leaves, verdicts, height)

    monkeypatch.setattr(_cascade, "by_panel", count)
    return counts


def test_few_dimensions_leave_few_pairs_to_screen(screen, screened):
    X = np.random.default_rng(0).random((50_000, 2))
    graph = epsilon_graph(X, 0.005)
    assert_exact(graph[:40], oracle.distances(X[:40], X) + 9 * np.eye(40, len(X)), 0.005, False)
    assert 0 < sum(screened) < 0.05 * len(X) ** 2 / 2


def test_clusters_are_skipped_or_accepted_whole(screened):
    rng = np.random.default_rng(0)
    X = (30 * rng.normal(size=(8, 1, 40)) + rng.normal(size=(8, 768, 40))).reshape(-1, 40)
    assert epsilon_graph(rng.permutation(X), 30).nnz == 8 * 768 * 767
    assert sum(screened) < 0.3 * len(X) ** 2 / 2


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.uint8, np.int64])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_memory_map_larger_than_the_budget_is_streamed(dtype, metric, tmp_path):
    rng = np.random.default_rng(0)
    X = (rng.random((2500, 4)) @ rng.random((4, 1200)) * 60 + 1).astype(dtype)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    distances = oracle.distances(X[:30], X, metric)
    eps = np.sort(distances, axis=None)[200]
    options = {"metric": metric, "max_memory": "2 MiB"}
    graph = epsilon_graph(mapped, eps, **options)
    assert (graph != epsilon_graph(X.astype(float), eps, metric=metric)).nnz == 0
    assert_exact(epsilon_graph(mapped, eps, Y=mapped, **options)[:30], distances, eps, False)
    assert np.array_equal(mapped, X)


def test_the_budget_bounds_the_memory(tmp_path):
    rng = np.random.default_rng(0)
    X = np.lib.format.open_memmap(tmp_path / "X.npy", "w+", np.int32, (40_000, 512))
    X[:] = rng.integers(0, 100, X.shape, np.int8)
    epsilon_graph(X[:3000], 780, max_memory="8 MiB")  # Compiling takes memory too.
    tracemalloc.start()
    try:
        epsilon_graph(X, 780, max_memory="32 MiB", n_jobs=1)
        assert tracemalloc.get_traced_memory()[1] < 32 * 2**20 < X.nbytes
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("within", [True, False])
def test_a_graph_that_cannot_fit_is_refused_with_a_radius_that_does(metric, within):
    X = np.random.default_rng(0).normal(size=(4000, 6))
    options = {"Y": None if within else X[:3000], "metric": metric, "max_memory": "8 MiB"}
    with pytest.raises(ValueError, match="more than max_memory allows") as error:
        epsilon_graph(X, 100.0, **options)
    pairs = int(re.search(r"about ([\d,]+) pairs", str(error.value))[1].replace(",", ""))
    assert pairs == pytest.approx(4000 * 3999 / 2 if within else 4000 * 3000, rel=0.01)
    eps = float(re.search(r"eps=(\S+) would fit", str(error.value))[1])
    assert epsilon_graph(X, eps, **options).nnz > 80_000


def test_the_refusal_comes_before_the_search(screened):
    X = np.random.default_rng(0).normal(size=(300_000, 8)).astype(np.float32)
    with pytest.raises(ValueError, match="would fit"):
        epsilon_graph(X, 3.0, max_memory="4 GiB")
    assert sum(screened) < 0.001 * len(X) ** 2


@pytest.mark.parametrize("seed", [3, 12, 13])
def test_a_few_hubs_in_the_sample_do_not_get_a_fitting_graph_refused(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(30_000, 100))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    X[rng.choice(len(X), 90, replace=False)] *= 0.001
    assert epsilon_graph(X, 1.01, max_memory="100 MiB").nnz > 2 * 89 * len(X)


def test_identical_rows_fit_at_no_radius():
    with pytest.raises(ValueError, match="Use fewer rows"):
        epsilon_graph(np.zeros((3000, 2)), 1.0, max_memory="4 MiB")
