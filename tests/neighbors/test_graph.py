import os
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from sc_estimators import _device, epsilon_graph
from sc_estimators.neighbors import _blocks, _cascade
from tests import oracle
from tests.oracle import assert_exact
from tests.strategies import SHAPES, draw_eps, forced_plan, make_rows, matrices

METRICS = st.sampled_from(["euclidean", "cosine"])


@settings(max_examples=300)
@given(matrices(), METRICS, st.data())
def test_edges_equal_brute_force(screen, X, metric, data):
    distances = oracle.distances(X, metric=metric)
    eps = draw_eps(data, distances)
    assert_exact(epsilon_graph(X, eps, metric=metric), distances, eps)


@settings(max_examples=100)
@given(matrices(), METRICS, st.data())
def test_edges_between_two_sets_equal_brute_force(screen, X, metric, data):
    Y = X[data.draw(st.integers(0, len(X) - 1)) :].astype(np.float64)
    X = X[: data.draw(st.integers(1, len(X)))]
    distances = oracle.distances(X, Y, metric)
    eps = draw_eps(data, distances)
    assert_exact(epsilon_graph(X, eps, Y=Y, metric=metric), distances, eps, within=False)


@settings(max_examples=150)
@given(matrices(max_rows=30), METRICS, st.data())
def test_few_pairs_measured_directly_equal_brute_force(X, metric, data):
    distances = oracle.distances(X, metric=metric)
    eps = draw_eps(data, distances)
    assert_exact(epsilon_graph(X, eps, metric=metric), distances, eps)
    assert_exact(epsilon_graph(X[:5], eps, Y=X, metric=metric), distances[:5], eps, within=False)


@settings(max_examples=200)
@given(matrices(), METRICS, st.integers(1, 70), st.integers(-12, 2), st.data())
def test_any_projection_and_step_keep_every_edge(screen, X, metric, length, power, data):
    """Small inputs are never projected, so force plans on them, good and bad."""
    distances = oracle.distances(X, metric=metric)
    eps = draw_eps(data, distances)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_blocks, "plan_codes", forced_plan(X, length, power))
        assert_exact(epsilon_graph(X, eps, metric=metric), distances, eps)


@pytest.mark.parametrize("shape", SHAPES)
def test_many_tiles_on_any_number_of_threads(screen, shape, monkeypatch):
    monkeypatch.setattr(_cascade, "_TILE_LEAVES", 2)
    monkeypatch.setattr(_cascade, "_TASK_LEAVES", 4)
    X = make_rows(np.random.default_rng(0), shape, 1601, 24)
    distances = oracle.distances(X)
    eps = np.sort(distances, axis=None)[30_000]
    for n_jobs in (1, 3):
        assert_exact(epsilon_graph(X, eps, n_jobs=n_jobs), distances, eps)
        graph = epsilon_graph(X[:900], eps, Y=X, n_jobs=n_jobs)
        assert_exact(graph, distances[:900], eps, within=False)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_large_input_is_projected_and_stays_exact(screen, metric, monkeypatch):
    plans, plan_codes = [], _blocks.plan_codes
    monkeypatch.setattr(_blocks, "plan_codes", lambda *a: plans.append(plan_codes(*a)) or plans[0])
    rng = np.random.default_rng(0)
    X = rng.normal(size=(14_000, 12)) @ rng.normal(size=(12, 200)) + rng.normal(size=(14_000, 200))
    rows = np.arange(0, len(X), 350)
    distances = oracle.distances(X[rows], X, metric)
    distances[np.arange(len(rows)), rows] = np.inf
    eps = np.sort(distances, axis=None)[400]
    assert_exact(epsilon_graph(X, eps, metric=metric)[rows], distances, eps, within=False)
    assert plans[0].length < 100


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("power", [-1000, -600, 600, 1020])
def test_scales_whose_squares_leave_float64(screen, metric, power):
    X = np.random.default_rng(0).integers(-900, 900, (60, 7)) / 256
    distances = oracle.distances(X, metric=metric)
    eps = np.sort(distances, axis=None)[500]
    scaled_eps = eps if metric == "cosine" else np.ldexp(eps, power)
    assert_exact(epsilon_graph(np.ldexp(X, power), scaled_eps, metric=metric), distances, eps)


@pytest.mark.parametrize("eps", [5e-324, 1e-200, 1e200, 1.7e308])
@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_extreme_radii(screen, eps, metric):
    X = np.random.default_rng(0).normal(size=(20, 5)).repeat(2, axis=0)
    assert_exact(epsilon_graph(X, eps, metric=metric), oracle.distances(X, metric=metric), eps)


def test_codes_at_full_swing_do_not_overflow(screen):
    """224 × 224 × 3 products of ±127 pass int32."""
    signs = np.random.default_rng(0).choice([-1.0, 1.0], 224 * 224 * 3)
    X = np.array([signs, signs * 0.999, -signs, -signs * 0.999, 0 * signs])
    assert np.argwhere(epsilon_graph(X, 1.0).toarray()).tolist() == [[0, 1], [1, 0], [2, 3], [3, 2]]


def test_kernels_compiled_for_a_processor_without_vector_extensions(tmp_path):
    """The `screen` fixture swaps the screen alone; this compiles every kernel without VNNI."""
    variables = {
        "NUMBA_CPU_NAME": "generic",
        "NUMBA_CPU_FEATURES": "",
        "NUMBA_CACHE_DIR": str(tmp_path),
    }
    chosen = "edges_equal_brute_force or full_swing or many_tiles"
    command = [sys.executable, "-m", "pytest", __file__, "-k", chosen, "-p", "no:cacheprovider"]
    done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
    assert done.returncode == 0 and "no AVX512-VNNI" in done.stdout, done.stdout


def test_orthogonal_rows_lie_at_cosine_distance_one():
    assert epsilon_graph([[1, 1, 0, 0], [0, 0, 1, 1]], 1.0, metric="cosine").nnz == 0


def test_other_metrics_and_precomputed():
    X = np.random.default_rng(0).integers(0, 9, (1300, 4))
    distances = oracle.distances(X, metric="manhattan")
    assert_exact(epsilon_graph(X, 3, metric="manhattan"), distances, 3)
    assert_exact(epsilon_graph(distances, 3, metric="precomputed"), distances, 3)
    assert_exact(epsilon_graph(X[:9], 3, Y=X, metric="manhattan"), distances[:9], 3, within=False)
    graph = epsilon_graph(X[:30], 9, metric=lambda a, b: np.abs(a - b).sum())
    assert_exact(graph, distances[:30, :30], 9)


def test_a_roughly_symmetric_matrix_needs_both_entries_below_eps():
    distances = np.array([[0, 0.1, 1e9], [4.9, 0, 1e9], [1e9, 1e9, 0]])
    for matrix in (distances, distances.T):
        assert epsilon_graph(matrix, 1.0, metric="precomputed").nnz == 0


CONTAINERS = {
    "uint8": lambda X: X.astype(np.uint8),
    "int64": lambda X: X.astype(np.int64),
    "float16": lambda X: X.astype(np.float16),
    "big-endian": lambda X: X.astype(">f4"),
    "fortran": np.asfortranarray,
    "list": np.ndarray.tolist,
    "frame": pd.DataFrame,
    "sparse": sp.coo_array,
    "tensor": lambda X: torch.tensor(X, requires_grad=True),
    "bfloat16": lambda X: torch.tensor(X).bfloat16(),
}


@pytest.mark.parametrize("convert", CONTAINERS.values(), ids=CONTAINERS)
def test_containers_give_the_result_of_float64(convert):
    X = np.random.default_rng(0).integers(0, 256, (80, 6)).astype(float)
    assert_exact(epsilon_graph(convert(X), 150), oracle.distances(X), 150)


def test_read_only_memory_map_is_unchanged(tmp_path):
    X = np.random.default_rng(0).normal(size=(200, 8)).astype(np.float32)
    np.save(tmp_path / "X.npy", X)
    mapped = np.load(tmp_path / "X.npy", mmap_mode="r")
    assert_exact(epsilon_graph(mapped, 2.5), oracle.distances(X), 2.5)
    assert np.array_equal(mapped, X)


def test_input_stays_writable():
    X = np.eye(3)
    epsilon_graph(X, 1.0)
    assert X.flags.writeable and np.array_equal(X, np.eye(3))


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        *[(np.eye(2), {"eps": eps}, "eps must be") for eps in (0, -1, np.nan, np.inf, "auto")],
        ([[0], [np.nan], [1], [np.inf]], {}, r"2 of 4 rows of X .* NaN .*first: 1, 3\)"),
        (np.eye(2), {"Y": [[0, np.nan]]}, "rows of Y"),
        ([[1, 0], [0, 0]], {"metric": "cosine"}, r"all zero \(first: 1\)"),
        (np.eye(2), {"Y": np.eye(3)}, "2 columns but Y has 3"),
        (np.empty((0, 2)), {}, "0 sample"),
        (np.eye(2), {"metric": "nope"}, "'metric' parameter"),
        (np.eye(2), {"metric": "mahalanobis"}, "whiten"),
        ([[1, 2], [3, 3]], {"metric": "correlation"}, "NaN between rows 0 and 1"),
        (np.zeros((2, 3)), {"metric": "precomputed"}, "square"),
        (np.eye(2), {"metric": "precomputed"}, "similarities"),
        ([[0, 1], [2, 0]], {"metric": "precomputed"}, "symmetric"),
        ([[0, -1], [-1, 0]], {"metric": "precomputed"}, "negative"),
        (sp.eye(2), {"metric": "precomputed"}, "dense"),
        (np.zeros((2, 2)), {"metric": "precomputed", "Y": np.eye(2)}, "Y must be None"),
        (sp.eye(100_000), {}, "once dense"),
        (np.eye(2), {"device": "tpu"}, "device must be"),
        (np.eye(2), {"n_jobs": 0}, "n_jobs"),
        (sp.eye(2000), {"max_memory": "9 MiB"}, "not fit max_memory once dense"),
        (np.eye(2), {"max_memory": 2}, "max_memory must be"),
        (np.zeros((20_000, 1)), {"max_memory": "1 MiB"}, "at least 2.2 MiB, but it is 1.0 MiB"),
    ],
)
def test_bad_input_names_its_cause(X, options, message):
    with pytest.raises(ValueError, match=message):
        epsilon_graph(X, **{"eps": 1.0, **options})


def test_cuda_without_a_gpu_says_so(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(_device.TORCH, "_outcome", None)
    with pytest.raises(ValueError, match="no CUDA GPU"):
        epsilon_graph(np.eye(2), 1.0, device="cuda")
