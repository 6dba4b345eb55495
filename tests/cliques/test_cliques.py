import numpy as np
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sc_estimators.cliques import _largest, _partition, clique_number, partition_cliques
from tests import oracle


def random_graph(seed, size, density):
    upper = np.triu(np.random.default_rng(seed).random((size, size)) < density, 1)
    return upper | upper.T


graphs = st.builds(random_graph, st.integers(0, 999), st.integers(1, 24), st.floats(0, 1))


@settings(max_examples=300)
@given(graphs)
def test_partition_is_cliques_and_the_certificate_is_a_largest_independent_set(adjacent):
    labels, independent = partition_cliques(sp.csr_matrix(adjacent), seed=0)
    oracle.assert_bracketed(adjacent, labels, independent)
    assert independent.sum() == oracle.heaviest_clique(~adjacent)


@settings(max_examples=300)
@given(graphs, st.integers(1, 6))
def test_clique_number_equals_brute_force(adjacent, heaviest):
    weights = np.random.default_rng(0).integers(1, heaviest + 1, len(adjacent))
    expected = oracle.heaviest_clique(adjacent, weights)
    assert clique_number(sp.csr_matrix(adjacent), weights, 1) == (expected, True)


def test_clique_number_with_more_candidates_than_one_word_holds():
    adjacent = random_graph(0, 220, 0.42)
    found = clique_number(sp.csr_matrix(adjacent), np.ones(220, int), 1)
    assert found == (oracle.heaviest_clique(adjacent), True)


def test_a_spent_budget_is_reported_and_leaves_valid_results(monkeypatch):
    adjacent = random_graph(0, 40, 0.8)
    monkeypatch.setattr(_largest, "_STEPS", 500)
    monkeypatch.setattr(_largest, "_STEPS_PER_EDGE", 0)
    monkeypatch.setattr(_partition, "_REDUCTION_STEPS", 100)
    monkeypatch.setattr(_partition, "_REDUCTION_PASSES", 0)
    size, exact = clique_number(sp.csr_matrix(adjacent), np.ones(40, int), 1)
    assert not exact and 1 < size <= oracle.heaviest_clique(adjacent)
    oracle.assert_bracketed(adjacent, *partition_cliques(sp.csr_matrix(adjacent), seed=0))


def test_the_bracket_is_narrow_on_a_geometric_graph():
    distances = oracle.distances(np.random.default_rng(0).normal(size=(1500, 10)))
    adjacent = oracle.adjacency(distances, np.quantile(distances, 6 / 1500))
    labels, independent = partition_cliques(sp.csr_matrix(adjacent), seed=0)
    oracle.assert_bracketed(adjacent, labels, independent)
    assert labels.max() + 1 <= 1.01 * independent.sum()
