"""A tile's mask: bit c of ``mask[p, r]`` stands for its row r and column ``64 panels[p] + c``.

A block is the part that one panel and one leaf of rows span.
"""

from __future__ import annotations

import numpy as np

from .._jit import count_bits, kernel, lowest_bit
from ._bounds import APART, CLOSE, LEAF
from ._products import PANEL

_UNROLLED = 4


@kernel
def by_panel(
    leaves: np.ndarray, verdicts: np.ndarray, height: int
) -> tuple[np.ndarray, np.ndarray]:
    """The panels of some leaves of columns, and their verdicts for `height` leaves of rows."""
    each = LEAF // PANEL
    panels = np.empty(each * len(leaves), np.int64)
    repeated = np.empty((len(panels), height), np.int8)
    for slot in range(len(panels)):
        panels[slot] = leaves[slot // each] * each + slot % each
        for leaf in range(height):
            repeated[slot, leaf] = verdicts[slot // each, leaf]
    return panels, repeated


@kernel
def trim(
    mask: np.ndarray, panels: np.ndarray, verdicts: np.ndarray, rows: int, columns: int, below: int
) -> tuple[np.ndarray, int]:
    """Enter the blocks' verdicts, and return how many bits each block has, and the most.

    Bits are cleared past `rows` and `columns`, and unless ``column < row + below``.
    """
    every = ~np.uint64(0)
    counts, most = np.zeros(verdicts.shape, np.int64), 0
    for slot in range(len(panels)):
        words, first = mask[slot], panels[slot] * PANEL
        for leaf in range(verdicts.shape[1]):
            if verdicts[slot, leaf] == APART or verdicts[slot, leaf] == CLOSE:
                filling = every if verdicts[slot, leaf] == CLOSE else np.uint64(0)
                words[leaf * LEAF : (leaf + 1) * LEAF] = filling
        words[rows:] = 0
        is_ragged = first + PANEL > columns
        for row in range(rows if is_ragged else min(first + PANEL - below, rows)):
            wanted = min(row + below, columns) - first
            if wanted < PANEL:
                words[row] &= ~(every << np.uint64(max(wanted, 0)))
        for leaf in range(verdicts.shape[1]):
            total = 0
            for row in range(np.uint64(leaf * LEAF), np.uint64((leaf + 1) * LEAF)):
                total += count_bits(words[row])
            counts[slot, leaf], most = total, max(most, total)
    return counts, most


@kernel
def move_blocks(mask: np.ndarray, sure: np.ndarray, chosen: np.ndarray) -> None:
    """Move the bits of the `chosen` blocks from `mask` to `sure`."""
    for slot in range(chosen.shape[0]):
        for leaf in range(chosen.shape[1]):
            for row in range(leaf * LEAF, (leaf + 1) * LEAF if chosen[slot, leaf] else 0):
                sure[slot, row], mask[slot, row] = mask[slot, row], 0


@kernel
def list_words(mask: np.ndarray, panels: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The places and words of a mask whose first row is `top`, as `Edges` holds them."""
    places, words = np.empty((mask.size, 2), np.int32), np.empty(mask.size, np.uint64)
    count = np.uint64(0)
    for slot in range(len(panels)):
        for row in range(mask.shape[1]):
            places[count, 0], places[count, 1] = top + row, panels[slot]
            words[count] = mask[slot, row]
            count += np.uint64(mask[slot, row] != 0)
    return places[:count], words[:count]


@kernel
def list_pairs(mask: np.ndarray, panels: np.ndarray, top: int, counts: np.ndarray) -> np.ndarray:
    """The pairs whose bit is set, panel by panel. `counts` bounds each block's bits.

    Bits fall at random, so it avoids branches.
    """
    pairs, busy = np.empty((counts.sum() + _UNROLLED, 2), np.int32), np.empty(LEAF, np.uint32)
    count = np.uint64(0)
    for slot in range(len(panels)):
        first = panels[slot] * PANEL
        for leaf in range(counts.shape[1]):
            if not counts[slot, leaf]:
                continue
            n_busy = np.uint64(0)
            for row in range(np.uint64(leaf * LEAF), np.uint64((leaf + 1) * LEAF)):
                busy[n_busy] = row
                n_busy += np.uint64(mask[slot, row] != 0)
            for position in range(n_busy):
                bits, cursor = mask[slot, busy[position]], count
                count += np.uint64(count_bits(bits))
                while bits:  # What is written past a word's last bit, the next word overwrites.
                    for _ in range(_UNROLLED):
                        pairs[cursor, 0] = top + busy[position]
                        pairs[cursor, 1] = first + lowest_bit(bits)
                        bits &= bits - np.uint64(1)
                        cursor += np.uint64(1)
    return pairs[:count]


@kernel
def pack_pairs(pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`pairs` as places and words."""
    places, words = np.empty_like(pairs), np.empty(len(pairs), np.uint64)
    count, last, word = 0, -1, np.uint64(0)
    for pair in range(len(pairs)):
        row, column = pairs[pair, 0], pairs[pair, 1]
        place = np.int64(row) << 32 | column // PANEL
        count += place != last
        word = (word if place == last else np.uint64(0)) | np.uint64(1) << np.uint64(column % PANEL)
        places[count - 1, 0], places[count - 1, 1], words[count - 1] = row, column // PANEL, word
        last = place
    return places[:count], words[:count]
