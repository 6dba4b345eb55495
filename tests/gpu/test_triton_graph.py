import os
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sc_estimators import _device, epsilon_graph
from sc_estimators.neighbors import _blocks
from sc_estimators.neighbors.gpu import _search, _trial
from tests import oracle
from tests.gpu import numpy_as_cupy
from tests.oracle import assert_exact
from tests.strategies import draw_eps, forced_plan, make_rows, matrices

METRICS = st.sampled_from(["euclidean", "cosine"])
MATRICES = matrices(max_rows=300, widths=(1, 3, 17, 64, 65, 130))


@settings(max_examples=100)
@given(MATRICES, METRICS, st.booleans(), st.booleans(), st.data())
def test_triton_edges_equal_brute_force(xp, X, metric, within, is_resident, data):
    Y = None if within else X[data.draw(st.integers(0, len(X) - 1)) :].astype(np.float64)
    distances = oracle.distances(X, Y, metric)
    eps, given = draw_eps(data, distances), xp.asarray(X) if is_resident else X
    assert_exact(
        epsilon_graph(given, eps, Y=Y, metric=metric, device="cuda"), distances, eps, within
    )


@settings(max_examples=25)
@given(MATRICES, METRICS, st.integers(1, 70), st.integers(-12, 2), st.data())
def test_triton_keeps_every_edge_under_any_projection_and_step(xp, X, metric, length, power, data):
    distances = oracle.distances(X, metric=metric)
    eps = draw_eps(data, distances)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_blocks, "plan_codes", forced_plan(X, length, power))
        assert_exact(epsilon_graph(X, eps, metric=metric, device="cuda"), distances, eps)


@pytest.mark.parametrize("rows", [1, 127, 128, 129, 257])
def test_triton_screen_passes_exactly_the_pairs_at_or_above_their_floors(xp, rows):
    from sc_estimators.neighbors.gpu._triton import screen

    rng = np.random.default_rng(0)
    codes = rng.choice(np.array([-127, -1, 0, 127], np.int8), (384, 192))
    products, floors = codes.astype(int) @ codes.T, rng.integers(0, 10**5, 384).astype(np.int32)
    floors[5] = products[5, 0] - floors[0]
    side, out = (xp.asarray(codes), xp.asarray(floors)), xp.empty((10**4, 3), np.int32)
    for columns, below in ((rows, 0), (200, 200), (300, 70)):
        count, found = screen(side, side, slice(0, rows), columns, below, out), np.zeros((384, 384))
        for i, first, word in out.get()[:count].tolist():
            found[i, first : first + 32] += word >> np.arange(32) & 1
        i, j = np.indices(found.shape)
        is_wanted = (i < rows) & (j < columns) & (j < i + below)
        assert np.array_equal(found, is_wanted & (products >= floors[:, None] + floors))


def test_triton_work_is_cut_to_little_memory_and_a_full_buffer(xp, monkeypatch):
    monkeypatch.setattr(_device, "free_gpu_memory", lambda: 2**19)
    monkeypatch.setattr(_trial, "_LEAST_FREE", 0)
    monkeypatch.setattr(_search, "_ENTRIES", 0)
    monkeypatch.setattr(_search, "_ENTRIES_AT_ONCE", 1000)
    X = make_rows(np.random.default_rng(0), "noise", 1100, 20)
    distances = oracle.distances(X)
    eps = np.quantile(distances, 0.02)
    assert_exact(epsilon_graph(X, eps, device="cuda"), distances, eps)


@pytest.mark.parametrize(("dtype", "power"), [("f8", -1000), ("f8", 1020), ("f4", -140)])
def test_triton_scales_at_the_ends_of_the_floats(xp, dtype, power):
    X = np.random.default_rng(0).integers(-900, 900, (60, 7)) / 256
    distances = oracle.distances(X)
    eps, scaled = np.sort(distances, axis=None)[500], xp.asarray(np.ldexp(X, power).astype(dtype))
    assert_exact(epsilon_graph(scaled, np.ldexp(eps, power), device="cuda"), distances, eps)


@pytest.mark.parametrize("dtype", [np.float16, np.uint8, np.int64, bool])
def test_triton_reads_any_type(xp, dtype):
    X = np.random.default_rng(0).integers(0, 4, (80, 20)).astype(dtype)
    distances = oracle.distances(X)
    eps = np.quantile(distances, 0.1)
    assert_exact(epsilon_graph(xp.asarray(X), eps), distances, eps)


@pytest.mark.parametrize("view", [np.s_[::2, 1::3], np.s_[::-1], np.s_[:, ::-1], np.s_[:, 1:]])
def test_triton_reads_any_layout(xp, view):
    X = np.random.default_rng(0).normal(size=(90, 64)).astype(np.float32)
    distances = oracle.distances(X[view])
    eps = np.quantile(distances, 0.1, method="lower")
    for rows in (xp.asarray(X)[view], xp.asarray(X.T.copy()).T[view]):
        assert_exact(epsilon_graph(rows, eps), distances, eps)


@pytest.mark.parametrize(
    ("X", "metric", "message"),
    [
        ([[0, 1], [np.nan, 1], [1, np.inf]], "euclidean", r"2 of 3 rows of X .*first: 1, 2\)"),
        ([[1.0, 0], [0, 0]], "cosine", r"all zero \(first: 1\)"),
        ([1.0, 2], "euclidean", "2D array"),
        (np.empty((0, 2)), "euclidean", "0 sample"),
    ],
)
def test_bad_input_on_the_gpu_names_its_cause(xp, X, metric, message):
    with pytest.raises(ValueError, match=message):
        epsilon_graph(xp.asarray(np.array(X)), 1.0, metric=metric)


@pytest.mark.parametrize("capability", [80, 90])
def test_triton_compiles_the_kernels_for_real_gpus(untried, capability, tmp_path):
    """The interpreter accepts code that the compiler does not. Compiling needs no GPU."""
    program = f"""
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from sc_estimators.neighbors.gpu import _triton as k

def build(kernel, kinds, constants, options):
    signature = dict(zip(kernel.arg_names, kinds + ["constexpr"] * len(constants), strict=True))
    aligned = {{(i,): [["tt.divisibility", 16]] for i, kind in enumerate(kinds) if "*" in kind}}
    source = ASTSource(kernel, signature, constants, aligned)
    return triton.compile(source, GPUTarget("cuda", {capability}, 32), options).asm["ptx"]

sizes = dict(LENGTH=512, TILE=k.TILE, DEPTH=k.DEPTH, WORD=k.WORD)
kinds = ["*i8", "*i32", "*i8", "*i32", "*i32", "*i64"] + ["i32"] * 5
assert ".s32.s8.s8" in build(k.screen_tiles, kinds, sizes, k.SCREEN_OPTIONS), "no int8 tensor cores"
kinds = ["*fp32", "*i64", "*fp64", "*i64", "*fp64", "*fp64"] + ["i32"] * 5
for cosine in (False, True):
    code = build(k.add_in_order, kinds, dict(WIDTH=70, COSINE=cosine, PAIRS=128), k.SUM_OPTIONS)
    assert "fma" not in code and "mul.rn.f64" in code and "ftz" not in code
"""
    variables = os.environ | {"TRITON_INTERPRET": "0", "TRITON_CACHE_DIR": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], env=variables, check=True)


def test_cupy_has_all_that_its_stand_in_offers():
    cupy = pytest.importorskip("cupy")
    assert all(hasattr(cupy, name) for name in numpy_as_cupy.NAMES)
    assert all(hasattr(cupy.ndarray, name) for name in numpy_as_cupy.METHODS)
