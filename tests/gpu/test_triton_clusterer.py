import pickle
import warnings

import numpy as np
import pytest
import torch
from sklearn.datasets import load_digits

from benchmarks import gpu as benchmark
from sc_estimators import EpsilonClusterer, JSOverlapScorer, _device, epsilon_graph
from sc_estimators.clustering import _graphs
from sc_estimators.neighbors import _vector_metric
from sc_estimators.neighbors.gpu import GRAPH, _search
from tests.gpu import numpy_as_cupy

X, y = (part[:300] for part in load_digits(return_X_y=True))
X, y = np.vstack([X, X[:9]]).astype(np.float32), np.append(y, y[:9]) % 2


def assert_same(a, b):
    names = [name for name in vars(b) if name.endswith("_")]
    assert len(names) > 10
    for name in names:
        assert np.array_equal(getattr(a, name), getattr(b, name)), name
    assert a.summary().equals(b.summary())


@pytest.fixture
def expected():
    """The CPU's results, from before the `xp` fixture takes its search away."""
    fits = {m: EpsilonClusterer(metric=m, device="cpu").fit(X, y) for m in ("euclidean", "cosine")}
    return {metric: (c, c.transform(X[:40] + 1)) for metric, c in fits.items()}


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("is_resident", [False, True])
def test_triton_clusters_equal_the_cpus(expected, xp, metric, is_resident):
    send = xp.asarray if is_resident else np.asarray
    c = EpsilonClusterer(metric=metric, device="cuda").fit(send(X), send(y))
    assert_same(c, expected[metric][0])
    assert (c.transform(send(X[:40] + 1)) != expected[metric][1]).nnz == 0


def test_triton_streams_and_grows_as_the_cpu_does(request, monkeypatch):
    monkeypatch.setattr(_graphs, "_STORED_PAIRS", 500)
    monkeypatch.setattr(_graphs, "_STORED_PAIRS_PER_ROW", 0)
    on_cpu = EpsilonClusterer(35, device="cpu").fit(X[:200]).partial_fit(X[200:])
    xp = request.getfixturevalue("xp")
    c = EpsilonClusterer(35, device="cuda").fit(xp.asarray(X[:200]))
    assert_same(c.partial_fit(xp.asarray(X[200:])), on_cpu)


def test_a_fit_on_the_gpu_loads_from_a_pickle_without_one(xp):
    stored = pickle.dumps(
        EpsilonClusterer(20, device="cuda").fit(xp.asarray(X[:-1])).partial_fit(X[-1:])
    )
    assert b"cupy" not in stored and b"GpuRows" not in stored
    assert np.array_equal(pickle.loads(stored)._rows.values[np.arange(len(X))], X)


def test_resident_rows_do_not_come_to_the_host(xp, monkeypatch):
    if xp is not numpy_as_cupy:
        pytest.skip("Only the stand-in counts its transfers.")
    monkeypatch.setattr("sc_estimators.neighbors._plan._SAMPLE_ROWS", 8)
    monkeypatch.setattr(numpy_as_cupy, "fetched", fetched := [])
    rows = np.random.default_rng(0).normal(size=(1000, 128))
    assert epsilon_graph(xp.asarray(rows), 13).nnz
    assert sum(fetched) < 0.2 * rows.size


def test_what_the_gpu_does_not_suit_is_left_to_the_cpu(untried, monkeypatch):
    assert GRAPH.serves("cuda")
    monkeypatch.setattr("sc_estimators.neighbors.gpu.search_blocks", None)
    rows = np.random.default_rng(0).normal(size=(3000, 20))
    for case, eps in ((rows[:100], 3), (rows[:, :2], 0.01), (rows, 6)):  # Small, narrow, dense.
        graph = epsilon_graph(untried.asarray(case), eps, device="cuda")
        assert (graph != epsilon_graph(case, eps, device="cpu")).nnz == 0
    manhattan = epsilon_graph(untried.asarray(X), 90, metric="manhattan")
    assert (manhattan != epsilon_graph(X, 90, metric="manhattan")).nnz == 0


def test_a_search_that_goes_back_to_the_cpu_is_sorted_for_it(untried, monkeypatch):
    calls, arrange = [], _vector_metric.arrange
    monkeypatch.setattr(_vector_metric, "arrange", lambda *a: calls.append(a) or arrange(*a))
    epsilon_graph(np.random.default_rng(0).normal(size=(3000, 20)), 6, device="cuda")
    assert calls


def test_a_nearly_full_gpu_is_left_alone(untried, monkeypatch):
    assert GRAPH.serves("cuda")
    monkeypatch.setattr(_device, "free_gpu_memory", lambda: 2**26)
    monkeypatch.setattr("sc_estimators.neighbors.gpu.search_blocks", None)
    rows = np.random.default_rng(0).normal(size=(3000, 20))
    assert (
        epsilon_graph(untried.asarray(rows), 3) != epsilon_graph(rows, 3, device="cpu")
    ).nnz == 0


def test_an_array_whose_type_could_lie_on_a_gpu_is_read_on_the_host():
    class AsInJax:
        @property
        def __cuda_array_interface__(self):
            raise RuntimeError("This one is on the CPU.")

        def __array__(self, dtype=None, copy=None):
            return X

    assert (epsilon_graph(AsInJax(), 20) != epsilon_graph(X, 20)).nnz == 0


def test_the_gpu_benchmark_runs_at_a_small_size():
    X = benchmark.embeddings(3000, "cuda" if torch.cuda.is_available() else "cpu")
    figures = benchmark.measure(X, 1000)
    assert figures["edges_equal_the_cpus"] and figures["clusters_equal_the_cpus"]
    assert figures["with_cdist"]["entries"] == pytest.approx(figures["entries"], rel=0.01)
    assert figures["with_halves"]["entries"] == pytest.approx(figures["entries"], rel=0.1)


def test_the_scorer_takes_arrays_from_the_gpu(untried):
    a, b = (JSOverlapScorer("linear", device="cpu").fit(v, y) for v in (X, untried.asarray(X)))
    assert np.array_equal(a.overlap_, b.overlap_)


def test_a_wrong_answer_on_first_use_sends_auto_to_the_cpu_and_makes_cuda_raise(
    untried, monkeypatch
):
    monkeypatch.setattr(_search, "measure", lambda x, *_: x[1] % 2 * 99.0)
    with pytest.warns(UserWarning, match="wrong edges and degrees.*so the CPU is used"):
        graph = epsilon_graph(untried.asarray(X), 20)
    assert (graph != epsilon_graph(X, 20, device="cpu")).nnz == 0
    with warnings.catch_warnings(action="error"):
        epsilon_graph(untried.asarray(X), 20)
    with pytest.raises(ValueError, match=r"device='cuda', but .* wrong edges"):
        EpsilonClusterer(device="cuda").fit(X)


def test_cuda_without_the_extra_says_what_to_install(monkeypatch):
    monkeypatch.setattr(_device.TORCH, "_outcome", "a stand-in")
    monkeypatch.setattr(GRAPH, "_outcome", None)
    monkeypatch.setattr(_device, "find_spec", lambda name: None if name == "cupy" else name)
    with pytest.raises(ValueError, match=r"cupy cannot be found.*\[gpu\]"):
        epsilon_graph(X, 20, device="cuda")
    with warnings.catch_warnings(action="error"):
        assert not GRAPH.serves("auto")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_triton_reads_cuda_tensors(real_gpu, dtype):
    tensor = torch.tensor(X, device="cuda", dtype=dtype, requires_grad=True)
    assert_same(EpsilonClusterer().fit(tensor, y), EpsilonClusterer(device="cpu").fit(X, y))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_triton_at_a_size_that_fills_a_gpu(real_gpu, metric):
    rng = np.random.default_rng(0)
    rows = (rng.normal(size=(60_001, 12)) @ rng.normal(size=(12, 300))).astype(np.float32)
    c = EpsilonClusterer(metric=metric).fit(real_gpu.asarray(rows))
    assert_same(c, EpsilonClusterer(metric=metric, device="cpu").fit(rows))
