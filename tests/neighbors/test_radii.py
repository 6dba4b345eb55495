import numpy as np
import pytest
from sklearn.datasets import load_digits, make_blobs
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import StratifiedKFold

from sc_estimators import EpsilonClusterer
from tests import oracle

DIGITS, LABELS = load_digits(return_X_y=True)


def test_automatic_eps_is_the_median_nearest_distance_within_the_class():
    X, y = DIGITS[:301], LABELS[:301]
    distances = oracle.distances(X)
    distances[(y[:, None] != y) | (distances == 0)] = np.inf
    expected = np.median(distances.min(axis=1))
    assert EpsilonClusterer().fit(X, y).eps_ == expected
    assert EpsilonClusterer().fit(X.repeat(3, axis=0), y.repeat(3)).eps_ == expected


def test_automatic_eps_drops_a_fifth_of_the_digits_at_little_cost():
    losses = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(DIGITS, LABELS):
        kept = train[EpsilonClusterer().fit(DIGITS[train], LABELS[train]).dominating_indices_]
        assert len(kept) <= 0.8 * len(train)
        whole, part = (
            LogisticRegression(max_iter=500)
            .fit(DIGITS[rows] / 16, LABELS[rows])
            .score(DIGITS[test] / 16, LABELS[test])
            for rows in (train, kept)
        )
        losses.append(whole - part)
    assert np.mean(losses) <= 0.005


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan"])
@pytest.mark.parametrize("noise", [1e-5, 0.02, 0.25])
@pytest.mark.parametrize("labelled", [True, False])
def test_five_noisy_copies_become_one_cluster_each(metric, noise, labelled):
    source = np.arange(400).repeat(5)
    X = DIGITS[source] + np.random.default_rng(0).normal(0, noise, (2000, 64))
    c = EpsilonClusterer(metric=metric).fit(X, LABELS[source] if labelled else None)
    assert adjusted_rand_score(source, c.labels_) == 1
    assert c.n_near_copies_ == c.summary()["near_copies"].sum() == 1600


def test_uneven_numbers_of_copies_are_joined():
    rng = np.random.default_rng(0)
    source = np.arange(400).repeat(rng.integers(1, 20, 400))
    c = EpsilonClusterer().fit(DIGITS[source] + rng.normal(0, 0.1, (len(source), 64)))
    assert adjusted_rand_score(source, c.labels_) == 1


def test_a_few_copies_are_counted_apart_from_the_clusters():
    X = np.vstack([DIGITS, DIGITS[:50] + 0.05, DIGITS[50:60]])
    c = EpsilonClusterer().fit(X)
    assert c.n_near_copies_ == 60
    assert len(X) - c.n_clusters_ > 300


@pytest.mark.parametrize("columns", [1, 2, 3, 5, 8, 64, 512])
@pytest.mark.parametrize("draw", ["normal", "uniform", "standard_cauchy"])
def test_copy_free_data_has_almost_no_near_copies(columns, draw):
    X = getattr(np.random.default_rng(0), draw)(size=(3000, columns))
    assert EpsilonClusterer().fit(X).n_near_copies_ < 30


def test_tight_classes_and_a_few_blobs_are_not_copies():
    X, y = make_blobs(2000, 32, centers=200, random_state=0)
    assert EpsilonClusterer().fit(X, y).n_near_copies_ == 0
    assert EpsilonClusterer().fit(make_blobs(900, 32, random_state=0)[0]).n_near_copies_ == 0


def test_classes_of_one_row_take_their_radius_from_all_rows():
    assert EpsilonClusterer().fit([[0.0], [4.0], [9.0]], [0, 1, 2]).eps_ == 4
