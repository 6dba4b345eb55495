"""How every kernel is compiled, and the few machine instructions that numba lacks."""

from __future__ import annotations

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from llvmlite import ir
from numba import extending, njit, types
from numba.core import caching, cgutils


class _OptionalCache(caching.FunctionCache):
    """numba's cache, but a full disk costs only a compilation in the next process."""

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except OSError:
            with suppress(OSError):  # The index may now name the code of an earlier release.
                Path(self._cache_file._index_path).unlink()


def _cached(function: Any, **options: Any) -> Any:
    compiled: Any = njit(function, nogil=True, error_model="numpy", **options)
    with suppress(RuntimeError):  # No folder can be written to.
        compiled._cache = _OptionalCache(function)  # What `cache=True` sets, but for the class.
    return compiled


_compile: Any = partial(partial, _cached)
# Options are spelled out because a callee would otherwise inherit its caller's.
kernel: Any = _compile(fastmath=False, _nrt=True)
# For a kernel that makes and returns no array. It counts no references, which are atomic, and
# cost more than a short row takes to add up. `_nrt` is private to numba.
lean_kernel: Any = _compile(fastmath=False, _nrt=False)
# Also lean, and for sums whose order does not matter, which lets them use vector registers.
unordered_kernel: Any = _compile(fastmath={"reassoc", "contract", "nsz"}, _nrt=False)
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
