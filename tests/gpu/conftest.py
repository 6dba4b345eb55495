"""These tests run on a GPU where CuPy finds one, and else on NumPy and Triton's interpreter."""

import os
from importlib.util import find_spec

import pytest

from sc_estimators import _device
from sc_estimators.neighbors import _blocks, _narrow
from sc_estimators.neighbors.gpu import GRAPH, _trial
from tests.gpu import numpy_as_cupy

HAS_GPU = os.environ.get("TRITON_INTERPRET") != "1"


@pytest.fixture
def untried(monkeypatch):
    """CuPy or its stand-in, whose first use is yet to come."""
    if find_spec("triton") is None:
        pytest.skip("Triton has no build for this platform.")
    if not HAS_GPU:
        monkeypatch.setattr(_device, "cupy", lambda: numpy_as_cupy)
        monkeypatch.setattr(_device, "require", lambda *_: None)
        monkeypatch.setattr(_device, "free_gpu_memory", lambda: 2**30)
        monkeypatch.setattr(_device.TORCH, "_outcome", "a stand-in")
    monkeypatch.setattr(GRAPH, "_outcome", None)
    monkeypatch.setattr(GRAPH, "_has_warned", False)
    return _device.cupy()


@pytest.fixture
def xp(untried, monkeypatch):
    """Send every search to the GPU, however small, narrow or dense."""
    for name in ("_LEAST_PAIRS", "SHORT_ROW"):
        monkeypatch.setattr(_trial, name, 0)
    monkeypatch.setattr(_trial, "_LEAST_ENTRIES", 1)
    monkeypatch.setattr(_blocks, "_MOST_CLOSE_ON_GPU", 1)
    monkeypatch.setattr(_narrow, "_MOST_COLUMNS", 0)
    monkeypatch.setattr(_blocks, "_MOST_DIRECT_WORK", 0)
    monkeypatch.setattr(_blocks, "search_blocks", None)
    assert GRAPH.serves("cuda")
    return untried


@pytest.fixture
def real_gpu(untried):
    if not HAS_GPU:
        pytest.skip("It needs CuPy and a CUDA GPU.")
    return untried
