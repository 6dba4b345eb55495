import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances

from sc_estimators import EpsilonClusterer
from sc_estimators.clustering import _graphs
from sc_estimators.clustering._sweep import MAX_MEAN_DEGREE
from tests import oracle
from tests.strategies import draw_eps, matrices

X, y = (part[:400] for part in load_digits(return_X_y=True))


@pytest.fixture
def searches(monkeypatch):
    """The ε of each search of the rows."""
    seen, search = [], _graphs._search
    monkeypatch.setattr(_graphs, "_search", lambda *a: seen.append(a[3]) or search(*a))
    return seen


@settings(max_examples=100)
@given(
    matrices(max_rows=22, widths=(1, 2, 8, 70)), st.sampled_from(["euclidean", "cosine"]), st.data()
)
def test_each_radius_has_the_edges_and_the_bracket_of_brute_force(X, metric, data):
    X = np.unique(X, axis=0)
    distances = oracle.distances(X, metric=metric)
    radii = [draw_eps(data, distances) for _ in range(4)]
    table = EpsilonClusterer(metric=metric).sweep(X, eps_values=radii)
    assert table.index.tolist() == sorted(set(radii))
    for eps, row in table.iterrows():
        adjacent = oracle.adjacency(distances, eps)
        assert row["mean_degree"] == pytest.approx(adjacent.sum() / len(X))
        assert row["lower_bound"] <= oracle.heaviest_clique(~adjacent) <= row["clusters"]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "precomputed"])
def test_one_search_serves_all_values_nearly_as_well_as_fits(metric, searches):
    distances = oracle.distances(X, metric="euclidean" if metric == "euclidean" else "manhattan")
    rows, radii = distances if metric == "precomputed" else X, np.sort(distances[0])[1:21]
    table = EpsilonClusterer(metric=metric).sweep(rows, eps_values=radii)
    assert searches == [radii[-1]]
    for eps in radii[::5]:
        c, row = EpsilonClusterer(eps, metric=metric).fit(rows), table.loc[eps]
        assert row["mean_degree"] == pytest.approx(c.degrees_.mean())
        assert c.lower_bound_ <= row["clusters"] <= 1.02 * c.n_clusters_
        assert 0.98 * c.lower_bound_ <= row["lower_bound"] <= c.n_clusters_


def test_values_too_dense_to_store_are_streamed(searches):
    X = np.random.default_rng(0).random((3000, 2))
    table = EpsilonClusterer(max_memory="4 MiB").sweep(X, eps_values=[0.01, 0.02, 0.5, 2])
    assert searches == [2, 0.5, 0.02]
    assert table["clusters"].is_monotonic_decreasing and table["clusters"].iloc[-1] == 1
    assert table["mean_degree"].iloc[-1] == 2999


@pytest.mark.parametrize("wanted", [40, 150, 390])
def test_n_clusters_searches_the_rows_once_or_twice(wanted, searches):
    assert 0.98 * wanted - 1 <= EpsilonClusterer(n_clusters=wanted).fit(X).n_clusters_ <= wanted
    assert len(searches) <= 2


@pytest.mark.parametrize(("dimensions", "copies"), [(2, 1), (512, 1), (512, 5)])
def test_default_radii_span_the_curve_on_sparse_graphs(dimensions, copies):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(600 // copies, dimensions)).repeat(copies, axis=0)
    table = EpsilonClusterer().sweep(points + 0.01 * rng.normal(size=points.shape))
    assert len(table) >= 10 and table.attrs["eps"] in table.index
    assert table["clusters"].iloc[0] > 540 and table["clusters"].iloc[-1] < 300
    assert table["mean_degree"].max() < 1.5 * MAX_MEAN_DEGREE
    if copies > 1:  # The plateau at one cluster for each set of copies is drawn from end to end.
        plateau = table.index[table["clusters"] == 120]
        assert plateau[0] < 0.5 and plateau[-1] > 25


@pytest.mark.parametrize("metric", ["cosine", "manhattan", "precomputed"])
def test_default_radii_follow_the_metric_and_the_classes(metric):
    points = pairwise_distances(X) if metric == "precomputed" else pd.DataFrame(X)
    labels = [None if label == 0 else label % 2 for label in y]
    table = EpsilonClusterer(metric=metric).sweep(points, labels)
    assert table["mean_degree"].iloc[-1] == pytest.approx(MAX_MEAN_DEGREE, rel=0.2)


def test_a_dense_eps_is_named_but_not_counted():
    table = EpsilonClusterer(1e6).sweep(X)
    assert table.attrs["eps"] == 1e6
    assert table["mean_degree"].max() < 1.5 * MAX_MEAN_DEGREE


@pytest.mark.parametrize("points", [[[1.0]], np.ones((5, 2)), [[0], [1], [5]]])
def test_tiny_data_ends_in_one_cluster(points):
    assert EpsilonClusterer().sweep(points)["clusters"].iloc[-1] == 1


@pytest.mark.parametrize("eps_values", [[], 3.0, [[1.0]], [1.0, -1.0], ["auto"]])
def test_wrong_eps_values_raise(eps_values):
    with pytest.raises(ValueError, match="eps_values"):
        EpsilonClusterer().sweep(X, eps_values=eps_values)
