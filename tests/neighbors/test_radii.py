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


@pytest.mark.parametrize(
    ("sets", "size"), [(400, 2), (20, 30), (50, 60), (20, 500), (10, 10), (5, 5)]
)
def test_sets_of_any_size_are_joined(sets, size):
    source = np.arange(sets).repeat(size)
    noise = np.random.default_rng(0).normal(0, 0.02, (len(source), 64))
    c = EpsilonClusterer().fit(DIGITS[source] + noise)
    assert adjusted_rand_score(source, c.labels_) == 1 and c.n_near_copies_ == sets * (size - 1)


@pytest.mark.parametrize("extra", [100, 500, 800, 3000])
@pytest.mark.parametrize("sources", [1, 10, 800])
def test_any_share_of_copies_is_counted(extra, sources):
    """Where large sets make up most of the data, they must be ten times tighter than the rest."""
    noise = np.random.default_rng(0).normal(0, 0.2 if extra < len(DIGITS) else 0.05, (extra, 64))
    c = EpsilonClusterer().fit(np.vstack([DIGITS, DIGITS[np.arange(extra) % sources] + noise]))
    assert c.n_near_copies_ == pytest.approx(extra, abs=10)


def test_copies_are_found_among_many_small_clusters():
    X = make_blobs(1000, 32, centers=50, random_state=0)[0]
    assert EpsilonClusterer().fit(np.vstack([X, X[:30] + 0.1])).n_near_copies_ == 30


def test_classes_that_share_a_space_make_no_copies():
    rng = np.random.default_rng(0)
    c = EpsilonClusterer().fit(rng.normal(size=(10_000, 2)), rng.integers(100, size=10_000))
    assert c.n_near_copies_ < 100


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
    for centers in (3, 45):
        X = make_blobs(900, 32, centers=centers, random_state=0)[0]
        assert EpsilonClusterer().fit(X).n_near_copies_ == 0


def test_classes_of_one_row_take_their_radius_from_all_rows():
    assert EpsilonClusterer().fit([[0.0], [4.0], [9.0]], [0, 1, 2]).eps_ == 4
