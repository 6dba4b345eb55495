"""Hand the ε-graph to graph libraries."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import scipy.sparse as sp


def to_networkx(graph: Any) -> Any:
    """Convert an ε-graph to an undirected, unweighted networkx graph.

    Parameters
    ----------
    graph : sparse matrix or array-like of shape (n, n)
        Symmetric, as `epsilon_graph` returns it. Each non-zero entry is an edge.

    Returns
    -------
    networkx.Graph
        Vertex i is row i. Rows without a neighbour are kept.

    Raises
    ------
    ValueError
        If `graph` is not square, or not symmetric.
    ImportError
        If networkx is not installed.

    See Also
    --------
    to_cugraph : The same graph on the GPU. networkx takes over 100 bytes for each edge.

    Examples
    --------
    >>> from sc_estimators import epsilon_graph
    >>> network = to_networkx(epsilon_graph([[0.0], [0.5], [9.0]], eps=1))
    >>> list(network.nodes), list(network.edges)
    ([0, 1, 2], [(0, 1)])
    """
    edges = _check_graph(graph)
    network = _library("networkx", "networkx").Graph()
    network.add_nodes_from(range(edges.shape[0]))
    once = edges.row <= edges.col
    network.add_edges_from(zip(edges.row[once].tolist(), edges.col[once].tolist(), strict=True))
    return network


def to_cugraph(graph: Any) -> Any:
    """Convert an ε-graph to an undirected, unweighted cuGraph graph, on the GPU.

    Parameters
    ----------
    graph : sparse matrix or array-like of shape (n, n)
        Symmetric, as `epsilon_graph` returns it. Each non-zero entry is an edge.

    Returns
    -------
    cugraph.Graph
        Vertex i is row i. Rows without a neighbour are kept.

    Raises
    ------
    ValueError
        If `graph` is not square, or not symmetric.
    ImportError
        If cuGraph is not installed.

    See Also
    --------
    to_networkx : The same graph on the host.

    Examples
    --------
    >>> import cugraph  # doctest: +SKIP
    >>> parts, modularity = cugraph.leiden(to_cugraph(epsilon_graph(X, 0.3)))  # doctest: +SKIP
    """
    edges = _check_graph(graph)
    cugraph, cudf = _library("cugraph", "cugraph-cu13"), _library("cudf", "cugraph-cu13")
    network = cugraph.Graph(directed=False)
    # Not from_cudf_adjlist: a graph made that way counts each edge twice.
    network.from_cudf_edgelist(
        cudf.DataFrame({"src": edges.row, "dst": edges.col}),
        source="src",
        destination="dst",
        renumber=False,
        symmetrize=False,
        vertices=cudf.Series(np.arange(edges.shape[0], dtype=edges.row.dtype)),
    )
    return network


def _check_graph(graph: Any) -> sp.coo_matrix:
    """The edges of a symmetric matrix, once in each direction."""
    shape = np.shape(graph)
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(
            f"graph must be a square matrix, got shape {shape}. Call epsilon_graph without Y."
        )
    # A copy, since comparing may tidy a matrix in place.
    linked = sp.csr_matrix(graph if sp.issparse(graph) else np.asarray(graph), copy=True) != 0
    rows, columns = (linked > linked.T).nonzero()
    if len(rows):
        raise ValueError(
            f"graph must be symmetric, but {len(rows):,} of {linked.nnz:,} entries have no mirror "
            f"image (first: row {rows[0]}, column {columns[0]}). Call epsilon_graph without Y, or "
            "pass graph + graph.T."
        )
    return linked.tocoo()


def _library(module: str, distribution: str) -> Any:
    if find_spec(module) is None:
        raise ImportError(f"{module} cannot be found. Run: pip install {distribution}", name=module)
    return import_module(module)
