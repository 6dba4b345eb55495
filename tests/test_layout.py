"""Our t-SNE, against its formulas and against scikit-learn's."""

import numpy as np
import pytest
from scipy.special import entr
from sklearn import config_context
from sklearn.datasets import load_digits
from sklearn.manifold import TSNE, trustworthiness

from sc_estimators import _layout, _tsne

X = load_digits().data


def test_the_forces_are_those_of_the_formulas():
    Y = np.random.default_rng(0).normal(0, 3, (2, 77)).astype(np.float32)
    P, pull, push = _tsne._affinities(X[:77], 5), np.full_like(Y, 9), np.full_like(Y, 9)
    _tsne._attract(*Y, P.indptr, P.indices.astype(np.uint32), P.data.astype(np.float32), *pull)
    total = _tsne._repel(*Y, *push)
    d = Y[:, :, None].astype(float) - Y[:, None]
    q = 1 / (1 + (d**2).sum(axis=0)) - np.eye(77)
    assert total == pytest.approx(q.sum(), rel=1e-5)
    np.testing.assert_allclose(push, (q**2 * d).sum(axis=2), atol=1e-5)
    np.testing.assert_allclose(pull, (P.toarray() * q * d).sum(axis=2), atol=1e-7)


def test_affinities_have_the_perplexity_asked_for():
    angles = np.linspace(0, 2 * np.pi, 200, endpoint=False)  # On a ring they are symmetric already.
    P = _tsne._affinities(np.column_stack([np.cos(angles), np.sin(angles)]), 11).toarray()
    assert P.sum() == pytest.approx(1) and (P == P.T).all()
    np.testing.assert_allclose(np.exp(entr(200 * P).sum(axis=1)), 11, rtol=0.01)


@pytest.mark.parametrize("count", [60, 400])
def test_a_map_is_as_trustworthy_as_scikit_learns_and_repeats(count):
    rows = X[:count]
    ours, theirs = _layout.lay_out(rows, 0, False)[0], TSNE(random_state=0).fit_transform(rows)
    assert trustworthiness(rows, ours) > trustworthiness(rows, theirs) - 0.02
    np.testing.assert_array_equal(ours, _layout.lay_out(rows, 0, False)[0])


@pytest.mark.parametrize(
    "rows", [X[:200] + 1e9, X[:200] * 1e-30, X[:200] * 1e30, np.vstack([X[:200], X[[0] * 150]])]
)
def test_offsets_scales_and_copies_do_no_harm(rows):
    positions = _layout.lay_out(rows, 0, False)[0]
    assert trustworthiness(X[:200], positions[:200]) > 0.97


def test_a_map_is_the_same_when_transformers_give_tables():
    expected = _layout.lay_out(X[:100], 0, False)[0]
    with config_context(transform_output="pandas"):
        np.testing.assert_array_equal(_layout.lay_out(X[:100], 0, False)[0], expected)


def test_many_rows_go_to_the_tree(monkeypatch):
    monkeypatch.setattr(_layout, "_MOST_EXACT_ROWS", 100)
    monkeypatch.setattr(_layout, "tsne", None)
    assert trustworthiness(X[:200], _layout.lay_out(X[:200], 0, False)[0]) > 0.97
