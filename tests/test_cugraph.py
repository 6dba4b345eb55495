import subprocess
import sys

import networkx as nx
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components
from sklearn.datasets import load_digits

from sc_estimators import EpsilonClusterer, _cugraph, _device, epsilon_graph
from sc_estimators._cugraph import _try_cugraph, components, core_numbers
from sc_estimators.clustering import _components
from tests import rapids
from tests.rapids import GRAPHS

CLASSES = {
    "resource_handle.pyx": rapids.ResourceHandle,
    "graph_properties.pyx": rapids.GraphProperties,
    "graphs.pyx": rapids.SGGraph,
}
FUNCTIONS = [rapids.weakly_connected_components, rapids.core_number]


@pytest.fixture
def stand_in(monkeypatch):
    monkeypatch.setattr(_device, "cupy", lambda: rapids.CUPY)
    return rapids.install(monkeypatch, "pylibcugraph", *CLASSES.values(), *FUNCTIONS)


@pytest.fixture(params=["stand-in", "gpu"])
def library(request):
    if request.param == "gpu":
        rapids.require_gpu("pylibcugraph")
    else:
        request.getfixturevalue("stand_in")


def assert_right(graph):
    labels, cores = components(graph), core_numbers(graph)
    assert type(labels) is type(cores) is np.ndarray
    assert labels.dtype == cores.dtype == np.int32
    assert labels.tolist() == connected_components(graph, directed=False)[1].tolist()
    assert dict(enumerate(cores.tolist())) == nx.core_number(nx.from_scipy_sparse_array(graph))


@pytest.mark.parametrize("name", GRAPHS)
def test_components_are_scipys_and_core_numbers_are_networkxs(library, name):
    assert_right(GRAPHS[name])


def test_an_epsilon_graph_goes_in_as_it_is(library):
    assert_right(epsilon_graph(np.random.default_rng(0).normal(size=(600, 3)), 0.4, device="cpu"))


def test_offsets_and_indices_get_one_dtype(library):
    graph = GRAPHS["scattered"].copy()
    graph.indptr = graph.indptr.astype(np.int64)
    assert np.array_equal(components(graph), components(GRAPHS["scattered"]))


def test_the_trial_passes_and_names_the_version(library):
    assert _try_cugraph() == f"pylibcugraph {sys.modules['pylibcugraph'].__version__}"


def test_the_callers_stream_does_not_matter_on_the_gpu():
    rapids.require_gpu("pylibcugraph")
    with _device.cupy().cuda.Stream(non_blocking=True):
        assert_right(GRAPHS["tangled"])


@pytest.mark.parametrize(
    ("function", "values", "message"),
    [
        ("core_number", [0, 4, 2, 4, 0, 4, 2, 2, 0], "core numbers of a known graph are wrong"),
        ("weakly_connected_components", [0] * 9, "components of a known graph are wrong"),
        ("weakly_connected_components", [0, 1, 2, 1, 3, 1, 2, 1], "answered for 8 of 9"),
    ],
)
def test_a_wrong_library_is_not_trusted(stand_in, function, values, message):
    setattr(stand_in, function, lambda handle, graph, *_, **__: graph.answer(np.array(values)))
    with pytest.warns(UserWarning, match=message):
        assert not _device.Backend("cuGraph", _try_cugraph).serves("auto")


def test_its_absence_is_quiet_and_imports_nothing():
    script = """
import sys
sys.modules["pylibcugraph"] = None
from sc_estimators._cugraph import CUGRAPH, MissingError
assert not CUGRAPH.serves("auto")
assert isinstance(CUGRAPH.outcome(), MissingError)
assert "pip install pylibcugraph-cu13" in str(CUGRAPH.outcome())
assert not {"torch", "cupy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-W", "error::UserWarning", "-c", script], check=True)


@pytest.mark.parametrize("path", CLASSES)
def test_the_stand_in_classes_have_the_installed_signatures(path):
    own = CLASSES[path]
    published = rapids.published_parameters("pylibcugraph", path, own.__name__, "__cinit__")
    assert rapids.parameters(own.__init__) == published


@pytest.mark.parametrize("own", FUNCTIONS)
def test_the_stand_in_functions_have_the_installed_signatures(own):
    name = own.__name__
    published = rapids.published_parameters("pylibcugraph", f"{name}.pyx", None, name)
    assert rapids.parameters(own) == published


def test_a_fit_through_cugraph_equals_one_without(library, monkeypatch):
    X, calls, by_vertex = load_digits().data[:500], [], _cugraph._by_vertex
    monkeypatch.setattr(_components, "_LEAST_GPU_ENTRIES", 1)
    monkeypatch.setattr(_cugraph.CUGRAPH, "_outcome", "tried already")
    monkeypatch.setattr(_cugraph, "_by_vertex", lambda *a: calls.append(a) or by_vertex(*a))
    expected = EpsilonClusterer(25, device="cpu").fit(X)
    assert not calls
    c = EpsilonClusterer(25).fit(X)
    assert len(calls) == 2
    assert np.array_equal(c.component_labels_, expected.component_labels_)
    assert c.summary().equals(expected.summary())
