"""How every kernel is compiled and cached, and the few machine instructions that numba lacks.

Whatever we import from `numba.core`, or use under a private name, is here.
"""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from hashlib import blake2b
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import cgutils
from numba.core.caching import FunctionCache


@cache
def _kernels_digest() -> bytes:
    """Changes with this file, and with any that imports it."""
    sources = (path.read_bytes() for path in sorted(Path(__file__).parent.rglob("*.py")))
    # This file matches by the next line.
    return blake2b(b"".join(source for source in sources if b"_jit import" in source)).digest()


class _KernelCache(FunctionCache):
    """numba's cache on disk, but dropped when any kernel changes, and no cause for a failure."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # Machine code includes that of its callees, but numba watches only the caller's file,
        # and pip leaves the cache behind when it upgrades a package.
        self._cache_file._source_stamp = self._cache_file._source_stamp, _kernels_digest()

    def save_overload(self, sig: Any, data: Any) -> None:
        try:
            super().save_overload(sig, data)
        except OSError:  # The disk is full. The index is written first, and may name older code.
            with suppress(OSError):
                self.flush()


def _compile(function: Callable[..., Any], **options: Any) -> Any:
    compiled: Any = njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # numba finds no folder that it can write.
        compiled._cache = _KernelCache(function)
    return compiled


# Options are spelled out because a callee would otherwise inherit its caller's.
kernel: Any = partial(_compile, fastmath=False, _nrt=True)
# For a kernel that makes and returns no array. It counts no references, which are atomic, and
# cost more than a short row takes to add up.
lean_kernel: Any = partial(_compile, fastmath=False, _nrt=False)
# Also lean, and for sums whose order does not matter, which lets them use vector registers.
unordered_kernel: Any = partial(_compile, fastmath={"reassoc", "contract", "nsz"}, _nrt=False)
# A rule that is written once: kernels call it on numbers, and the GPU's code on arrays.
formula: Any = extending.register_jitable(fastmath=False, error_model="numpy", _nrt=False)
# numba's stubs count the typing context among an intrinsic's arguments.
intrinsic: Any = extending.intrinsic


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a uint64; 64 if there is none."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, False))

    return types.int64(types.uint64), generate


@intrinsic
def count_bits(typing_context: Any, word: Any) -> Any:
    """The number of set bits of a uint64."""
    return types.int64(types.uint64), lambda context, builder, signature, args: builder.ctpop(*args)


@intrinsic
def prefetch(typing_context: Any, address: Any) -> Any:
    """Start fetching the cache line at an address, which need not be valid."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, *map(cgutils.int32_t, (0, 3, 1))])  # Read data, and keep.
        return context.get_dummy_value()

    return types.none(types.intp), generate


@formula
def scramble(word: Any) -> Any:
    """Mix 64 bits one-to-one (the SplitMix64 finaliser): a hash, or a random stream's step."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def random_below(state: np.ndarray, bound: int) -> int:
    """Draw from ``range(bound)``, advancing `state`, an array of one uint64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((scramble(state[0]) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]
