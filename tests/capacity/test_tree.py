import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from sc_estimators.capacity._forest import _rank_columns
from sc_estimators.capacity._tree import LEAF, descend, grow, impurity_table
from tests import oracle


@given(
    seed=st.integers(0, 2**32),
    rows=st.integers(1, 130),
    levels=st.sampled_from([2, 5, 1000]),
    classes=st.integers(1, 4),
    bits=st.sampled_from([8, 16, 25]),
    gini=st.booleans(),
)
def test_every_split_is_a_best_one_and_every_leaf_is_final(seed, rows, levels, classes, bits, gini):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(levels, size=(rows, 3)) / 7, rng.integers(classes, size=rows)
    weights, everything = np.append(1, rng.integers(3, size=rows - 1)), np.arange(rows)
    ranks = _rank_columns(X, everything, 1).astype(np.uint32) * (2**bits // 131)
    table = impurity_table(weights.sum(), gini)
    nodes, misfit = grow(ranks, bits, y, weights, table, gini, 3, seed, False)

    pending, visited = [(0, np.flatnonzero(weights))], 0
    while pending:
        (node, own), visited = pending.pop(), visited + 1
        column, child, last, _ = nodes[node]
        best = oracle.best_split_impurity(X[own], y[own], weights[own], gini)
        if column == LEAF:
            counts = np.bincount(y[own], weights[own])
            assert counts[child] == counts.max() and (best is None or len(set(y[own])) == 1)
            continue
        is_left = X[own, column] <= X[last, column]
        found = oracle.best_split_impurity(is_left[:, None], y[own], weights[own], gini)
        assert found == pytest.approx(best, abs=1e-6)
        pending += [(child, own[is_left]), (child + 1, own[~is_left])]
    assert visited == len(nodes)
    assert weights @ (descend(nodes, X, everything, everything) != y) == misfit


def test_a_threshold_lies_midway_and_parts_adjacent_floats():
    X = np.array([[0.0], [10], [np.nextafter(10, 11)], [4.9], [5.1]])
    known, y = np.arange(3), np.array([0, 1, 2])
    ranks, table = _rank_columns(X, known, 1), impurity_table(3, True)
    nodes, _ = grow(ranks, 2, y, np.ones(3, int), table, True, 1, 0, False)
    assert descend(nodes, X, known, np.arange(5)).tolist() == [0, 1, 2, 0, 1]
