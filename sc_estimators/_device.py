"""The only place that asks what hardware this is."""

from __future__ import annotations

from functools import cache

import llvmlite.binding
import numba

DEVICES = ("auto", "cpu", "cuda")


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


def check_device(device: str) -> None:
    """Raise unless `device` is known and present. Imports torch only for "cuda"."""
    if device not in DEVICES:
        raise ValueError(f"device must be one of {DEVICES}, got {device!r}.")
    if device == "cuda" and torch_device("auto") != "cuda":
        raise ValueError("device='cuda', but torch finds no CUDA GPU. Use device='auto' or 'cpu'.")


def torch_device(device: str) -> str:
    """Resolve a checked `device` to the name of a torch device."""
    if device != "auto":
        return device
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"
