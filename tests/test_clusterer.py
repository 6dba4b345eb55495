import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer, report_progress
from tests import oracle
from tests.strategies import draw_eps, matrices

DIGITS, LABELS = load_digits(return_X_y=True)
SMALL = matrices(max_rows=60, widths=(1, 2, 3, 8, 70))
METRICS = st.sampled_from(["euclidean", "cosine", "manhattan"])


def column(*values):
    return np.array(values, float)[:, None]


@settings(max_examples=200)
@given(SMALL, st.sampled_from(["euclidean", "cosine"]), st.integers(1, 3), st.data())
def test_fit_agrees_with_brute_force(screen, X, metric, n_classes, data):
    y = np.random.default_rng(0).integers(n_classes, size=len(X))
    distances = oracle.distances(X, metric=metric)
    eps = draw_eps(data, distances)
    c = EpsilonClusterer(eps, metric=metric).fit(X, y)
    adjacent = oracle.assert_clustered(c, distances, y)
    assert np.array_equal(c.graph().toarray(), adjacent) and c.graph().has_sorted_indices
    for name, row in c.summary().iterrows():
        degrees = c.degrees_[y == name]
        assert row["max_clique"] == oracle.heaviest_clique(adjacent[np.ix_(y == name, y == name)])
        assert row["eq5_clusters"] == pytest.approx((1 / (1 + degrees)).sum())
        assert row["eq6_clique"] == pytest.approx((1 / (len(degrees) - degrees)).sum())
        assert row["eq5_clusters"] - 1e-9 <= row["lower_bound"] <= row["clusters"]


@settings(max_examples=150)
@given(SMALL, METRICS, st.booleans(), st.data())
def test_row_order_and_threads_change_nothing(X, metric, automatic, data):
    rng = np.random.default_rng(0)
    y, order = rng.integers(2, size=len(X)), rng.permutation(len(X))
    eps = "auto" if automatic else draw_eps(data, oracle.distances(X, metric=metric))
    a = EpsilonClusterer(eps, metric=metric, n_jobs=1).fit(X, y)
    b = EpsilonClusterer(eps, metric=metric, n_jobs=3).fit(X[order], y[order])
    assert (a.eps_, a.copy_eps_) == (b.eps_, b.copy_eps_)
    assert np.array_equal(a.labels_[order], b.labels_)
    assert np.array_equal(X[a.dominating_indices_], X[order][b.dominating_indices_])


@pytest.mark.parametrize("options", [{}, {"eps": 28}, {"n_clusters": 300}])
def test_shuffled_digits_with_renamed_classes_give_the_same_dominating_rows(options):
    order = np.random.default_rng(0).permutation(len(DIGITS))
    names = np.array(list("qwertyuiop"))[LABELS]
    a = EpsilonClusterer(**options).fit(DIGITS, LABELS)
    b = EpsilonClusterer(**options).fit(DIGITS[order].astype(np.uint8), names[order])
    assert a.eps_ == b.eps_
    assert set(a.dominating_indices_) == set(order[b.dominating_indices_])


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_the_dominating_row_is_the_most_central(metric):
    X = np.vstack([DIGITS[:400], DIGITS[:40], DIGITS[:10]])
    c = EpsilonClusterer(n_clusters=40, metric=metric).fit(X)
    for cluster, centre in enumerate(c.dominating_indices_):
        rows = np.flatnonzero(c.labels_ == cluster)
        members = X[rows]
        if metric == "cosine":
            members = members / np.linalg.norm(members, axis=1, keepdims=True)
        targets = members if metric == "manhattan" else members.mean(axis=0, keepdims=True)
        scores = oracle.distances(members, targets, metric).sum(axis=1)
        assert scores[rows == centre] == pytest.approx(scores.min())


@pytest.mark.parametrize(
    ("X", "eps", "count"),
    [
        (column(0, 0.9, 1.8), 1, 2),
        (column(0, 0.6), 0.5, 2),
        (column(0, 1), 1, 2),
        *[
            (X, eps, count)
            for eps in (1, "auto")
            for X, count in [
                (column(0, 50, 100), 3),
                (column(5), 1),
                (column(5, 5), 1),
                (column(0, 50), 2),
            ]
        ],
    ],
)
def test_small_cases(X, eps, count):
    c = EpsilonClusterer(eps).fit(X)
    assert c.n_clusters_ == c.lower_bound_ == count


def test_the_middle_point_dominates():
    assert EpsilonClusterer(3).fit(column(-1, 0, 1)).dominating_indices_.tolist() == [1]


def test_a_pentagon_needs_three_clusters_and_proves_two():
    angles = np.arange(5) * 2 * np.pi / 5
    c = EpsilonClusterer(1.5).fit(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert (c.n_clusters_, c.lower_bound_) == (3, 2)


def test_identical_rows_cost_no_edges():
    c = EpsilonClusterer(1).fit(np.vstack([np.zeros((200_000, 2)), [[0.5, 0], [9, 9]]]))
    assert c.cluster_sizes_.tolist() == [200_001, 1]
    assert c.degrees_[[0, -2, -1]].tolist() == [200_000, 200_000, 0]
    assert c.summary().loc["all", "max_clique"] == 200_001


def test_classes_are_clustered_apart_unless_told_otherwise():
    X, y = column(0, 0.1, 0.2, 0.3), ["a", "b", "a", "b"]
    assert EpsilonClusterer(1).fit_predict(X, y).tolist() == [0, 1, 0, 1]
    assert EpsilonClusterer(1, per_class=False).fit_predict(X, y).tolist() == [0, 0, 0, 0]


@pytest.mark.parametrize("y", [["a", None, "a", np.nan], [1, np.nan, 1, np.nan]])
def test_rows_without_a_label_are_a_group_of_their_own(y):
    c = EpsilonClusterer(1).fit(column(0, 0, 0.2, 0.3), y)
    assert c.labels_.tolist() == [0, 1, 0, 1]
    assert c.summary().index.tolist() == [y[0], None]
    assert len(c.conflict_indices_) == 0


def test_equal_rows_with_different_labels_are_conflicts():
    c = EpsilonClusterer().fit(np.vstack([DIGITS, DIGITS[:2]]), [*LABELS, LABELS[0], 9])
    assert c.conflict_indices_.tolist() == [1, 1798]
    assert c.n_near_copies_ == 2
    assert c.summary()["conflicts"].tolist() == [0, 1, 0, 0, 0, 0, 0, 0, 0, 1]


@pytest.mark.parametrize("wanted", [10, 37, 500, 1700, 1797])
def test_n_clusters_finds_a_radius_for_about_that_many(wanted):
    c = EpsilonClusterer(n_clusters=wanted).fit(DIGITS, LABELS)
    assert 0.99 * wanted - 1 <= c.n_clusters_ <= wanted
    assert np.array_equal(EpsilonClusterer(c.eps_).fit(DIGITS, LABELS).labels_, c.labels_)


def test_n_clusters_that_no_radius_gives():
    with pytest.warns(UserWarning, match="below the 2 classes"):
        assert EpsilonClusterer(n_clusters=1).fit(column(0, 1, 5), [0, 0, 1]).n_clusters_ == 2
    assert EpsilonClusterer(n_clusters=3).fit(column(0, 1, 10, 11)).n_clusters_ == 2
    assert EpsilonClusterer(n_clusters=9).fit(column(0, 0, 1)).n_clusters_ == 2


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
def test_predict_and_transform_agree_with_brute_force(metric):
    c = EpsilonClusterer(metric=metric).fit(DIGITS[:1200], LABELS[:1200])
    new = DIGITS[1000:]
    distances = oracle.distances(new, DIGITS[c.dominating_indices_], metric)
    expected = np.where(distances.min(axis=1) < c.eps_, distances.argmin(axis=1), -1)
    assert 0 < np.mean(expected < 0) < 1
    assert np.array_equal(c.predict(new), expected)
    assert np.array_equal(c.transform(new).toarray(), np.maximum(1 - distances / c.eps_, 0))
    assert c.predict(-1 - new[:2]).tolist() == [-1, -1]


def test_precomputed_distances():
    distances = oracle.distances(DIGITS[:350], DIGITS[:300])
    c = EpsilonClusterer(metric="precomputed").fit(distances[:300])
    assert c.eps_ == EpsilonClusterer().fit(DIGITS[:300]).eps_
    adjacent = oracle.adjacency(distances[:300], c.eps_)
    oracle.assert_bracketed(adjacent, c.labels_, c.independent_indices_)
    closeness = np.maximum(1 - distances[300:, c.dominating_indices_] / c.eps_, 0)
    assert np.array_equal(c.transform(distances[300:]).toarray(), closeness)


def test_progress_reaches_the_end_of_each_stage():
    shares = {}
    with report_progress(shares.__setitem__):
        EpsilonClusterer().fit(DIGITS, LABELS)
    assert shares == {"Clustering": 1, "Finding near-copies": 1}


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        *[({"eps": eps}, None, "^eps must be") for eps in (0, -1, np.nan, "automatic", None)],
        ({"copy_eps": 0}, None, "copy_eps must be"),
        *[({"effort": effort}, None, "effort must be") for effort in (-1, np.nan, "high")],
        ({"max_memory": "plenty"}, None, "max_memory must be"),
        ({"n_clusters": 0}, None, "positive integer"),
        ({}, [0, 1], "3 rows but y has 2"),
        ({}, [0.5, 1, 2], "continuous"),
        ({}, np.eye(3), "1d array"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(ValueError, match=message):
        EpsilonClusterer(**options).fit(np.eye(3), y)
