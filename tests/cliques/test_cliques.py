from concurrent.futures import CancelledError

import networkx as nx
import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

from sc_estimators.cliques import (
    _cover,
    _graph,
    _largest,
    _partition,
    _reductions,
    clique_number,
    core_numbers,
    partition_cliques,
)
from tests import oracle


def random_graph(seed, size, density):
    upper = np.triu(np.random.default_rng(seed).random((size, size)) < density, 1)
    return upper | upper.T


graphs = st.builds(random_graph, st.integers(0, 999), st.integers(1, 24), st.floats(0, 1))
larger_graphs = st.builds(random_graph, st.integers(0, 999), st.integers(25, 150), st.floats(0, 1))


def geometric_graph(size, dimensions, degree):
    distances = oracle.distances(np.random.default_rng(0).normal(size=(size, dimensions)))
    return oracle.adjacency(distances, np.quantile(distances, (degree + 1) / size))


def partition(adjacent, **options):
    """The labels and the certificate as lists, checked."""
    labels, independent = partition_cliques(sp.csr_matrix(adjacent), seed=0, **options)
    oracle.assert_bracketed(adjacent, labels, independent)
    return labels.tolist(), independent.tolist()


@settings(max_examples=300)
@given(graphs)
def test_partition_is_cliques_and_the_certificate_is_a_largest_independent_set(adjacent):
    labels, independent = partition_cliques(sp.csr_matrix(adjacent), seed=0)
    oracle.assert_bracketed(adjacent, labels, independent)
    assert independent.sum() == oracle.heaviest_clique(~adjacent)


@given(larger_graphs)
def test_more_effort_never_widens_the_bracket(adjacent):
    results = [partition(adjacent, effort=effort) for effort in (0, 0.001, 0.01, 0.1, 0.3)]
    assert (np.diff([max(labels) for labels, _ in results]) <= 0).all()
    assert (np.diff([sum(independent) for _, independent in results]) >= 0).all()


@given(graphs | larger_graphs)
def test_labels_do_not_depend_on_the_certificate(adjacent):
    assert partition(adjacent, effort=0.2, certify=False)[0] == partition(adjacent, effort=0.2)[0]


@settings(max_examples=50)
@given(graphs | larger_graphs)
def test_results_do_not_depend_on_pauses_or_threads(adjacent):
    def results(threads):
        largest = clique_number(sp.csr_matrix(adjacent[:size, :size]), np.ones(size, int), 1)
        return partition(adjacent, effort=0.01, threads=threads), largest

    size = min(len(adjacent), 60)
    expected = results(1)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_graph, "STEPS_PER_CALL", 500)
        patch.setattr(_partition, "_THREADED_TURN", 0)
        assert results(2) == expected


@given(larger_graphs)
def test_the_cover_is_valid_without_a_bit_matrix(adjacent):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_cover, "_SMALL_BITS", 0)
        partition(adjacent, effort=0.05)


@given(larger_graphs, st.integers(0, 8))
def test_keep_near_keeps_a_vertex_and_its_neighbours(adjacent, count):
    csr, size = sp.csr_matrix(adjacent), len(adjacent)
    marks, rng = np.arange(size, dtype=np.int32), np.random.default_rng(0)
    for vertex in range(size):
        candidates = rng.permutation(size).astype(np.int32)
        expected = [u for u in candidates[:count] if u == vertex or adjacent[vertex, u]]
        graph = _graph.Graph(csr.indptr, csr.indices)
        kept, _ = _graph.keep_near(graph, marks, vertex, candidates, count)
        assert candidates[:kept].tolist() == expected


def test_planted_cliques_are_found_where_first_fit_misses_them():
    planted = np.arange(200) % 25
    adjacent = random_graph(0, 200, 0.15) | (planted[:, None] == planted) & ~np.eye(200, dtype=bool)
    assert max(partition(adjacent, effort=0)[0]) + 1 > 25
    assert max(partition(adjacent)[0]) + 1 == 25


def test_pentagons_keep_their_gap():
    pentagon = np.roll(np.eye(5, dtype=bool), 1, axis=0)
    labels, independent = partition(np.kron(np.eye(40, dtype=bool), pentagon | pentagon.T))
    assert (max(labels) + 1, sum(independent)) == (120, 80)


def test_searches_stop_when_their_caller_gives_up(monkeypatch):
    def give_up():
        raise CancelledError

    graph = sp.csr_matrix(random_graph(0, 40, 0.5))
    monkeypatch.setattr(_graph, "check_interrupt", give_up)
    with pytest.raises(CancelledError):
        partition_cliques(graph, seed=0)
    with pytest.raises(CancelledError):
        clique_number(graph, np.ones(40, int), 1)


@settings(max_examples=300)
@given(graphs, st.integers(1, 6))
def test_clique_number_equals_brute_force(adjacent, heaviest):
    weights = np.random.default_rng(0).integers(1, heaviest + 1, len(adjacent))
    expected = oracle.heaviest_clique(adjacent, weights)
    assert clique_number(sp.csr_matrix(adjacent), weights, 1) == (expected, True)


@given(graphs, st.integers(1, 3), st.integers(0, 3))
def test_pruning_by_core_numbers_keeps_the_clique_number(adjacent, heaviest, gap):
    graph, weights = sp.csr_matrix(adjacent), np.arange(len(adjacent)) % heaviest + 1
    cores, expected = core_numbers(graph), oracle.heaviest_clique(adjacent, weights)
    assert dict(enumerate(cores)) == nx.core_number(nx.from_scipy_sparse_array(graph))
    assert clique_number(graph, weights, max(expected - gap, 1), cores) == (expected, True)


def test_clique_number_with_more_candidates_than_one_word_holds():
    adjacent = random_graph(0, 220, 0.42)
    found = clique_number(sp.csr_matrix(adjacent), np.ones(220, int), 1)
    assert found == (oracle.heaviest_clique(adjacent), True)


def test_a_spent_budget_is_reported_and_leaves_valid_results(monkeypatch):
    adjacent = random_graph(0, 40, 0.8)
    monkeypatch.setattr(_largest, "_STEPS", 500)
    monkeypatch.setattr(_largest, "_STEPS_PER_EDGE", 0)
    monkeypatch.setattr(_reductions, "_STEPS", 100)
    monkeypatch.setattr(_reductions, "_STEPS_PER_EDGE", 0)
    size, exact = clique_number(sp.csr_matrix(adjacent), np.ones(40, int), 1)
    assert not exact and 1 < size <= oracle.heaviest_clique(adjacent)
    oracle.assert_bracketed(adjacent, *partition_cliques(sp.csr_matrix(adjacent), seed=0))


@pytest.mark.parametrize(("degree", "width"), [(5, 0.005), (20, 0.04)])
def test_the_bracket_is_narrow_on_a_geometric_graph(degree, width):
    labels, independent = partition(geometric_graph(1500, 10, degree))
    assert sum(independent) >= (1 - width) * (max(labels) + 1)
