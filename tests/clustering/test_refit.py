import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer
from tests import oracle
from tests.strategies import draw_eps, matrices


def numbers(c):
    """Each row's earlier number, or -1 in a new cluster."""
    return np.append(c.kept_labels_, np.full(c.n_clusters_, -1))[c.labels_]


@settings(max_examples=100)
@given(
    matrices(max_rows=60, widths=(1, 2, 8, 70)),
    st.sampled_from(["euclidean", "cosine"]),
    st.integers(0, 99),
    st.data(),
)
def test_rows_come_and_go_and_the_rest_keep_their_numbers(X, metric, seed, data):
    rng = np.random.default_rng(seed)
    y, distances = rng.integers(1 + seed % 3, size=len(X)), oracle.distances(X, metric=metric)
    c = EpsilonClusterer(draw_eps(data, distances), metric=metric)
    before, after = rng.random((2, len(X))) < 0.7
    before[0] = after[-1] = True
    labels = np.full(len(X), -1)
    labels[before] = 3 * c.fit(X[before], y[before]).labels_
    c.refit(X[after], y[after], labels[after], check=bool(seed % 2))
    oracle.assert_clustered(c, distances[np.ix_(after, after)], y[after])
    assert np.array_equal(numbers(c)[before[after]], labels[before & after])

    c.refit(X, y, rng.integers(-1, 4, len(X)))  # Whatever it is given, it returns cliques.
    oracle.assert_clustered(c, distances, y)


def test_a_streamed_graph_keeps_its_clusters_too(always_bounded):
    X = np.random.default_rng(0).integers(0, 90, (3000, 2))
    c = EpsilonClusterer(9, copy_eps=1.1, max_memory="2 MiB").fit(X[:2000])
    labels = np.append(c.labels_, np.full(1000, -1))[500:]
    oracle.assert_clustered(c.refit(X[500:], None, labels), oracle.distances(X[500:]))
    assert np.array_equal(numbers(c)[:1500], labels[:1500])


def test_the_member_that_moved_or_changed_class_is_the_one_to_go():
    X, y = [[0], [0.1], [9], [0.2], [5], [5.1], [5.2]], [0, 0, 0, 0, 1, 0, 0]
    c = EpsilonClusterer(1).refit(X, y, [7, 7, 7, 7, 2, 2, 2])
    assert numbers(c).tolist() == [7, 7, -1, 7, -1, 2, 2]


def test_the_bound_is_a_fresh_fits_and_the_count_is_close():
    X, y = load_digits(return_X_y=True)
    c, labels = EpsilonClusterer(20.0), np.full(len(X), -1)
    fresh = c.fit(X, y).n_clusters_, c.lower_bound_
    assert (c.refit(X, y, labels).n_clusters_, c.lower_bound_) == fresh
    labels[::2] = c.fit(X[::2], y[::2]).labels_
    assert c.refit(X, y, labels).lower_bound_ == fresh[1] and c.n_clusters_ <= 1.1 * fresh[0]


@pytest.mark.parametrize("labels", [[0], [0.0, 1.0], [0, -2], None])
def test_bad_labels_are_named(labels):
    with pytest.raises(ValueError, match="labels must hold"):
        EpsilonClusterer(1).refit([[0], [1]], None, labels)
