"""Leaks, coverage and leak-free splits, against brute force."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import config_context
from sklearn.datasets import load_digits
from sklearn.model_selection import cross_val_score, cross_validate, train_test_split
from sklearn.neighbors import KNeighborsClassifier

from sc_estimators import LeakFreeKFold, compare_splits, make_splits
from sc_estimators.neighbors import _nearest
from tests import oracle
from tests.strategies import draw_eps, matrices

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0, stratify=y)


@settings(max_examples=120)
@given(matrices(90, (1, 2, 5, 64, 130)), st.sampled_from(["euclidean", "manhattan"]), st.data())
def test_leaks_and_coverage_equal_brute_force(rows, metric, data):
    rng = np.random.default_rng(0)
    A, B = rows[::2], rows[1::2] if len(rows) > 1 else rows
    a, b = (rng.choice(np.array([0, 1, 1, 2, None]), len(side)) for side in (A, B))
    distances = oracle.distances(B, A, metric)
    eps, copy_eps = draw_eps(data, distances), draw_eps(data, distances)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_nearest, "_LEAST_FOR_A_ROUND", data.draw(st.sampled_from([4, 1024])))
        patch.setattr(_nearest, "_PRODUCTS_AN_EDGE", data.draw(st.sampled_from([1, 100])))
        found = compare_splits(A, B, a, b, eps, copy_eps, metric=metric)
    least = distances.min(axis=1)
    assert np.array_equal(found.leaked, least < copy_eps)
    assert np.array_equal(found.distances, distances[np.arange(len(B)), found.nearest])
    assert np.array_equal(found.distances[found.leaked], least[found.leaked])
    assert np.allclose(found.distances, least, rtol=1e-6, atol=0)
    is_new = np.array([name not in [*a, None] and None not in a for name in b])
    assert np.array_equal(found.uncovered, (found.distances >= eps) | is_new)
    may_match = (b[:, None] == a) | pd.isna(b)[:, None] | pd.isna(a)
    close = (distances < eps) & may_match
    for name, row in found.coverage.iterrows():
        for side, labels, axis in (("test", b, 1), ("train", a, 0)):
            covered = close.any(axis=axis)[labels == name]
            assert row[f"{side}_samples"] == len(covered)
            assert not len(covered) or row[f"{side}_covered"] == covered.mean()


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_default_radii_find_planted_copies_in_any_order(metric):
    rng = np.random.default_rng(0)
    test = np.vstack([X_train[:100] + rng.normal(0, 0.3, (100, 64)), X_test])
    found = compare_splits(X_train, test, metric=metric)
    assert found.leaked[:100].all() and found.leaked[100:].mean() < 0.01
    assert found.nearest[:100].tolist() == list(range(100))
    assert 0.02 < found.uncovered[100:].mean() < 0.09
    a, b = rng.permutation(len(X_train)), rng.permutation(len(test))
    shuffled = compare_splits(X_train[a], test[b], metric=metric, n_jobs=1)
    assert (shuffled.eps, shuffled.copy_eps) == (found.eps, found.copy_eps)
    assert np.array_equal(a[shuffled.nearest], found.nearest[b])


def test_copies_in_training_do_not_shrink_coverage():
    noise = np.random.default_rng(0).normal(0, 0.05, (12_000, 64))
    found = compare_splits(X_train[:200].repeat(60, 0) + noise, X_test)
    assert found.uncovered.mean() < 0.12 and not found.leaked.any()


def test_a_withheld_class_is_uncovered():
    kept = y_train != 6
    found = compare_splits(X_train[kept], X_test)
    assert found.uncovered[y_test == 6].mean() > 0.9 > 0.1 > found.uncovered[y_test != 6].mean()
    table = compare_splits(X_train[kept], X_test, y_train[kept], y_test).coverage
    assert table.loc[6, "uncovered"] == table.loc[6, "test_samples"]
    assert table.loc[6, "test_covered"] == 0 < 0.8 < table["test_covered"].drop(6).min()


def test_one_row_on_each_side():
    found = compare_splits([[1.0]], [[1.0]])
    assert found.leaked.all() and not found.uncovered.any()
    assert not compare_splits([[1.0]], [[2.0]]).leaked.any()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"X_test": X[:, :3]}, "64 columns but X_test has 3"),
        ({"X_test": [[np.nan] * 64]}, "X_test contain NaN"),
        ({"y_test": [1]}, "y_test has 1 labels"),
        ({"copy_eps": 0}, "copy_eps"),
        ({"metric": "precomputed"}, "needs vectors"),
        (
            {
                "X_train": pd.DataFrame({"a": [1], "b": [2]}),
                "X_test": pd.DataFrame({"b": [2], "a": [1]}),
            },
            "column 'a'",
        ),
    ],
)
def test_bad_input_is_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        compare_splits(**{"X_train": X_train, "X_test": X_test, **options})


def with_copies():
    rng = np.random.default_rng(0)
    sources = rng.integers(300, size=900)
    return rng.normal(size=(300, 20))[sources] + rng.normal(0, 0.01, (900, 20)), sources


def test_folds_are_even_stratified_and_free_of_leaks():
    rows, sources = with_copies()
    labels, tests = sources % 3, []
    for train, test in LeakFreeKFold().split(rows, labels):
        assert not set(sources[train]) & set(sources[test]) and len(train) + len(test) == 900
        assert np.abs(np.bincount(labels[test]) - np.bincount(labels) / 5).max() <= 2
        assert not compare_splits(rows[train], rows[test], labels[train], labels[test]).leaked.any()
        tests += test.tolist()
    assert sorted(tests) == list(range(900))
    model = KNeighborsClassifier(1)
    assert cross_val_score(model, rows, labels, cv=LeakFreeKFold()).mean() < 0.45
    assert cross_val_score(model, rows, labels).mean() > 0.85


def test_splits_follow_shares_groups_and_seed_but_not_order():
    rows, sources = with_copies()
    parts = make_splits(rows, rows[:, 0], (7, 2, 1))
    assert list(map(len, parts)) == [630, 180, 90]
    order = np.random.default_rng(1).permutation(900)
    assert set(order[make_splits(rows[order], None, (7, 2, 1))[2]]) == set(parts[2])
    assert set(make_splits(rows, None, (7, 2, 1), random_state=1)[2]) != set(parts[2])
    groups = np.where(np.arange(900) % 2, None, sources // 10)
    train, test = make_splits(rows, groups=groups)
    assert set(groups[train]) & set(groups[test]) == {None}
    assert not set(sources[train]) & set(sources[test])


def test_a_chain_that_outgrows_a_fold_is_an_error():
    chain = np.append(np.arange(30) * 0.9, 100 + 5 * np.arange(70))[:, None]
    with pytest.raises(ValueError, match=r"30 of 100 rows .* one chain .* holds 20"):
        list(LeakFreeKFold(copy_eps=1).split(chain))
    held = [(test < 30).sum() for _, test in LeakFreeKFold(3, copy_eps=1).split(chain)]
    assert sorted(held) == [0, 0, 30]
    with pytest.raises(ValueError, match="too few"):
        make_splits(X[:2], shares=(1, 1, 1))
    with pytest.raises(ValueError, match="shares"):
        make_splits(X, shares=(1, 0))


def test_labels_that_are_text_on_one_side_only_are_refused():
    with pytest.raises(ValueError, match="such as 0, but y_test such as '0'"):
        compare_splits(X_train, X_test, y_train, y_test.astype(str))


def test_groups_reach_the_folds_under_metadata_routing():
    groups, folds = np.arange(len(X)) // 20, LeakFreeKFold(3)
    options = {"cv": folds, "params": {"groups": groups}, "return_indices": True}
    with config_context(enable_metadata_routing=True):
        found = cross_validate(KNeighborsClassifier(), X, y, **options)["indices"]
    for train, test in zip(found["train"], found["test"], strict=True):
        assert set(groups[train]).isdisjoint(groups[test])
