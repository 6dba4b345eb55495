"""How every kernel is compiled, and the few machine instructions that numba lacks."""

from __future__ import annotations

from typing import Any

import numpy as np
from numba import extending, njit, types

# fastmath is spelled out because a callee would otherwise inherit its caller's.
kernel: Any = njit(nogil=True, cache=True, fastmath=False, error_model="numpy")
# For sums whose order does not matter, which lets them use vector registers.
unordered_kernel: Any = njit(
    nogil=True, cache=True, fastmath={"reassoc", "contract", "nsz"}, error_model="numpy"
)
# numba's stubs count the typing context among an intrinsic's arguments.
intrinsic: Any = extending.intrinsic


@intrinsic
def lowest_bit(typing_context: Any, word: Any) -> Any:
    """The position of the lowest set bit of a non-zero uint64."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.cttz(arguments[0], context.get_constant(types.boolean, True))

    return types.int64(types.uint64), generate


@kernel
def scramble(word: np.uint64) -> np.uint64:
    """Mix 64 bits one-to-one (the SplitMix64 finaliser): a hash, or a random stream's step."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))


@kernel
def random_below(state: np.ndarray, bound: int) -> int:
    """Draw from ``range(bound)``, advancing `state`, an array of one uint64."""
    state[0] += np.uint64(0x9E3779B97F4A7C15)
    return np.int64(((scramble(state[0]) >> np.uint64(32)) * np.uint64(bound)) >> np.uint64(32))  # type: ignore[return-value]
