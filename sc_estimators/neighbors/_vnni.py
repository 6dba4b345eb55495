"""The int8 product and its threshold, fused in AVX-512 registers.

numba's vectoriser does not emit the VNNI instruction, and a library product would write every
sum to memory before we could compare it, which costs more than short codes take to multiply.
So this one block of 6 rows by 64 columns is written in LLVM's IR.
"""

from __future__ import annotations

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from .._jit import intrinsic

# 6 × 4 sums, 4 column vectors and 1 row vector take 29 of the 32 registers.
BLOCK_ROWS = 6
PANEL = 64
_LANES = 16
_VECTORS = PANEL // _LANES


@intrinsic
def screen_block(
    typing_context: Any,
    rows: Any,
    row_floors: Any,
    panel: Any,
    panel_starts: Any,
    words: Any,
    mask: Any,
) -> Any:
    """Set bit c of ``mask[r]`` where ``panel_starts[c] + rows[r]·panel[c] >= row_floors[r]``.

    All but `words` are addresses. A word is four consecutive bytes of one code. `rows` holds
    6 × `words` of signed bytes, and `panel` holds `words` × 64 of unsigned bytes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, row_floors, panel, panel_starts, words, mask = arguments
        int32, int64 = ir.IntType(32), ir.IntType(64)
        vector = ir.VectorType(int32, _LANES)
        multiply_add = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(vector, [vector] * 3), "llvm.x86.avx512.vpdpbusd.512"
        )

        def pointer(address: Any, kind: Any, index: Any) -> Any:
            return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])

        def load_vector(address: Any, index: Any) -> Any:
            return builder.load(pointer(address, vector, index), align=4)

        def broadcast(address: Any, index: Any) -> Any:
            word = builder.load(pointer(address, int32, index), align=1)
            first = builder.insert_element(vector(ir.Undefined), word, int32(0))
            return builder.shuffle_vector(first, first, vector([0] * _LANES))

        def join(low: Any, high: Any) -> Any:
            count = 2 * low.type.count
            return builder.shuffle_vector(
                low, high, ir.VectorType(int32, count)(list(range(count)))
            )

        starts = [load_vector(panel_starts, int64(v)) for v in range(_VECTORS)]
        sums = [
            [cgutils.alloca_once_value(builder, start) for start in starts]
            for _ in range(BLOCK_ROWS)
        ]
        with cgutils.for_range(builder, words) as loop:
            first = builder.mul(loop.index, int64(_VECTORS))
            columns = [load_vector(panel, builder.add(first, int64(v))) for v in range(_VECTORS)]
            for r, totals in enumerate(sums):
                row = broadcast(rows, builder.add(builder.mul(words, int64(r)), loop.index))
                for total, column in zip(totals, columns, strict=True):
                    added = builder.call(multiply_add, [builder.load(total), column, row])
                    builder.store(added, total)
        for r, totals in enumerate(sums):
            floor = broadcast(row_floors, int64(r))
            a, b, c, d = (builder.icmp_signed(">=", builder.load(t), floor) for t in totals)
            bits = builder.bitcast(join(join(a, b), join(c, d)), int64)
            builder.store(bits, pointer(mask, int64, int64(r)))
        return context.get_dummy_value()

    return types.none(*[types.intp] * 6), generate
