"""The only place that asks what hardware this is."""

from __future__ import annotations

import sys
import threading
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import llvmlite.binding
import numba

DEVICES = ("auto", "cpu", "cuda")
_INTERFACE = "__cuda_array_interface__"


@cache
def _cpu_features() -> frozenset[str]:
    """The instruction sets that numba compiles for, which NUMBA_CPU_FEATURES may narrow."""
    features = numba.config.CPU_FEATURES  # type: ignore[attr-defined]
    if features is None:
        if not numba.config.ENABLE_AVX:  # type: ignore[attr-defined]
            return frozenset()
        try:
            features = llvmlite.binding.get_host_cpu_features().flatten()
        except RuntimeError:  # LLVM cannot list them on every platform.
            return frozenset()
    return frozenset(name[1:] for name in features.split(",") if name.startswith("+"))


def has_vnni() -> bool:
    """Whether the processor multiplies int8 in 512-bit registers."""
    return {"avx512vnni", "avx512bw"} <= _cpu_features()


def has_bfloat16() -> bool:
    """Whether bfloat16 products are native, and so faster than float32."""
    return "avx512bf16" in _cpu_features()


class MissingError(Exception):
    """There is no GPU, or no library for it. Unlike a failure, that is no cause for a warning."""


class Backend:
    """A library that runs on the GPU. It is trusted once `trial`, a tiny known case, has passed."""

    def __init__(self, name: str, trial: Callable[[], str]) -> None:
        self.name, self._trial = name, trial
        self._lock, self._has_warned = threading.Lock(), False
        self._outcome: str | Exception | None = None

    def outcome(self) -> str | Exception:
        """What the trial says of the versions and the device, or else what it raised."""
        with self._lock:
            if self._outcome is None:
                try:
                    self._outcome = self._trial()
                except Exception as error:  # Drivers and compilers raise all kinds.
                    self._outcome = error
            return self._outcome

    def has_passed(self) -> bool:
        """Whether the trial has been run, with success."""
        return isinstance(self._outcome, str)

    def serves(self, device: str) -> bool:
        """Whether to use it for a checked `device`. If it fails, "auto" warns and "cuda" raises."""
        if device == "cpu":
            return False
        if not isinstance(error := self.outcome(), Exception):
            return True
        is_missing = isinstance(error, MissingError)
        cause = f"{self.name} failed its check on the GPU ({type(error).__name__}: {error})"
        if device == "cuda":
            cause = str(error) if is_missing else cause
            raise ValueError(f"device='cuda', but {cause}. Use device='auto' or 'cpu'.") from error
        if not is_missing and not self._has_warned:
            self._has_warned = True
            warnings.warn(f"{cause}, so the CPU is used.", stacklevel=2)
        return False


def require(*modules: str) -> None:
    """Raise `MissingError` unless these modules of the `gpu` extra are installed."""
    if missing := [module for module in modules if find_spec(module) is None]:
        raise MissingError(
            f"{' and '.join(missing)} cannot be found. "
            "In a clone of fiftyone-sample-complexity, run: pip install '.[gpu]'"
        )


def _require_gpu() -> None:
    import torch

    if not torch.cuda.is_available():
        raise MissingError("torch finds no CUDA GPU")


def _try_torch() -> str:
    _require_gpu()
    import torch

    x = torch.arange(6.0, device="cuda").view(2, 3)
    if (x @ x.T).tolist() != [[5, 14], [14, 50]]:
        raise ArithmeticError("a matrix product is wrong")
    return f"torch {torch.__version__} on {torch.cuda.get_device_name()}"


TORCH = Backend("torch", _try_torch)


def check_device(device: str) -> None:
    """Raise unless `device` is known and present. Imports torch only for "cuda"."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {DEVICES}, got {device!r}.")
    if device == "cuda":
        TORCH.serves(device)


def torch_device(device: str) -> str:
    """Resolve a checked `device` to the name of a torch device."""
    if not TORCH.serves(device):
        return "cpu"
    if (loaded := sys.modules.get("cupy")) is not None:  # torch cannot use what CuPy holds back.
        loaded.get_default_memory_pool().free_all_blocks()
    return "cuda"


def graph_device(device: str) -> str:
    """The `device` of a search on behalf of a network, for which "cuda" asks only for torch."""
    return "cpu" if device == "cpu" else "auto"


@cache
def cupy() -> Any:
    """CuPy, or `MissingError`. Where it is not installed, this imports nothing."""
    require("cupy")
    _require_gpu()
    return import_module("cupy")


def free_gpu_memory() -> int:
    """The bytes that CuPy can still take on its current GPU."""
    xp = cupy()
    return xp.cuda.Device().mem_info[0] + xp.get_default_memory_pool().free_bytes()


def make_room(needed: int) -> bool:
    """Whether so many bytes are free on the GPU, if need be once torch lets go of its reserve."""
    import torch

    if free_gpu_memory() < needed:
        torch.cuda.empty_cache()
    return free_gpu_memory() >= needed


def require_int8_products() -> None:
    """Raise `MissingError` for a GPU on which Triton cannot multiply int8."""
    import torch

    if torch.cuda.is_available() and torch.cuda.get_device_capability() < (8, 0):
        raise MissingError("the graph search needs a GPU of compute capability 8.0 or higher")


def is_on_gpu(values: Any) -> bool:
    """Whether this is a CUDA tensor, a CuPy array, or the like."""
    if hasattr(type(values), "is_cuda"):
        return values.is_cuda is True
    with suppress(Exception):  # JAX's arrays raise here when they are on the CPU.
        return hasattr(type(values), _INTERFACE) and hasattr(values, _INTERFACE)
    return False


def to_host(array: Any) -> Any:
    """A CuPy array as a NumPy one; anything else as it is."""
    return array.get() if is_on_gpu(array) and hasattr(array, "get") else array
