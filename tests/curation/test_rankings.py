"""Label conflicts, hard samples and saturation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer, find_conflicts, measure_saturation, rank_hard_samples
from tests import oracle
from tests.strategies import draw_eps, matrices

X, y = load_digits(return_X_y=True)
WRONG = np.arange(0, len(y), 45)
NOISY = (y + np.isin(np.arange(len(y)), WRONG) * 3) % 10


@settings(max_examples=60)
@given(matrices(80, (1, 3, 64)), st.data())
def test_conflicts_equal_brute_force(rows, data):
    labels, distances = np.arange(len(rows)) % 3, oracle.distances(rows)
    eps = draw_eps(data, distances)
    table = find_conflicts(rows, labels, eps, eps / 2)
    others = np.where(labels[:, None] != labels, distances, np.inf).min(axis=1)
    assert sorted(table.index) == np.flatnonzero(others < eps).tolist()
    assert np.array_equal(table["distance"], others[table.index])
    assert np.array_equal(table["distance"], distances[table.index, table["neighbor"]])
    assert np.array_equal(table["near_copy"], table["distance"] < eps / 2)
    assert (table["label"] != table["neighbor_label"]).all()
    assert table["conflict"].is_monotonic_decreasing and table["conflict"].between(0, 1).all()


def test_wrong_labels_lead_the_conflicts_whatever_the_memory():
    table = find_conflicts(X, NOISY)
    assert np.isin(table.index[: len(WRONG)], WRONG).mean() > 0.85
    assert find_conflicts(X, NOISY, 40.0, max_memory="4 MiB").equals(find_conflicts(X, NOISY, 40.0))


def test_a_copy_under_another_label_comes_first():
    labels = [*map(str, y), "other", None]
    table = find_conflicts(np.vstack([X, X[:2]]), labels)
    assert set(table.index[:2]) == {0, len(X)} and table["near_copy"].sum() == 2
    assert find_conflicts(X, np.zeros(len(X))).empty
    with pytest.raises(ValueError, match="y holds none"):
        find_conflicts(X, None)


def test_hard_samples_have_high_losses_and_small_clusters():
    table = rank_hard_samples(X, NOISY)
    assert sorted(table.index) == list(range(len(X))) and table["hardness"].is_monotonic_decreasing
    assert np.isin(table.index[: len(WRONG)], WRONG).mean() > 0.85
    assert (table["confused_with"][WRONG] == y[WRONG]).mean() > 0.85
    unlabelled = rank_hard_samples(X)
    assert unlabelled["cluster_size"].is_monotonic_increasing and unlabelled["loss"].isna().all()


@pytest.mark.parametrize("eps", [14.0, "auto", 25.0])
def test_the_chance_of_a_new_sample_is_what_held_out_rows_show(eps):
    order = np.random.default_rng(0).permutation(len(X))
    train, test = order[:1000], order[1000:]
    found = measure_saturation(X[train], y[train], eps)
    close = (oracle.distances(X[test], X[train]) < found.eps) & (y[test, None] == y[train])
    is_new = ~close.any(axis=1)
    assert abs(found.new_chance - is_new.mean()) < 0.05
    table, shown = found.per_class, np.bincount(y[test], is_new) / np.bincount(y[test])
    assert ((table["low"] <= shown) & (shown <= table["high"])).sum() >= 8
    clusters = EpsilonClusterer(eps).fit(X[train], y[train]).summary()["clusters"]
    assert table["clusters"].tolist() == clusters.tolist()
    assert found.curves.groupby("class")["clusters"].last().tolist() == clusters.tolist()


def test_a_saturated_class_is_flat_and_a_fresh_one_is_not():
    rng = np.random.default_rng(0)
    rows = np.vstack(
        [rng.normal(size=(4, 8))[rng.integers(4, size=800)], rng.normal(size=(101, 8))]
    )
    labels = np.array(["old"] * 800 + ["new"] * 100 + [None])
    found = measure_saturation(rows, labels, 0.1)
    assert found.per_class["new_chance"].to_dict() == {"new": 1, "old": 0, None: 1}
    curves = found.curves.set_index("class")
    assert (curves.loc["old", "clusters"] == 4).all()
    assert (curves.loc["new", "clusters"] == curves.loc["new", "samples"]).all()
    assert measure_saturation(rows[::-1], labels[::-1], 0.1).curves.equals(found.curves)
