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
_SUM_ROWS = 64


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
    terms: tl.tensor, sums: tl.tensor, count: tl.tensor, WIDTH: tl.constexpr, ROWS: tl.constexpr
) -> None:
    rows = tl.program_id(0) * ROWS + tl.arange(0, ROWS)
    starts, is_real = terms + rows.to(tl.int64) * WIDTH, rows < count
    total = tl.zeros((ROWS,), tl.float64)
    for column in range(WIDTH):
        total += tl.load(starts + column, mask=is_real, other=0.0)
    tl.store(sums + rows, total, mask=is_real)


def screen(left: tuple, right: tuple, rows: slice, columns: int, below: int, out: Any) -> int:
    """List the pairs with ``code[i]·code[j] >= floor[i] + floor[j]`` and ``j < i + below``.

    Each side is (codes, floors). A row of `out` is i, a multiple of 32, and 32 bits for the j from
    there on. Returns how many rows there are; if that is more than `out` holds, some are missing.
    """
    tensors = [torch.from_dlpack(array) for array in (*left, *right, out)]
    count = tensors[0].new_zeros(1, dtype=torch.int32)
    reach = min(rows.stop - 1 + below, columns)
    grid = triton.cdiv(rows.stop - rows.start, TILE), max(triton.cdiv(reach, TILE), 1)
    sizes = rows.start, rows.stop, columns, below, len(out), left[0].shape[1], TILE, DEPTH, WORD
    with _device_of(count):
        screen_tiles[grid](*tensors, count, *map(int, sizes), **SCREEN_OPTIONS)
    return int(count.item())  # It waits for the kernel, so CuPy may read `out` on any stream.


def sum_in_order(terms: Any, out: Any) -> None:
    """Add up each row of a C-ordered float64 array from left to right, as no library promises."""
    tensors = torch.from_dlpack(terms), torch.from_dlpack(out)
    with _device_of(tensors[0]):
        grid = (triton.cdiv(len(out), _SUM_ROWS),)
        add_in_order[grid](*tensors, len(out), terms.shape[1], _SUM_ROWS, num_warps=2)
    tensors[1][0].item()  # Wait, as above.


def _device_of(tensor: torch.Tensor) -> Any:
    return torch.cuda.device(tensor.device) if tensor.is_cuda else nullcontext()
