"""Stand-ins for the parts of CuPy, pylibcugraph, cuDF and cuGraph that we call.

Parameter names, order and defaults are those of RAPIDS 26.10.0. They insist on what the libraries
document or take on trust, and answer through SciPy and networkx.
"""

import ast
import inspect
import re
import sys
import weakref
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, module_from_spec
from pathlib import Path
from types import SimpleNamespace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

VERSION = "26.10.0"
VERTEX_TYPES = (np.int32, np.int64)


class Stream:
    is_current = False

    def __enter__(self):
        self.is_current = True

    def __exit__(self, *error):
        self.is_current = False


NULL_STREAM = Stream()


class DeviceArray:
    """Gives up its values only through `get`, as a CuPy array does."""

    __cuda_array_interface__ = None

    def __init__(self, a, dtype=None):
        assert NULL_STREAM.is_current, "This write would race with cuGraph's stream."
        self._values = np.array(a, dtype)
        self.dtype, self.inputs = self._values.dtype, ()

    def get(self):
        assert NULL_STREAM.is_current, "This read would race with cuGraph's stream."
        assert all(alive() is not None for alive in self.inputs), "An input was freed too soon."
        return self._values.copy()


class ResourceHandle:
    def __init__(self, handle=None):
        assert handle is None


class GraphProperties:
    def __init__(self, is_symmetric=False, is_multigraph=False):
        self.is_symmetric, self.is_multigraph = is_symmetric, is_multigraph


class SGGraph:
    def __init__(
        self,
        resource_handle,
        graph_properties,
        src_or_offset_array,
        dst_or_index_array,
        weight_array=None,
        store_transposed=False,
        renumber=False,
        do_expensive_check=False,
        edge_id_array=None,
        edge_type_array=None,
        edge_start_time_array=None,
        edge_end_time_array=None,
        input_array_format="COO",
        vertices_array=None,
        drop_self_loops=False,
        drop_multi_edges=False,
        symmetrize=False,
    ):
        arrays = src_or_offset_array, dst_or_index_array
        assert isinstance(resource_handle, ResourceHandle)
        assert isinstance(graph_properties, GraphProperties)
        assert all(isinstance(array, DeviceArray) for array in arrays)
        assert input_array_format == "CSR" and not (drop_self_loops or drop_multi_edges)
        offsets, indices = (array.get() for array in arrays)
        assert offsets.dtype == indices.dtype and offsets.dtype in VERTEX_TYPES
        assert offsets[-1] == len(indices)
        shape = (len(offsets) - 1,) * 2
        self.matrix = sp.csr_matrix((np.ones(len(indices)), indices, offsets), shape)
        if graph_properties.is_symmetric:
            assert not (self.matrix != self.matrix.T).nnz, "An edge lacks its other direction."
        self.properties, self.dtype = graph_properties, indices.dtype
        self.inputs = [weakref.ref(held) for held in (*arrays, resource_handle, self)]

    def answer(self, values):
        """(vertices, values), in an order that the caller cannot count on."""
        order = np.random.default_rng(0).permutation(len(values))
        arrays = DeviceArray(order, self.dtype), DeviceArray(values[order], self.dtype)
        for array in arrays:
            array.inputs = self.inputs
        return arrays


def weakly_connected_components(
    resource_handle, graph, offsets, indices, weights, labels, do_expensive_check
):
    assert isinstance(resource_handle, ResourceHandle) and graph.properties.is_symmetric
    assert offsets is indices is weights is labels is None
    count, found = connected_components(graph.matrix)
    return graph.answer(np.random.default_rng(1).permutation(len(found))[:count][found])


def core_number(resource_handle, graph, degree_type, do_expensive_check):
    """Heeds `degree_type` as the C++ does. 26.10.0's wrapper always asks it for "incoming"."""
    assert isinstance(resource_handle, ResourceHandle)
    assert graph.properties.is_symmetric and not graph.properties.is_multigraph
    cores = nx.core_number(nx.from_scipy_sparse_array(graph.matrix))
    factor = {"incoming": 1, "outgoing": 1, "bidirectional": 2}[degree_type]
    return graph.answer(factor * np.array([cores[vertex] for vertex in range(len(cores))]))


class Graph:
    def __init__(self, m_graph=None, directed=False):
        assert m_graph is None
        self._directed = directed

    def from_cudf_edgelist(
        self,
        input_df,
        source="source",
        destination="destination",
        edge_attr=None,
        weight=None,
        edge_id=None,
        edge_type=None,
        renumber=True,
        store_transposed=False,
        symmetrize=None,
        vertices=None,
    ):
        assert isinstance(input_df, pd.DataFrame) and isinstance(vertices, pd.Series)
        assert input_df[source].dtype == input_df[destination].dtype == vertices.dtype
        assert vertices.dtype in VERTEX_TYPES
        assert renumber or vertices.tolist() == list(range(len(vertices)))
        self._edges = input_df[[source, destination]].set_axis(["src", "dst"], axis=1)
        pairs = set(self._edges.itertuples(index=False, name=None))
        assert {end for pair in pairs for end in pair} <= set(vertices)
        if not self._directed and symmetrize is False:
            assert pairs == {pair[::-1] for pair in pairs}, "An edge lacks its other direction."
        self._vertices, self._weighted = vertices, (edge_attr, weight) != (None, None)

    def is_directed(self):
        return self._directed

    def is_weighted(self):
        return self._weighted

    def nodes(self):
        return self._vertices

    def view_edge_list(self):
        return self._edges[self._edges.src <= self._edges.dst]


CUPY = SimpleNamespace(
    asarray=lambda a, dtype=None: a if isinstance(a, DeviceArray) else DeviceArray(a, dtype),
    cuda=SimpleNamespace(Stream=SimpleNamespace(null=NULL_STREAM)),
    get_default_memory_pool=lambda: SimpleNamespace(free_all_blocks=lambda: None),
)


def install(monkeypatch, name, *members):
    """Make a module of these functions and classes importable as `name`."""
    module = module_from_spec(ModuleSpec(name, None))
    vars(module).update({member.__name__: member for member in members}, __version__=VERSION)
    monkeypatch.setitem(sys.modules, name, module)
    return module


def require_gpu(package):
    """Skip unless `package` is installed and there is a GPU. Without one its import may fail."""
    if find_spec(package) is None:
        pytest.skip(f"{package} is not installed.")
    if not pytest.importorskip("torch").cuda.is_available():
        pytest.skip("There is no CUDA GPU.")


def parameters(function):
    """The names and defaults of a stand-in's parameters."""
    return [(p.name, p.default) for p in inspect.signature(function).parameters.values()]


def published_parameters(package, path, owner, name):
    """As `parameters`, from the installed source, since Cython classes show no signature."""
    if (spec := find_spec(package)) is None:
        pytest.skip(f"{package} is not installed.")
    if not (file := Path(spec.origin).parent / path).exists():
        pytest.skip(f"This build of {package} comes without {path}.")
    after = rf"class {owner}\b.*?" if owner else ""
    listed = re.search(
        rf"{after}^ {{,4}}def {name}\((.*?)\)", file.read_text("utf-8"), re.S | re.M
    )[1]
    parts = (entry.partition("=") for entry in listed.split(",") if entry.strip())
    return [
        (typed.split()[-1], ast.literal_eval(value.strip()) if value else inspect.Parameter.empty)
        for typed, _, value in parts
    ]


def _graph(n, pairs):
    rows, columns = np.array(pairs, np.int32).reshape(-1, 2).T
    half = sp.csr_matrix((np.ones(len(rows), bool), (rows, columns)), (n, n))
    return half + half.T


def _random_graph(n, edges):
    pairs = np.random.default_rng(edges).integers(n, size=(edges, 2))
    return _graph(n, pairs[pairs[:, 0] != pairs[:, 1]])


GRAPHS = {
    "one vertex": _graph(1, []),
    "no edges": _graph(5, []),
    "isolated ends": _graph(7, [(1, 4), (2, 3)]),
    "path": _graph(300, [(i, i + 1) for i in range(299)]),
    "star": _graph(1200, [(i, 1100) for i in range(1100)]),
    "clique": _graph(41, [(i, j) for i in range(40) for j in range(i)]),
    "scattered": _random_graph(2000, 1100),
    "tangled": _random_graph(500, 3000),
}
