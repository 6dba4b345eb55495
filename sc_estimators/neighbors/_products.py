"""Products of int8 codes, written in LLVM's IR.

numba's vectoriser does not emit the VNNI instruction, and a library product would write every
sum to memory before we could compare it, which costs more than short codes take to multiply.
"""

from __future__ import annotations

import math
from itertools import chain
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types

from .._device import has_vnni
from .._jit import cgutils, intrinsic

# 6 × 4 sums, 4 column vectors and 1 row vector take 29 of the 32 registers.
BLOCK_ROWS = 6
PANEL = 64
_LANES = 16
_VECTORS = PANEL // _LANES
CHUNK = 64
"""Full codes are padded to a multiple of this many bytes."""

_INT32, _INT64 = ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_INT32, _LANES)


def _pointer(builder: Any, kind: Any, address: Any, index: Any) -> Any:
    return builder.gep(builder.inttoptr(address, kind.as_pointer()), [index])


def _load(builder: Any, kind: Any, address: Any, index: Any) -> Any:
    return builder.load(_pointer(builder, kind, address, index), align=1)


def _call(builder: Any, name: str, result: Any, *arguments: Any) -> Any:
    kind = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), arguments)


def _multiply_add(builder: Any, total: Any, unsigned: Any, signed: Any) -> None:
    """VNNI: add four products of bytes to each lane of the variable `total`."""
    name = "llvm.x86.avx512.vpdpbusd.512"
    builder.store(_call(builder, name, _VECTOR, builder.load(total), unsigned, signed), total)


def _broadcast(builder: Any, address: Any, index: Any) -> Any:
    word = _load(builder, _INT32, address, index)
    first = builder.insert_element(_VECTOR(ir.Undefined), word, _INT32(0))
    return builder.shuffle_vector(first, first, _VECTOR([0] * _LANES))


def _block_sums(
    builder: Any, rows: Any, stride: Any, panel: Any, words: Any, starts: list[Any]
) -> list[list[Any]]:
    """``starts + rows·panel``, in registers: for each of 6 rows, 4 vectors.

    A word is four consecutive bytes of one code. `rows` holds signed bytes, `stride` words apart,
    and `panel` holds `words` × 64 of unsigned bytes.
    """
    sums = [[cgutils.alloca_once_value(builder, s) for s in starts] for _ in range(BLOCK_ROWS)]
    with cgutils.for_range(builder, words) as loop:
        first = builder.mul(loop.index, _INT64(_VECTORS))
        columns = [
            _load(builder, _VECTOR, panel, builder.add(first, _INT64(v))) for v in range(_VECTORS)
        ]
        for r, totals in enumerate(sums):
            row = _broadcast(builder, rows, builder.add(builder.mul(stride, _INT64(r)), loop.index))
            for total, column in zip(totals, columns, strict=True):
                _multiply_add(builder, total, column, row)
    return [[builder.load(total) for total in totals] for totals in sums]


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
    """A block of the screen, multiplied and compared in registers. It needs VNNI.

    Sets bit c of ``mask[r]`` where ``panel_starts[c] + rows[r]·panel[c] >= row_floors[r]``.
    All but `words` are addresses.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, row_floors, panel, panel_starts, words, mask = arguments

        def join(low: Any, high: Any) -> Any:
            count = 2 * low.type.count
            return builder.shuffle_vector(
                low, high, ir.VectorType(_INT32, count)(list(range(count)))
            )

        starts = [_load(builder, _VECTOR, panel_starts, _INT64(v)) for v in range(_VECTORS)]
        for r, totals in enumerate(_block_sums(builder, rows, words, panel, words, starts)):
            floor = _broadcast(builder, row_floors, _INT64(r))
            a, b, c, d = (builder.icmp_signed(">=", total, floor) for total in totals)
            bits = builder.bitcast(join(join(a, b), join(c, d)), _INT64)
            builder.store(bits, _pointer(builder, _INT64, mask, _INT64(r)))
        return context.get_dummy_value()

    return types.none(*[types.intp] * 6), generate


@intrinsic
def multiply_block(
    typing_context: Any, rows: Any, stride: Any, panel: Any, words: Any, out: Any
) -> Any:
    """Write a block's 6 × 64 products, as int32, to the address `out`. It needs VNNI."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        rows, stride, panel, words, out = arguments
        sums = _block_sums(builder, rows, stride, panel, words, [_VECTOR(None)] * _VECTORS)
        for index, total in enumerate(chain.from_iterable(sums)):
            builder.store(total, _pointer(builder, _VECTOR, out, _INT64(index)), align=1)
        return context.get_dummy_value()

    return types.none(*[types.intp] * 5), generate


@intrinsic
def shifted_product(typing_context: Any, x: Any, y: Any, chunks: Any) -> Any:
    """x·(y + 128) for the codes at two addresses, on any processor. VNNI wants y unsigned."""

    def with_vnni(builder: Any, x: Any, y: Any, chunks: Any) -> Any:
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, chunks) as loop:
            a, b = (_load(builder, _VECTOR, address, loop.index) for address in (x, y))
            _multiply_add(builder, total, builder.xor(b, _VECTOR([-0x7F7F7F80] * _LANES)), a)
        return builder.load(total)

    def portably(builder: Any, x: Any, y: Any, chunks: Any) -> Any:
        # LLVM knows "multiply, then add neighbours" as one instruction on most processors.
        narrow, wide = (ir.VectorType(kind, 2 * _LANES) for kind in (ir.IntType(8), _INT32))
        total = cgutils.alloca_once_value(builder, _VECTOR(None))
        with cgutils.for_range(builder, builder.mul(chunks, _INT64(CHUNK // wide.count))) as loop:
            a, b = (_load(builder, narrow, address, loop.index) for address in (x, y))
            b = builder.xor(b, narrow([-128] * narrow.count))
            products = builder.mul(builder.sext(a, wide), builder.zext(b, wide))
            even, odd = (
                builder.shuffle_vector(products, products, _VECTOR(list(range(i, wide.count, 2))))
                for i in range(2)
            )
            builder.store(builder.add(builder.load(total), builder.add(even, odd)), total)
        return builder.load(total)

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lanes = (with_vnni if has_vnni() else portably)(builder, *arguments)
        return _call(builder, f"llvm.vector.reduce.add.v{_LANES}i32", _INT32, lanes)

    return types.int32(*[types.intp] * 3), generate


def aligned_zeros(shape: tuple[int, ...], dtype: type) -> np.ndarray:
    """An array that starts on a cache line. A load that straddles two lines costs double."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    buffer = np.zeros(size + CHUNK, np.uint8)
    return buffer[-buffer.ctypes.data % CHUNK :][:size].view(dtype).reshape(shape)
