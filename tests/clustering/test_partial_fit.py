import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer, report_progress
from tests import oracle
from tests.strategies import draw_eps, matrices

DIGITS, LABELS = load_digits(return_X_y=True)
METRICS = st.sampled_from(["euclidean", "cosine"])


@settings(max_examples=200)
@given(matrices(max_rows=60, widths=(1, 2, 8, 70)), METRICS, st.integers(1, 4), st.data())
def test_growing_agrees_with_brute_force(X, metric, n_classes, data):
    y = np.random.default_rng(0).integers(n_classes, size=len(X))
    distances = oracle.distances(X, metric=metric)
    eps, copy_eps = draw_eps(data, distances), draw_eps(data, distances)
    stops = sorted({len(X), *data.draw(st.lists(st.integers(1, len(X)), max_size=3))})
    c, labels = EpsilonClusterer(eps, metric=metric, copy_eps=copy_eps), []
    for start, stop in zip([0, *stops], stops, strict=False):
        c.partial_fit(X[start:stop], y[start:stop])
        assert np.array_equal(c.labels_[:start], labels)
        labels = c.labels_
        adjacent = oracle.assert_clustered(c, distances[:stop, :stop], y[:stop])
    for name, row in c.summary().iterrows():
        largest = oracle.heaviest_clique(adjacent[np.ix_(y == name, y == name)])
        assert row["samples"] == np.count_nonzero(y == name)
        assert (
            row["max_clique"] == largest
            if row["max_clique_exact"]
            else row["max_clique"] <= largest
        )


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("budget", ["auto", "2 MiB"])
def test_many_tiles_of_old_and_new_rows(always_bounded, metric, budget):
    X = np.random.default_rng(0).integers(0, 90, (4000, 2))
    c = EpsilonClusterer(9, metric=metric, copy_eps=1.1, max_memory=budget).fit(X[:1700])
    c.partial_fit(X[1700:3900]).partial_fit(X[3900:].astype(np.uint8))
    oracle.assert_clustered(c, oracle.distances(X, metric=metric))


def test_the_radii_stay_and_new_rows_mostly_find_their_place():
    c = EpsilonClusterer().partial_fit(DIGITS[::2], LABELS[::2])
    radii = c.eps_, c.copy_eps_
    c = pickle.loads(pickle.dumps(c)).partial_fit(DIGITS[1::2], LABELS[1::2])
    assert (c.eps_, c.copy_eps_) == radii
    assert c.n_clusters_ <= 1.1 * EpsilonClusterer(c.eps_).fit(DIGITS, LABELS).n_clusters_
    X = np.vstack([DIGITS[::2], DIGITS[1::2]])
    assert np.array_equal(c.predict(X[c.dominating_indices_]), np.arange(c.n_clusters_))


@pytest.mark.parametrize("budget", ["auto", "1 MiB"])
def test_the_pickle_of_a_fit_holds_only_the_dominating_rows(budget):
    c = EpsilonClusterer(max_memory=budget).fit(DIGITS)
    stored, other = pickle.dumps(c), np.setdiff1d(range(len(DIGITS)), c.dominating_indices_)[0]
    assert DIGITS[c.dominating_indices_[0]].tobytes() in stored
    assert DIGITS[other].tobytes() not in stored
    assert np.array_equal(pickle.loads(stored).predict(DIGITS), c.predict(DIGITS))
    with pytest.raises(ValueError, match="start with `partial_fit`"):
        pickle.loads(stored).partial_fit(DIGITS)
    assert len(c.partial_fit(DIGITS[:3]).labels_) == len(DIGITS) + 3


@pytest.mark.parametrize("first", [np.array(["2020", "2021"], "M8[ns]"), [3, 5], [True, False]])
def test_classes_keep_their_kind_through_a_batch_without_any(first):
    c = EpsilonClusterer(1).fit([[0], [0.1]], first)
    names = c.summary().index.tolist()
    c.partial_fit([[0.2]], [None]).partial_fit([[0.3]], first[:1])
    assert c.summary().index.tolist() == [*names, None]
    assert c.labels_[-1] == c.labels_[0]


def test_a_repeated_row_joins_its_twin():
    c = EpsilonClusterer(30).fit(DIGITS[:300])
    n_clusters = c.n_clusters_
    assert np.array_equal(*np.split(c.partial_fit(DIGITS[:300]).labels_, 2))
    assert (c.n_clusters_, c.n_near_copies_) == (n_clusters, 300)


def test_new_classes_and_missing_labels():
    c = EpsilonClusterer(1).fit([[0], [0.1], [0.2]], ["m", "m", None])
    c.partial_fit([[0], [0.3], [0.4]], ["a", None, "m"]).partial_fit([[0.5]], [None])
    assert c.labels_.tolist() == [0, 0, 1, 2, 1, 0, 1]
    assert c.summary()["samples"].to_dict() == {"a": 1, "m": 3, None: 3}
    assert c.summary()["max_clique"].tolist() == [1, 3, 3]
    assert c.conflict_indices_.tolist() == [0, 3]


def test_one_buffer_can_carry_every_batch():
    c, buffer = EpsilonClusterer(25), np.empty((100, 64))
    for start in range(0, 400, 100):
        buffer[:] = DIGITS[start : start + 100]
        c.partial_fit(buffer)
    oracle.assert_clustered(c, oracle.distances(DIGITS[:400]))


def test_a_change_to_the_fitted_array_is_noticed_where_it_matters():
    X = DIGITS.copy()
    roomy, tight = (EpsilonClusterer(max_memory=size).fit(X) for size in ("auto", "1 MiB"))
    expected = roomy.predict(DIGITS)
    assert np.array_equal(tight.predict(DIGITS), expected)
    X /= 16
    assert np.array_equal(roomy.predict(DIGITS), expected)
    for call in (roomy.partial_fit, tight.predict):
        with pytest.raises(ValueError, match="has changed since"):
            call(DIGITS)


def test_a_failed_or_interrupted_call_changes_nothing():
    def interrupt(name, share):
        if name == "Finding near-copies":
            raise KeyboardInterrupt

    c = EpsilonClusterer().fit(DIGITS[:200], LABELS[:200])
    before = pickle.dumps(c)
    with pytest.raises(KeyboardInterrupt), report_progress(interrupt):
        c.partial_fit(DIGITS[200:], LABELS[200:])
    with pytest.raises(ValueError, match="had classes, so give y"):
        c.partial_fit(DIGITS[200:])
    assert pickle.dumps(c) == before
    with pytest.raises(ValueError, match="had no classes"):
        c.fit(DIGITS[:9]).partial_fit(DIGITS, LABELS)
    with pytest.raises(ValueError, match="metric or per_class has changed"):
        c.set_params(metric="cosine").partial_fit(DIGITS)


def test_precomputed_distances_cannot_grow():
    assert not hasattr(EpsilonClusterer(metric="precomputed"), "partial_fit")
