"""The Triton kernels. Under ``TRITON_INTERPRET=1`` they run on NumPy arrays, without a GPU.

Triton reads annotations, so this module does not postpone them.
"""

from contextlib import nullcontext
from typing import Any

import torch
import triton
import triton.language as tl

TILE, DEPTH, WORD = 128, 64, 32
"""Codes are padded to whole tiles of rows, and to a multiple of `DEPTH` columns."""
SCREEN_OPTIONS = {"num_warps": 8, "num_stages": 4}
SUM_OPTIONS = {"num_warps": 4, "enable_fp_fusion": False}
_SUM_PAIRS = 128


@triton.jit(do_not_specialize=["top", "bottom", "columns", "below", "capacity"])
def screen_tiles(
    left: tl.tensor,
    left_floors: tl.tensor,
    right: tl.tensor,
    right_floors: tl.tensor,
    entries: tl.tensor,
    count: tl.tensor,
    top: tl.tensor,
    bottom: tl.tensor,
    columns: tl.tensor,
    below: tl.tensor,
    capacity: tl.tensor,
    LENGTH: tl.constexpr,
    TILE: tl.constexpr,
    DEPTH: tl.constexpr,
    WORD: tl.constexpr,
) -> None:
    # Rows vary fastest in the grid, so a launch's rows stay in cache while the columns pass once.
    first_row, first_column = top + tl.program_id(0) * TILE, tl.program_id(1) * TILE
    if first_column < first_row + TILE - 1 + below:
        i, j = first_row + tl.arange(0, TILE), first_column + tl.arange(0, TILE)
        x = left + i.to(tl.int64)[:, None] * LENGTH + tl.arange(0, DEPTH)[None, :]
        y = right + j.to(tl.int64)[None, :] * LENGTH + tl.arange(0, DEPTH)[:, None]
        products = tl.zeros((TILE, TILE), tl.int32)
        for k in range(0, LENGTH, DEPTH):
            products = tl.dot(tl.load(x + k), tl.load(y + k), products, out_dtype=tl.int32)
        margins = products - tl.load(right_floors + j)[None, :]
        floors = tl.load(left_floors + i)
        if tl.max(tl.max(margins, 1) - floors, 0) >= 0:  # Most tiles end here.
            stops = tl.where(i < bottom, tl.minimum(i + below, columns), 0)
            passes = (margins >= floors[:, None]) & (j[None, :] < stops[:, None])
            bits = passes.to(tl.int32) << (j % WORD)[None, :]
            words = tl.sum(tl.reshape(bits, (TILE, TILE // WORD, WORD)), 2)
            slots = tl.atomic_add(count + tl.zeros_like(words), 1, mask=words != 0, sem="relaxed")
            is_kept = (words != 0) & (slots < capacity)
            starts = first_column + tl.arange(0, TILE // WORD) * WORD
            tl.store(entries + 3 * slots, tl.broadcast_to(i[:, None], words.shape), mask=is_kept)
            tl.store(
                entries + 3 * slots + 1, tl.broadcast_to(starts[None, :], words.shape), mask=is_kept
            )
            tl.store(entries + 3 * slots + 2, words, mask=is_kept)


@triton.jit(do_not_specialize=["count"])
def add_in_order(
    x: tl.tensor,
    x_rows: tl.tensor,
    y: tl.tensor,
    y_rows: tl.tensor,
    scales: tl.tensor,
    sums: tl.tensor,
    count: tl.tensor,
    x_stride: tl.tensor,
    x_step: tl.tensor,
    y_stride: tl.tensor,
    y_step: tl.tensor,
    WIDTH: tl.constexpr,
    COSINE: tl.constexpr,
    PAIRS: tl.constexpr,
) -> None:
    # A thread adds up one pair. It loads four columns at once, and zeros past the last.
    pairs, four = tl.program_id(0).to(tl.int64) * PAIRS + tl.arange(0, PAIRS), tl.arange(0, 4)
    is_real = pairs < count
    x += tl.load(x_rows + pairs, mask=is_real, other=0)[:, None] * x_stride
    y += tl.load(y_rows + pairs, mask=is_real, other=0)[:, None] * y_stride
    scale = tl.load(scales + pairs, mask=is_real, other=1.0)[:, None]
    total = tl.zeros((PAIRS,), tl.float64)
    xx, yy = total, total
    for first in range(0, WIDTH, 4):
        columns = (first + four).to(tl.int64)[None, :]
        a = tl.load(x + columns * x_step, mask=columns < WIDTH, other=0).to(tl.float64)
        b = tl.load(y + columns * y_step, mask=columns < WIDTH, other=0).to(tl.float64)
        if COSINE:
            total, xx, yy = _add_four(total, a * b), _add_four(xx, a * a), _add_four(yy, b * b)
        else:
            difference = (a - b) * scale
            total = _add_four(total, difference * difference)
    tl.store(sums + 3 * pairs, total, mask=is_real)
    if COSINE:
        tl.store(sums + 3 * pairs + 1, xx, mask=is_real)
        tl.store(sums + 3 * pairs + 2, yy, mask=is_real)


@triton.jit
def _add_four(total: tl.tensor, terms: tl.tensor) -> tl.tensor:
    even, odd = tl.split(tl.reshape(terms, (terms.shape[0], 2, 2)))
    first, third = tl.split(even)
    second, fourth = tl.split(odd)
    return total + first + second + third + fourth


def screen(left: tuple, right: tuple, rows: slice, columns: int, below: int, out: Any) -> int:
    """List the pairs with ``code[i]·code[j] >= floor[i] + floor[j]`` and ``j < i + below``.

    Each side is (codes, floors). A row of `out` is i, a multiple of 32, and 32 bits for the j from
    there on. Returns how many rows there are; if that is more than `out` holds, some are missing.
    """
    tensors = [torch.from_dlpack(array) for array in (*left, *right, out)]
    count = tensors[0].new_zeros(1, dtype=torch.int64)
    reach = min(rows.stop - 1 + below, columns)
    grid = triton.cdiv(rows.stop - rows.start, TILE), max(triton.cdiv(reach, TILE), 1)
    sizes = rows.start, rows.stop, columns, below, len(out), left[0].shape[1], TILE, DEPTH, WORD
    with _device_of(count):
        screen_tiles[grid](*tensors, count, *map(int, sizes), **SCREEN_OPTIONS)
    return int(count.item())  # It waits for the kernel, so CuPy may read `out` on any stream.


def sum_in_order(x: tuple, y: tuple, scales: Any, cosine: bool, out: Any) -> None:
    """Add up the terms of pairs of rows from left to right, as no library promises.

    Each side is (values, rows). A row of `out` gets Σxy, Σx² and Σy² if `cosine`, and otherwise
    just Σ((x - y)·scale)².
    """
    tensors = [torch.from_dlpack(array) for array in (*x, *y, scales, out)]
    # The interpreter takes as long for one pair as for thousands.
    pairs = _SUM_PAIRS if tensors[0].is_cuda else min(triton.next_power_of_2(len(out)), 2**16)
    sizes = len(out), *tensors[0].stride(), *tensors[2].stride(), x[0].shape[1], cosine, pairs
    with _device_of(tensors[0]):
        add_in_order[(triton.cdiv(len(out), pairs),)](*tensors, *sizes, **SUM_OPTIONS)
    tensors[-1][0, 0].item()  # Wait, as above.


def _device_of(tensor: torch.Tensor) -> Any:
    return torch.cuda.device(tensor.device) if tensor.is_cuda else nullcontext()
