"""Our own critic's input, its steps on few rows, and its blend."""

import numpy as np
import pytest
from scipy.special import ndtri
from sklearn.datasets import load_digits

from sc_estimators import CapacityProbe, JSOverlapScorer
from sc_estimators.critic import Scaler, _haste, _training
from sc_estimators.critic._haste import Haste
from sc_estimators.critic._networks import LINEAR
from sc_estimators.neighbors import Points
from tests.shapes import SHAPES


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("count", [40, 255, 256, 700])
def test_a_skewed_column_gets_the_normal_scores_of_its_ranks(count, dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count + 600, 3)).astype(dtype)
    X[:, 1] = np.exp(4 * X[:, 1]).round(1)
    X[-2:, 1] = -1, 1e30
    known, values = X[:count, 1], X[:, 1, None]
    ranks = (known < values).sum(axis=1) + (known <= values).sum(axis=1)
    scaler = Scaler(Points.of(X[:count]))
    assert scaler.skewed.tolist() == [1]
    expected = ndtri((ranks + 1) / (2 * count + 2)) / np.sqrt(3)
    assert np.array_equal(scaler.transform(Points.of(X), 2)[:, 1], expected.astype(np.float32))


@pytest.mark.parametrize("widths", [[LINEAR], [2, 8], [96]])
@pytest.mark.parametrize("shape", [(3000, 512), (100, 32)])
def test_many_rows_or_few_columns_take_ordinary_steps(shape, widths):
    assert Haste.of(shape, widths) == (1, 1, 1, 1)


@pytest.mark.parametrize(
    ("estimator", "error", "noise"),
    [
        (JSOverlapScorer(n_jobs=1), lambda s: s.sample_loss_.mean(), 0.01),
        (
            CapacityProbe(forest_sizes=[], n_jobs=1),
            lambda p: 1 - p.curves_["accuracy"].mean(),
            0.01,
        ),
    ],
)
def test_few_rows_learn_as_much_in_half_the_steps(estimator, error, noise, monkeypatch):
    X, y = (part[:900] for part in load_digits(return_X_y=True))
    steps, errors, adam = [], [], _training.adam

    def counted(*arguments, **options):
        steps[-1] += 1
        adam(*arguments, **options)

    monkeypatch.setattr(_training, "adam", counted)
    for most in (_haste._MOST, 1):
        monkeypatch.setattr(_haste, "_MOST", most)
        steps.append(0)
        errors.append(error(estimator.fit(np.tile(X, 2), y)))
    assert steps[0] < steps[1] / 2
    assert errors[0] < errors[1] + noise


def test_few_rows_are_searched_for_a_shape_among_columns_of_noise():
    X, y, truth = SHAPES["XOR"](100, 0)
    rows = np.random.default_rng(0).permutation(len(y))[:1000]
    assert JSOverlapScorer().fit(X[rows], y[rows]).overlap_[0, 1] < truth + 0.2


def test_overconfident_class_means_do_not_spoil_the_blend():
    """Each column comes 200 times, which the critic of the means takes for more evidence."""
    rng, y = np.random.default_rng(0), np.arange(300) % 10
    X = rng.normal(size=(10, 8))[y] + rng.normal(size=(300, 8))
    repeated = X.repeat(200, axis=1) + 0.3 * rng.normal(size=(300, 1600))
    plain, found = (JSOverlapScorer("linear").fit(x, y).sample_loss_.mean() for x in (X, repeated))
    assert found < plain + 0.05
