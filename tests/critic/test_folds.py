import numpy as np
import pytest

from sc_estimators._validation import check_vectors
from sc_estimators.critic import Split, split_rows


def folds_of(X, y, copy_labels=None):
    split = split_rows(check_vectors(X), y, copy_labels, 0, 1, False)
    return split.folds[np.argsort(split.rows)]


def are_whole(groups, folds):
    return len(set(zip(groups, folds, strict=True))) == len(set(groups))


def test_folds_are_stratified_and_keep_groups_whole():
    groups = np.arange(500).repeat(np.random.default_rng(0).integers(1, 4, 500))
    codes = (groups >= 5).astype(int) + (groups >= 200)
    folds = Split.of(np.arange(len(codes)), codes, groups, seed=0).folds
    assert are_whole(groups, folds)
    for code in range(3):
        counts = np.bincount(folds[codes == code], minlength=5)
        assert counts.min() >= 1 and np.ptp(counts) <= 3


@pytest.mark.parametrize("is_given", [False, True])
@pytest.mark.parametrize(("columns", "levels"), [(2, 10**9), (32, 256), (100, 2)])
def test_copies_share_a_fold_however_many_they_are(columns, levels, is_given):
    rng = np.random.default_rng(0)
    originals = np.arange(300).repeat(rng.integers(10, 40, 300))
    X = rng.integers(levels, size=(300, columns))[originals]
    assert are_whole(originals, folds_of(X, originals % 2, originals if is_given else None))


@pytest.mark.parametrize("counts", [(400, 100, 100, 400), (500, 0, 0, 500)])
def test_the_values_of_discrete_data_are_in_every_fold(counts):
    cells = np.arange(4).repeat(counts)
    folds = folds_of(cells[:, None] % 2, cells // 2)
    assert all(len(set(folds[cells == cell])) == 5 for cell in set(cells))


@pytest.mark.parametrize("levels", [3, 10**9])
def test_given_groups_stay_whole_even_where_they_share_rows(levels):
    rng, patients = np.random.default_rng(0), np.arange(1000) // 10
    X = rng.integers(levels, size=(1000, 3))
    X[::10] = 0
    folds, order = folds_of(X, patients % 2, patients), rng.permutation(1000)
    assert are_whole(patients, folds) and np.bincount(folds).tolist() == [200] * 5
    assert np.array_equal(folds_of(X[order], patients[order] % 2, patients[order]), folds[order])


def test_rows_without_a_given_group_go_separately():
    X, pairs = np.random.default_rng(0).normal(size=(600, 3)), np.arange(600) // 2.0
    folds = folds_of(X, np.arange(600) // 300, np.where(pairs < 10, pairs, np.nan))
    assert are_whole(pairs[:20], folds[:20]) and np.ptp(np.bincount(folds)) <= 2
