from itertools import combinations

import numpy as np
import pytest
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer, JSOverlapScorer
from tests.shapes import gaussians


def dispersity(*classes):
    y = np.arange(len(classes)).repeat(list(map(len, classes)))
    return JSOverlapScorer("linear").fit(np.vstack(classes), y).dispersity_


def modes(separation, columns, share=0.5, rows=1000):
    rng = np.random.default_rng(0)
    axis = rng.normal(size=columns)
    shift = separation * axis / np.linalg.norm(axis)
    return rng.normal(size=(rows, columns)) + shift * (rng.random((rows, 1)) < share)


@pytest.mark.parametrize("columns", [1, 2, 64, 512])
def test_one_peak_is_not_dispersed_and_two_modes_are(columns):
    rng = np.random.default_rng(0)
    draws = rng.normal, rng.uniform, rng.exponential, rng.lognormal, rng.standard_cauchy
    peaks = [draw(size=(1000, columns)) for draw in draws]
    found = dispersity(*peaks, modes(6, columns), modes(6, columns, share=0.25) + 1)
    assert found[:-2].max() <= 0.1 and found[-2:].min() >= 0.8


def test_dispersity_grows_with_the_gap():
    assert dispersity(modes(4, 8, rows=2000), modes(50, 8)) == pytest.approx([0.91, 1], abs=0.04)


def test_counts_copies_and_outliers_make_no_modes():
    rng = np.random.default_rng(0)
    assert dispersity(rng.poisson(3, (2000, 2)) / 7, rng.poisson(5, (2000, 2)) / 7).max() == 0
    assert dispersity(*np.log1p(rng.poisson(2, (2, 2000, 2)))).max() == 0
    X = rng.normal(size=(300, 20))
    shots = np.vstack([X, X[:1].repeat(200, axis=0) + rng.normal(0, 1e-3, (200, 20))])
    assert dispersity(shots, np.vstack([X + 1, X[:8] + 1e9])).max() == 0


@pytest.mark.parametrize("scale", [1e-200, 1e200, (1e-6, 1e6)])
def test_units_do_not_matter_in_few_columns(scale):
    assert dispersity(modes(6, 2) * scale, modes(0, 2) * scale) == pytest.approx([1, 0], abs=0.05)


def test_a_small_class_has_no_dispersity():
    assert np.isnan(dispersity(modes(9, 2, rows=29), modes(9, 2) + 1)).tolist() == [True, False]


def test_merged_classes_are_more_dispersed_than_kept_ones():
    X, y = load_digits(return_X_y=True)
    merged, kept = JSOverlapScorer().fit(X, y // 2), JSOverlapScorer().fit(X[y < 5], y[y < 5])
    assert merged.dispersity_.mean() > 0.7 > 0.3 > kept.dispersity_.mean()


def test_given_groups_are_compared_within_each_class():
    X, y = gaussians(5, (3000, 3000, 100))
    site = np.array(["north", "south", None])[np.arange(len(y)) % 3]
    site[y == 2] = "north"
    X[(y == 1) & (site == "south"), 1] += 2
    found = JSOverlapScorer().fit(X, y, groups=site).dispersity_
    assert found == pytest.approx([0, 1 - 0.513, np.nan], abs=0.04, nan_ok=True)


@pytest.mark.parametrize("groups", [np.zeros(100), np.arange(100), [None] * 100])
def test_groups_that_divide_nothing_are_reported(groups):
    with pytest.warns(UserWarning, match="no class has two large enough groups"):
        JSOverlapScorer("linear").fit(*gaussians(2, (50, 50)), groups=groups)


def test_dispersity_by_loss_halves_and_by_clusters():
    X, y = gaussians(2, (100, 101))
    s, c = JSOverlapScorer().fit(X, y), EpsilonClusterer(eps=1).fit(X, y)
    for code in range(2):
        losses = np.sort(s.sample_loss_[y == code])
        assert s.loss_dispersity_[code] == pytest.approx(losses[50:].mean() - losses[:50].mean())
        means = [s.sample_loss_[c.labels_ == label].mean() for label in set(c.labels_[y == code])]
        expected = np.mean([abs(a - b) for a, b in combinations(means, 2)])
        assert s.cluster_dispersity(c)[code] == pytest.approx(expected)
