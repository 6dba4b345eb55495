import pickle

import numpy as np
import pytest
import torch
from scipy.special import log_softmax
from sklearn.datasets import load_digits, make_blobs
from sklearn.metrics import roc_auc_score
from sklearn.svm import SVC

from sc_estimators import EpsilonClusterer, JSOverlapScorer
from tests.shapes import SHAPES, gaussians


def overlap(X, y, **options):
    return JSOverlapScorer(**options).fit(X, y).overlap_[0, 1]


@pytest.mark.parametrize("columns", [2, 64])
@pytest.mark.parametrize(("separation", "truth"), [(0, 1), (1, 0.839), (2, 0.513), (4, 0.087)])
def test_overlap_of_gaussians(separation, truth, columns):
    assert overlap(*gaussians(separation, columns=columns)) == pytest.approx(truth, abs=0.03)


@pytest.mark.parametrize(("separation", "truth"), [(0, 1), (1, 0.839), (2, 0.513), (4, 0.087)])
def test_overlap_of_gaussians_in_512_dimensions(separation, truth):
    assert overlap(*gaussians(separation, columns=512)) == pytest.approx(truth, abs=0.07)


@pytest.mark.parametrize("columns", [2, 16, 64])
@pytest.mark.parametrize("shape", SHAPES)
def test_overlap_of_shapes_that_no_line_separates(shape, columns):
    X, y, truth = SHAPES[shape](columns)
    assert overlap(X, y) == pytest.approx(truth, abs=0.05)


def test_random_labels_set_a_floor_under_separable_classes():
    X, y = gaussians(12)
    flipped = np.random.default_rng(1).random(len(y)) < 0.1
    s = JSOverlapScorer("linear").fit(X, y ^ flipped)
    assert s.overlap_[0, 1] == pytest.approx(0.469, abs=0.03)  # The entropy of a tenth, in bits.
    assert s.sample_loss_[flipped].min() > s.sample_loss_[~flipped].max()


def test_a_border_that_zigzags_along_one_column():
    rng = np.random.default_rng(0)
    ratings = rng.integers(1, 6, 4000)
    y = (ratings + (rng.random(4000) < 0.1)) % 2
    assert overlap(ratings[:, None], y) == pytest.approx(0.469, abs=0.04)


def test_many_classes_along_one_line_are_separable():
    y = np.arange(2000) % 100
    X = y[:, None] + np.random.default_rng(0).normal(0, 0.05, (2000, 1))
    assert JSOverlapScorer("linear").fit(X, y).class_overlap_.max() < 0.01


def test_the_standard_error_is_the_spread_between_samples():
    fits = [JSOverlapScorer("linear").fit(*gaussians(2, (400, 200), seed=s)) for s in range(40)]
    spread = np.std([s.overlap_[0, 1] for s in fits], ddof=1)
    assert np.mean([s.overlap_stderr_[0, 1] for s in fits]) == pytest.approx(spread, rel=0.3)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_do_not_narrow_the_standard_error(noise):
    X, y = gaussians(2, (300, 300), columns=20)
    copies = X.repeat(4, axis=0) + np.random.default_rng(1).normal(0, noise, (2400, 20))
    once, often = JSOverlapScorer().fit(X, y), JSOverlapScorer().fit(copies, y.repeat(4))
    assert often.overlap_stderr_ == pytest.approx(once.overlap_stderr_, rel=0.2)


def test_new_rows_are_scored_by_the_fitted_critic():
    names = np.array(["a", "b", "c"])
    X, y = gaussians(2, (1000, 1000, 1000))
    s = pickle.loads(pickle.dumps(JSOverlapScorer().fit(X, names[y])))
    X, y = gaussians(2, (2000, 500), seed=1)
    new = s.evaluate(X, names[y])
    assert new.overlap[0, 1] == pytest.approx(0.513, abs=3 * new.overlap_stderr[0, 1])
    assert np.isnan(new.overlap[2]).all() and new.pairs()["class_b"].tolist() == ["b"]
    losses = -log_softmax(s.predict_logits(X), axis=1)[np.arange(len(y)), y]
    assert new.sample_loss == pytest.approx(losses, abs=1e-5)
    assert s.score(X, names[y]) == pytest.approx(-(losses[:2000].mean() + losses[2000:].mean()) / 2)
    assert s.evaluate(X, names[1 - y]).cross_entropy[0, 1] > 2  # It does not learn from them.
    with pytest.raises(ValueError, match=r"has not seen: \['d'\]"):
        s.evaluate(X[:2], ["a", "d"])


def test_the_clusters_that_overlap_most_are_those_that_share_a_place():
    centres = np.array([[0, 0], [20, 0], [0, 20], [0, 20], [40, 40]])
    blobs = np.arange(5).repeat(100)
    X, y = centres[blobs] + np.random.default_rng(0).normal(0, 0.3, (500, 2)), blobs % 2
    s, c = JSOverlapScorer().fit(X, y), EpsilonClusterer(eps=5).fit(X, y)
    (pair,) = s.cluster_overlap(c).itertuples()
    assert (pair.cluster_a, pair.cluster_b) == (c.labels_[200], c.labels_[300])
    assert (pair.class_a, pair.class_b, pair.size_a, pair.size_b) == (0, 1, 100, 100)
    assert (
        pair.cross_entropy == pytest.approx(s.sample_loss_[200:400].mean()) and pair.overlap > 0.9
    )
    assert s.cluster_overlap(EpsilonClusterer(eps=1e-9).fit(X, y)).empty
    with pytest.raises(ValueError, match="span classes"):
        s.cluster_overlap(EpsilonClusterer(eps=5).fit(X))
    with pytest.raises(ValueError, match="same rows"):
        s.cluster_overlap(EpsilonClusterer(eps=5).fit(X[:9], y[:9]))


def test_only_the_mlp_sees_a_shape_that_no_line_separates():
    X = np.random.default_rng(0).normal(size=(2000, 2))
    y = X[:, 0] * X[:, 1] > 0
    assert overlap(X, y, critic="linear") > 0.97
    assert overlap(X, y, critic="mlp") < 0.1
    assert overlap(X, y) < 0.1


def test_attributes_agree_with_each_other():
    X, y = gaussians(2, (500, 500, 500))
    s = JSOverlapScorer().fit(X, np.array(["a.b", "$x", "猫"])[y])
    assert s.classes_.tolist() == ["$x", "a.b", "猫"]
    assert np.array_equal(s.overlap_, s.overlap_.T) and (s.overlap_.diagonal() == 1).all()
    assert s.overlap_ == pytest.approx(s.cross_entropy_ / np.log(2))
    assert s.overlap_[1, 2] < 0.15 < 0.4 < s.overlap_[0, 1]
    assert s.class_overlap_[1:].tolist() == s.overlap_[0, 1:].tolist()
    assert np.mean(s.confused_with_[y == 0] == "$x") > 0.95
    assert s.pairs()["overlap"].tolist() == sorted(s.overlap_[np.triu_indices(3, 1)], reverse=True)


def test_row_order_changes_nothing():
    X, y = gaussians(1, (300, 300))
    order = np.random.default_rng(0).permutation(600)
    a, b = JSOverlapScorer().fit(X, y), JSOverlapScorer().fit(X[order], y[order])
    assert np.array_equal(a.overlap_, b.overlap_)
    assert np.array_equal(a.sample_loss_[order], b.sample_loss_)


@pytest.mark.parametrize("noise", [0, 0.01])
def test_copies_do_not_vouch_for_each_other(noise):
    X, y = gaussians(1, (500, 500), columns=40)
    copies = X.repeat(3, axis=0) + np.random.default_rng(1).normal(0, noise, (3000, 40))
    assert overlap(copies, y.repeat(3)) == pytest.approx(overlap(X, y), abs=0.03)


def test_repeats_count_in_rounded_data():
    X, y = gaussians(2)
    assert overlap(np.round(X * 3), y) == pytest.approx(0.513, abs=0.04)


def test_frames_of_one_shot_do_not_vouch_for_each_other():
    rng = np.random.default_rng(0)
    shots = np.arange(60).repeat(100)
    X = rng.normal(size=(60, 50))[shots] + rng.normal(0, 0.01, (6000, 50))
    assert overlap(X, shots % 2) > 0.9


def test_discrete_values_are_scored_by_how_often_they_occur():
    rng = np.random.default_rng(0)
    values = rng.integers(20, size=4000)
    assert overlap(np.eye(20)[values], values % 2) < 0.02
    y = (values + (rng.random(4000) < 0.1)) % 2  # A tenth flipped leaves 0.469 bits.
    assert overlap(values[:, None] % 2, y) == pytest.approx(0.469, abs=0.03)


def test_an_oversampled_class_does_not_vouch_for_itself():
    X, y = gaussians(0, (2000, 100), columns=40)
    repeats = np.where(y, 20, 1)
    assert overlap(X.repeat(repeats, axis=0), y.repeat(repeats)) > 0.95


def test_many_classes_far_apart_are_separable_and_not_copies_to_hold_out():
    s = JSOverlapScorer().fit(*make_blobs(600, 16, centers=30, cluster_std=0.05, random_state=0))
    assert s.class_overlap_.max() < 0.01


def test_a_monotone_map_of_a_column_changes_nothing():
    X, y = gaussians(2)
    assert overlap(np.exp(5 * X), y) == pytest.approx(0.513, abs=0.03)


def test_uneven_classes_overlap_as_even_ones_do():
    # The mean loss of 100 rows has a standard error of about 0.04 here.
    assert overlap(*gaussians(2, (5000, 100))) == pytest.approx(0.513, abs=0.08)


@pytest.mark.parametrize("scale", [1e-200, 1e200, (1e-6, 1e6)])
def test_units_and_one_wild_value_do_not_matter(scale):
    X, y = gaussians(2)
    X[0] = 1e12
    assert overlap((X + 1e4) * scale, y) == pytest.approx(0.513, abs=0.03)


def test_a_tiny_class_is_nan_with_its_reason():
    X, y = gaussians(8, (20, 20, 1))
    with pytest.warns(UserWarning, match="1 of 3 classes"):
        s = JSOverlapScorer().fit(X, y)
    assert np.isnan(s.overlap_[2]).all() and np.isnan(s.overlap_[:, 2]).all()
    assert s.overlap_[0, 1] < 0.1 and np.isfinite(s.class_overlap_[:2]).all()
    assert np.isnan(s.sample_loss_).tolist() == [False] * 40 + [True]
    assert list(s.unscored_) == [2] and "1 of the 5 samples" in s.unscored_[2]


def test_unlabelled_rows_are_left_out():
    X, y = gaussians(2, (100, 100, 50))
    s = JSOverlapScorer().fit(X, np.array(["a", "b", None])[y])
    assert s.overlap_[0, 1] == overlap(X[:200], y[:200])
    assert np.isnan(s.sample_loss_[200:]).all() and set(s.confused_with_[200:]) == {None}


def test_loss_ranks_flipped_labels_first():
    X, truth = load_digits(return_X_y=True)
    rng = np.random.default_rng(0)
    flipped = rng.random(len(X)) < 0.1
    s = JSOverlapScorer().fit(X, (truth + flipped * rng.integers(1, 10, len(X))) % 10)
    assert roc_auc_score(flipped, s.sample_loss_) > 0.98
    assert np.mean(s.confused_with_[flipped] == truth[flipped]) > 0.9


def test_the_callers_torch_state_neither_matters_nor_changes():
    X, y = gaussians(2, (100, 100))
    expected, state, threads = (
        overlap(X, y, n_jobs=1),
        torch.get_rng_state(),
        torch.get_num_threads(),
    )
    with torch.inference_mode():
        assert overlap(X, y, n_jobs=1) == expected
    assert torch.equal(torch.get_rng_state(), state) and torch.get_num_threads() == threads


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"critic": "forest"}, np.arange(6000) % 2, "critic must be"),
        ({}, None, "requires y"),
        ({}, np.arange(6000) / 7, "continuous"),
        ({}, np.zeros(6000), "two or more classes"),
        ({}, np.arange(6000), "limited to 5,000 classes"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(ValueError, match=message):
        JSOverlapScorer(**options).fit(np.zeros((6000, 2)), y)


def test_scores_for_three_pairs_do_not_pass_for_three_classes():
    X, y = make_blobs(150, cluster_std=3, random_state=0)
    a, b = (JSOverlapScorer(SVC(decision_function_shape=s)).fit(X, y) for s in ("ovo", "ovr"))
    assert np.array_equal(a.overlap_, b.overlap_)
