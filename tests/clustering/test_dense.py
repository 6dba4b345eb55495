"""Graphs that are streamed, because they are too dense to store."""

import tracemalloc

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer
from sc_estimators.cliques import fit_stream
from sc_estimators.cliques._greedy import first_fit
from sc_estimators.clustering import _graphs, _partitions
from sc_estimators.neighbors import Edges, bands
from tests import oracle
from tests.strategies import draw_eps, matrices

DIGITS, LABELS = load_digits(return_X_y=True)
METRICS = st.sampled_from(["euclidean", "cosine"])


@pytest.fixture
def streamed(monkeypatch):
    """Store almost nothing."""
    monkeypatch.setattr(_graphs, "_STORED_PAIRS", 20)
    monkeypatch.setattr(_graphs, "_STORED_PAIRS_PER_ROW", 0)


@given(st.integers(0, 999), st.integers(1, 200), st.floats(0, 1))
def test_first_fit_gives_the_same_cliques_streamed_and_stored(seed, size, density):
    lower = np.tril(np.random.default_rng(seed).random((size, size)) < density, -1)
    graph, expected = sp.csr_matrix(lower | lower.T), np.empty(size, np.int32)
    first_fit(graph.indptr, graph.indices, np.arange(size), expected)
    labels, independent = np.full(size, -1), np.zeros(size, bool)
    batch = Edges.of_matrix(lower, 0, 0)._replace(done=size)
    fit_stream(bands([batch], 0), labels, independent, 0, np.empty(0))
    assert np.array_equal(labels, expected)
    oracle.assert_bracketed(lower | lower.T, labels, independent)
    assert (independent | lower[:, independent].any(axis=1)).all()


@settings(max_examples=120)
@given(matrices(max_rows=500, widths=(1, 2, 8, 70)), METRICS, st.integers(1, 2), st.data())
def test_a_streamed_fit_agrees_with_brute_force(streamed, always_bounded, X, metric, classes, data):
    y = np.random.default_rng(0).integers(classes, size=len(X))
    distances = oracle.distances(X, metric=metric)
    eps, copy_eps = draw_eps(data, distances), draw_eps(data, distances)
    c = EpsilonClusterer(eps, metric=metric, copy_eps=copy_eps).fit(X, y)
    oracle.assert_clustered(c, distances, y)


@pytest.mark.parametrize("metric", ["manhattan", "precomputed"])
def test_other_metrics_stream_too(streamed, metric):
    distances = oracle.distances(DIGITS, metric="manhattan")
    c = EpsilonClusterer(200, metric=metric).fit(distances if metric == "precomputed" else DIGITS)
    oracle.assert_clustered(c, distances)
    assert not c.summary()["max_clique_exact"].any()


@pytest.mark.parametrize("budget", ["2 MiB", "auto"])
def test_row_order_and_threads_do_not_change_a_streamed_fit(always_bounded, budget, monkeypatch):
    monkeypatch.setattr(_graphs, "_STORED_PAIRS", 30_000)
    monkeypatch.setattr(_graphs, "_STORED_PAIRS_PER_ROW", 0)
    y, order = np.minimum(LABELS, 5), np.random.default_rng(0).permutation(len(DIGITS))
    a = EpsilonClusterer(45, max_memory=budget, n_jobs=1).fit(DIGITS, y)
    b = EpsilonClusterer(45, max_memory=budget, n_jobs=3).fit(DIGITS[order], y[order])
    assert np.array_equal(a.labels_[order], b.labels_)
    oracle.assert_clustered(a, oracle.distances(DIGITS), y)


@pytest.mark.parametrize("columns", [2, 30])
def test_blocks_and_bands_within_a_small_budget(columns):
    X = np.random.default_rng(0).normal(size=(4000, columns))
    distances = oracle.distances(X)
    c = EpsilonClusterer(np.quantile(distances[:50], 0.2), max_memory="3 MiB").fit(X)
    oracle.assert_clustered(c, distances)


def test_streaming_finds_about_as_few_clusters_as_storing(monkeypatch):
    stored = EpsilonClusterer(40).fit(DIGITS)
    monkeypatch.setattr(_graphs, "_STORED_PAIRS", stored.degrees_.sum() // 4)
    monkeypatch.setattr(_graphs, "_STORED_PAIRS_PER_ROW", 0)
    c = EpsilonClusterer(40).fit(DIGITS)
    assert c.n_clusters_ <= 1.4 * stored.n_clusters_ and c.lower_bound_ >= 0.9 * stored.lower_bound_


def test_further_passes_save_clusters(streamed, monkeypatch):
    X = np.random.default_rng(0).random((5000, 2))
    with_passes = EpsilonClusterer(0.2).fit(X).n_clusters_
    monkeypatch.setattr(_partitions, "_ROUNDS", 0)
    assert with_passes < EpsilonClusterer(0.2).fit(X).n_clusters_


def test_rows_that_are_all_within_eps_take_little_memory():
    X = np.random.default_rng(0).random((40_000, 3))
    EpsilonClusterer(2, copy_eps=2).fit(X[:5000])  # Compiling takes memory too.
    tracemalloc.start()
    try:
        c = EpsilonClusterer(2, copy_eps=2, n_jobs=2).fit(X)
        assert tracemalloc.get_traced_memory()[1] < 100 * 2**20
    finally:
        tracemalloc.stop()
    assert c.n_clusters_ == c.lower_bound_ == 1 and c.n_near_copies_ == 39_999
    assert (c.degrees_ == 39_999).all()
    assert c.summary().loc["all", ["max_clique", "max_clique_exact"]].tolist() == [40_000, True]


def test_predict_halves_the_rows_until_their_edges_fit():
    X = np.random.default_rng(0).normal(size=(5000, 30))
    c = EpsilonClusterer(7.5, effort=0).fit(X[:2000])
    expected = c.predict(X)
    assert np.array_equal(c.set_params(max_memory="2 MiB").predict(X), expected)
    with pytest.raises(ValueError, match="max_memory"):
        c.transform(X)


def test_n_clusters_reaches_graphs_that_are_not_stored(streamed):
    c = EpsilonClusterer(n_clusters=20).fit(DIGITS[:600])
    assert 18 <= c.n_clusters_ <= 20
    assert np.array_equal(EpsilonClusterer(c.eps_).fit(DIGITS[:600]).labels_, c.labels_)
