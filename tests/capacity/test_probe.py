import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import load_digits, make_blobs
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.tree import DecisionTreeClassifier

from sc_estimators import CapacityProbe, EpsilonClusterer, theory
from tests.shapes import gaussians

X, y = load_digits(return_X_y=True)
SMALL = {"forest_sizes": [1, 16], "mlp_widths": [16]}


@pytest.fixture(scope="module")
def probe():
    return CapacityProbe().fit(X, y)


def accuracy(probe, family):
    return probe.curves_.query("family == @family").set_index("capacity")["accuracy"]


def test_the_tree_and_the_forests_are_scikit_learns(probe):
    tree = DecisionTreeClassifier(criterion="entropy", random_state=0).fit(X, y)
    assert probe.tree_nodes_ == pytest.approx(tree.tree_.node_count, rel=0.03)
    assert probe.tree_nodes_ == 2 * probe.tree_leaves_ - 1 and probe.tree_accuracy_ == 1
    train, test = probe.train_indices_, probe.test_indices_
    for size, margin in ((4, 0.05), (128, 0.015)):
        forest = RandomForestClassifier(size, random_state=0).fit(X[train], y[train])
        expected = forest.score(X[test], y[test])
        assert accuracy(probe, "forest")[size] == pytest.approx(expected, abs=margin)


def test_the_least_capacity_is_the_first_within_tolerance(probe):
    for family in ("forest", "mlp"):
        curve, least = accuracy(probe, family), probe.min_capacity_[family]
        assert curve.iloc[0] < 0.85 and curve.max() > 0.96
        assert curve[curve.index < least].max() < curve.max() - 0.01 <= curve[least]


def test_intervals_are_wilsons(probe):
    n = len(probe.test_indices_)
    assert n == pytest.approx(len(X) / 5, abs=1)
    for row in probe.curves_.itertuples():
        interval = binomtest(round(row.accuracy * n), n).proportion_ci(0.95, "wilson")
        assert (row.low, row.high) == pytest.approx(interval)


def test_the_learning_curve_rises_to_the_best_model(probe):
    curve, family = probe.learning_curve_, probe.best_family_
    assert curve["n_train"].tolist() == pytest.approx(1438 / 2.0 ** np.arange(4, -1, -1), abs=2)
    assert curve["accuracy"].iloc[-1] == accuracy(probe, family)[probe.min_capacity_[family]]
    assert curve["high"].iloc[0] < curve["low"].iloc[-1]


def test_bounds_are_for_the_users_data_and_say_when_they_are_vacuous(probe):
    bar = probe.bounds_.loc["vc_error_bar"]
    assert bar["value"] == theory.vc_error_bar(len(probe.train_indices_), 65) > 1
    assert bar["vacuous"] and "vacuous" in bar["meaning"] and "from the rest" in bar["meaning"]
    expected = theory.hoeffding_error_bar(len(probe.test_indices_), n_hypotheses=16)
    assert probe.bounds_.loc["hoeffding_error_bar", "value"] == expected
    few_columns = CapacityProbe(**SMALL, target_error=0.5).fit(*gaussians(2))
    assert not few_columns.bounds_["vacuous"].any()


def test_a_winding_border_needs_a_wider_mlp():
    points = np.random.default_rng(0).uniform(0, 3, (3000, 2))
    straight, winding = (
        CapacityProbe(forest_sizes=[]).fit(points, labels)
        for labels in (points.sum(axis=1) > 3, points.astype(int).sum(axis=1) % 2)
    )
    assert straight.min_capacity_ == {"mlp": 2} and winding.min_capacity_["mlp"] >= 8


def test_row_order_and_threads_change_nothing():
    order = np.argsort(y, kind="stable")
    a, b = CapacityProbe(**SMALL).fit(X, y), CapacityProbe(**SMALL).fit(X[order], y[order])
    pd.testing.assert_frame_equal(a.curves_, b.curves_)
    assert np.array_equal(a.test_indices_, np.sort(order[b.test_indices_]))
    c = CapacityProbe(**SMALL, n_jobs=1).fit(X, y)
    assert a.tree_nodes_ == b.tree_nodes_ == c.tree_nodes_
    assert accuracy(a, "forest").equals(accuracy(c, "forest"))


@pytest.mark.filterwarnings("ignore:No model beats")
def test_near_copies_are_held_out_together_and_count_once():
    points, labels = gaussians(0, (200, 200), columns=20)
    copies = points.repeat(5, axis=0) + np.random.default_rng(1).normal(0, 0.01, (2000, 20))
    p = CapacityProbe(**SMALL).fit(copies, labels.repeat(5))
    assert not set(p.train_indices_ // 5) & set(p.test_indices_ // 5)
    assert p.curves_["accuracy"].max() < 0.65 and (p.curves_.eval("high - low") > 0.2).all()


def test_any_classifier_is_a_further_family():
    families = {"tree depth": (DecisionTreeClassifier(), "max_depth", [1, 3, None])}
    names = np.array(list("abcdefghij"))[y]
    p = CapacityProbe(forest_sizes=[], mlp_widths=[], families=families).fit(X, names)
    assert p.curves_["capacity"].tolist() == [1, 3, None] and p.min_capacity_ == {
        "tree depth": None
    }
    stump = DecisionTreeClassifier(max_depth=1).fit(X[p.train_indices_], y[p.train_indices_])
    assert p.curves_["accuracy"][0] == stump.score(X[p.test_indices_], y[p.test_indices_])
    assert p.best_family_ == "tree depth" and len(p.learning_curve_) == 5


@pytest.mark.parametrize("dominating", [True, EpsilonClusterer(n_clusters=400)])
def test_dominating_samples_come_from_the_training_rows_alone(probe, dominating):
    p = CapacityProbe(**SMALL, dominating=dominating).fit(X, y)
    assert (
        np.array_equal(p.test_indices_, probe.test_indices_) and p.tree_nodes_ < probe.tree_nodes_
    )
    eps = (EpsilonClusterer() if dominating is True else dominating).fit(X, y).eps_
    train = probe.train_indices_
    expected = EpsilonClusterer(eps).fit(X[train], y[train]).dominating_indices_
    assert np.array_equal(p.train_indices_, np.sort(train[expected]))
    assert p.curves_["accuracy"].max() > 0.92


def test_equal_rows_with_different_labels_cannot_be_fitted():
    points, labels = np.vstack([X[:100], X[:3]]), np.append(y[:100], y[:3] + 1)
    with pytest.warns(UserWarning, match="cannot reach 100%.*97.08%"):
        assert CapacityProbe(**SMALL).fit(points, labels).tree_accuracy_ == pytest.approx(100 / 103)


def test_a_lone_sample_and_unlabelled_rows_are_never_held_out():
    points, codes = gaussians(8, (20, 20, 1, 9))
    with pytest.warns(UserWarning, match="leaves out 1 of 3 classes"):
        p = CapacityProbe(**SMALL).fit(points, np.array(["a", "b", "c", None])[codes])
    assert list(p.unscored_) == ["c"] and p.tree_leaves_ == 3
    assert p.test_indices_.max() < p.train_indices_.max() == 40


def test_with_nothing_to_hold_out_there_is_still_a_tree():
    with pytest.warns(UserWarning, match="leaves out 3 of 3 classes"):
        p = CapacityProbe().fit([[0], [1], [2]], [0, 1, 2])
    assert p.tree_leaves_ == 3 and p.curves_.empty and p.min_capacity_ == {}


def test_accuracy_that_only_reflects_a_rare_class_is_called_out():
    with pytest.warns(UserWarning, match=r"No model beats naming the largest class \(98.0%\)"):
        CapacityProbe(**SMALL).fit(*gaussians(0, (980, 20)))


def test_the_learning_curve_skips_sizes_that_a_model_refuses():
    families = {"k": (KNeighborsClassifier(), "n_neighbors", [50])}
    p = CapacityProbe(forest_sizes=[], mlp_widths=[], families=families)
    sizes = p.fit(*gaussians(3, (200, 200))).learning_curve_["n_train"].tolist()
    assert sizes == pytest.approx([80, 160, 320], abs=2)


def test_hundreds_of_classes():
    p = CapacityProbe(forest_sizes=[8], mlp_widths=[]).fit(
        *make_blobs(3000, 8, centers=300, cluster_std=0.3, random_state=0)
    )
    assert p.tree_leaves_ >= 300 and p.curves_["accuracy"][0] > 0.9


@pytest.mark.parametrize(
    ("options", "labels", "message"),
    [
        ({}, None, "requires y"),
        ({}, y * 0, "two or more classes"),
        ({}, y / 3, "continuous"),
        ({"forest_sizes": [0]}, y, "forest_sizes must"),
        ({"forest_sizes": 8}, y, "forest_sizes must be a list"),
        ({"mlp_widths": [10**9]}, y, "mlp_widths must be at most"),
        ({"tolerance": 1}, y, "tolerance must"),
        ({"delta": 0}, y, "delta must"),
        ({"dominating": "yes"}, y, "dominating must"),
        ({"families": [KNeighborsClassifier()]}, y, "families must map"),
        ({"families": {"k": (KNeighborsClassifier(), "k", [1])}}, y, "no parameter 'k'"),
        ({"families": {"r": (LinearRegression(), "tol", [1])}}, y, "needs a classifier"),
        ({"families": {"mlp": (KNeighborsClassifier(), "p", [1])}}, y, "is taken"),
    ],
)
def test_bad_input_names_its_cause(options, labels, message):
    with pytest.raises(ValueError, match=message):
        CapacityProbe(**options).fit(X, labels)
