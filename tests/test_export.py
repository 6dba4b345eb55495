import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp

from sc_estimators import epsilon_graph
from sc_estimators._export import to_cugraph, to_networkx
from tests import rapids
from tests.rapids import GRAPHS


def through_networkx(graph):
    network = to_networkx(graph)
    assert not network.is_directed() and not any(data for *_, data in network.edges(data=True))
    assert all(type(end) is int for edge in network.edges for end in edge)
    return list(network.nodes), sorted(network.edges)


def through_cugraph(graph):
    network = to_cugraph(graph)
    assert not network.is_directed() and not network.is_weighted()
    edges = network.view_edge_list()
    pairs = zip(edges["src"].to_numpy().tolist(), edges["dst"].to_numpy().tolist(), strict=True)
    return network.nodes().to_numpy().tolist(), sorted(pairs)


@pytest.fixture(params=["networkx", "stand-in", "gpu"])
def export(request, monkeypatch):
    """From a matrix to the vertices and edges of its exported graph."""
    if request.param == "networkx":
        return through_networkx
    if request.param == "gpu":
        rapids.require_gpu("cugraph")
    else:
        rapids.install(monkeypatch, "cugraph", rapids.Graph)
        rapids.install(monkeypatch, "cudf", pd.DataFrame, pd.Series)
    return through_cugraph


@pytest.mark.parametrize("name", GRAPHS)
def test_every_row_is_a_vertex_and_every_pair_an_edge(export, name):
    dense = GRAPHS[name].toarray()
    edges = list(map(tuple, np.argwhere(np.triu(dense)).tolist()))
    assert export(GRAPHS[name]) == (list(range(len(dense))), edges)


def test_an_epsilon_graph_keeps_its_isolated_rows(export):
    graph = epsilon_graph([[-9.0], [0.0], [5.0], [0.5], [9.0]], 1, device="cpu")
    assert export(graph) == ([0, 1, 2, 3, 4], [(1, 3)])


@pytest.mark.parametrize("form", [list, tuple, np.array, sp.coo_array, sp.csc_matrix])
def test_any_matrix_will_do_and_weights_are_dropped(export, form):
    assert export(form([[0, 0.5, 0], [0.25, 0, 0], [0, 0, 0]])) == ([0, 1, 2], [(0, 1)])


def test_stored_zeros_and_repeats_add_no_edge_and_the_input_is_unmodified(export):
    graph = sp.csr_matrix(([0, 1, 1, 1], [2, 1, 1, 0], [0, 3, 4, 4]), (3, 3))
    assert export(graph) == ([0, 1, 2], [(0, 1)])
    assert graph.indices.tolist() == [2, 1, 1, 0] and graph.data.tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("convert", [to_networkx, to_cugraph])
@pytest.mark.parametrize(
    ("graph", "message"),
    [
        (sp.csr_matrix((2, 3)), r"square matrix, got shape \(2, 3\).*without Y"),
        ([1, 0], r"square matrix, got shape \(2,\)"),
        (sp.csr_matrix([[0, 1, 0], [1, 0, 0], [0, 1, 0]]), "1 of 3 entries.*row 2, column 1"),
    ],
)
def test_only_an_undirected_graph_is_exported(convert, graph, message):
    with pytest.raises(ValueError, match=message):
        convert(graph)


@pytest.mark.parametrize(
    ("convert", "module", "distribution"),
    [(to_networkx, "networkx", "networkx"), (to_cugraph, "cugraph", "cugraph-cu13")],
)
def test_a_missing_library_is_named(convert, module, distribution, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(ImportError, match=f"pip install {distribution}$"):
        convert(GRAPHS["path"])


@pytest.mark.parametrize("name", ["__init__", "from_cudf_edgelist"])
def test_the_stand_in_has_the_installed_signatures(name):
    published = rapids.published_parameters("cugraph", "structure/graph_classes.py", "Graph", name)
    assert rapids.parameters(getattr(rapids.Graph, name)) == published
