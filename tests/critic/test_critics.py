"""Critics that are the user's, and the arithmetic of our own."""

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.special import softmax
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, SGDClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sc_estimators import JSOverlapScorer
from sc_estimators.critic._networks import LINEAR, Networks
from tests.shapes import gaussians


def true_logits(sizes):
    """The Bayes classifier of Gaussians 2 apart, as a model trained at these sizes would give."""
    X, y = gaussians(2, sizes)
    return np.log(sizes) - (X[:, :1] - 2 * np.arange(len(sizes))) ** 2 / 2, y


def precomputed(logits, y, **options):
    return JSOverlapScorer("precomputed", **options).fit(logits, y)


@pytest.mark.parametrize(
    "critic",
    [
        LogisticRegression(),
        LogisticRegression(class_weight={"a": 1, "b": 5}),
        make_pipeline(StandardScaler(), LinearSVC()),
        RandomForestClassifier(30, min_samples_leaf=20),
        KNeighborsClassifier(60),
    ],
    ids=lambda critic: type(critic).__name__,
)
def test_any_classifier_is_calibrated_and_freed_of_priors(critic):
    X, y = gaussians(2, (3000, 600))
    s = JSOverlapScorer(critic).fit(X, np.array(["a", "b"])[y])
    assert s.overlap_[0, 1] == pytest.approx(0.513, abs=0.05)
    assert s.predict_logits([[-2, 0], [4, 0]]).argmax(axis=1).tolist() == [0, 1]
    assert not hasattr(critic, "classes_")


def test_a_classifier_that_memorises_is_scored_on_other_rows():
    X, y = gaussians(0, (300, 300))
    assert JSOverlapScorer(KNeighborsClassifier(1)).fit(X, y).overlap_[0, 1] > 0.98


def test_an_unseeded_classifier_gives_the_same_twice():
    X, y = gaussians(2, (100, 100, 100))
    a, b = (JSOverlapScorer(SGDClassifier()).fit(X, y).sample_loss_ for _ in range(2))
    assert np.array_equal(a, b)


def test_precomputed_logits_are_used_as_they_are_but_for_priors():
    logits, y = true_logits((6000, 1000, 3000))
    s = precomputed(logits, y)
    assert s.overlap_[0, 1:] == pytest.approx([0.513, 0.087], abs=0.03)
    balanced = softmax(logits - np.log([6000, 1000, 3000]), axis=1)
    assert s.sample_loss_ == pytest.approx(-np.log(balanced[np.arange(len(y)), y]), abs=1e-5)
    assert s.evaluate(logits, y).overlap == pytest.approx(s.overlap_)


def test_a_model_that_trained_on_even_classes_has_no_priors_to_take_off():
    logits, y = true_logits((5000, 250))
    assert precomputed(logits - np.log([5000, 250]), y).overlap_[0, 1] == pytest.approx(
        0.513, abs=0.05
    )


def test_an_attacked_model_passes_ln_2_unless_calibrated():
    logits, y = true_logits((1000, 1000))
    with pytest.warns(UserWarning, match="far worse than chance"):
        attacked = precomputed(-20 * logits, y)
    assert attacked.cross_entropy_[0, 1] > 30 and attacked.overlap_[0, 1] == 1
    for scale in (1e-3, 1e3):
        calibrated = precomputed(scale * logits, y, calibrate=True)
        assert calibrated.overlap_[0, 1] == pytest.approx(0.513, abs=0.03)


def test_equal_logits_are_not_copies():
    assert precomputed(np.zeros((20, 2)), np.arange(20) % 2).overlap_[0, 1] == 1


def test_columns_are_matched_by_name_or_number():
    logits, y = true_logits((200, 200, 200))
    expected = precomputed(logits, y).overlap_
    named = pd.DataFrame(logits, columns=list("abc"))[list("cab")]
    assert precomputed(named, np.array(list("abc"))[y]).overlap_ == pytest.approx(expected)
    assert precomputed(pd.DataFrame(logits)[[2, 0, 1]], y * 1.0).overlap_ == pytest.approx(expected)
    assert precomputed(pd.DataFrame(logits), y + 1).overlap_ == pytest.approx(expected)
    with pytest.raises(ValueError, match="categories or their sorted order"):
        precomputed(logits, pd.Categorical.from_codes(y, ["low", "mid", "high"]))
    assert precomputed(logits[y != 1], y[y != 1]).overlap_[0, 1] == pytest.approx(expected[0, 2])
    with pytest.warns(UserWarning, match="1 of 3 classes"):
        assert precomputed(logits[199:], y[199:]).overlap_[1, 2] == pytest.approx(expected[1, 2])


@pytest.mark.parametrize(
    ("critic", "change", "message"),
    [
        ("precomputed", lambda logits: softmax(logits, axis=1), "probabilities"),
        ("precomputed", lambda logits: logits[:, :2], "2 columns and y has 3"),
        ("precomputed", lambda x: pd.DataFrame(x, columns=list("abx")), r"no column for \['c'\]"),
        (FrozenEstimator(LogisticRegression()), lambda logits: logits, "frozen"),
        (LinearRegression(), lambda logits: logits, "predict_proba or decision_function"),
    ],
)
def test_an_unfit_critic_is_refused(critic, change, message):
    logits, y = true_logits((20, 20, 20))
    with pytest.raises(ValueError, match=message):
        JSOverlapScorer(critic).fit(change(logits), np.array(list("abc"))[y])


@pytest.mark.parametrize("widths", [[LINEAR] * 3, [4], [2, 2, 5, 3, 3]])
def test_gradients_are_autograds_and_members_are_the_networks(widths):
    rng = torch.Generator().manual_seed(0)
    networks = Networks(widths, 6, 3)
    networks.values.normal_(generator=rng)
    x, slopes = torch.randn(7, 6, generator=rng), torch.randn(len(widths), 3, 7, generator=rng)
    logits, hidden = networks.forward(x / 4, pace=4)
    gradient = Networks(widths, 6, 3)
    networks.backward(x, hidden, slopes, gradient)
    for own, found, expected, slope in zip(
        networks.members(), gradient.members(), logits, slopes, strict=True
    ):
        own = own.like(own.values.requires_grad_())
        out = own.weights @ x.T + own.biases
        for weights, biases in own.heads:
            out = weights[0] @ out.relu() + biases[0]
        torch.testing.assert_close(out, expected)
        torch.testing.assert_close(torch.autograd.grad(out, own.values, slope)[0], found.values)
