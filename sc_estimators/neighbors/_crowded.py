"""Where many pairs survive the screen, bound a whole block by its full codes. It needs VNNI.

A pair then costs about a seventh of what it does in a list.
"""

from __future__ import annotations

import numpy as np

from .._jit import kernel
from ._bounds import LEAF
from ._codes import judge_pair
from ._products import BLOCK_ROWS, CHUNK, PANEL, multiply_block

CROWD = LEAF * PANEL // 7
"""Survivors from which a block of one leaf and one panel is crowded."""


@kernel
def bound_crowded(
    mask: np.ndarray,
    sure: np.ndarray,
    is_crowded: np.ndarray,
    panels: np.ndarray,
    dimensions: int,
    left: np.ndarray,
    left_terms: np.ndarray,
    right: np.ndarray,
    right_terms: np.ndarray,
    inner: float,
    outer: float,
) -> None:
    """In the crowded blocks, move accepted pairs from `mask` to `sure`, and drop rejected ones.

    `left` starts at the tile's first row. Codes and terms are padded to whole leaves.
    """
    n_words, right_words = (dimensions + 3) // 4, right.view(np.uint32)
    buffer = np.empty(n_words * PANEL + CHUNK // 4, np.uint32)
    packed = buffer[-np.intp(buffer.ctypes.data) % CHUNK // 4 :]
    terms = np.empty((right_terms.shape[1], PANEL)).T  # Each term is contiguous, to vectorise.
    products = np.empty((BLOCK_ROWS, PANEL), np.int32)
    for slot in range(len(panels)):
        is_packed = False
        for leaf in range(is_crowded.shape[1]):
            if not is_crowded[slot, leaf]:
                continue
            for column in range(0 if is_packed else PANEL):
                j = np.uint64(panels[slot] * PANEL + column)
                for word in range(n_words):
                    packed[word * PANEL + column] = right_words[j, word] ^ np.uint32(0x80808080)
                for term in range(terms.shape[1]):
                    terms[column, term] = right_terms[j, term]
            is_packed = True
            for first in range(leaf * LEAF, (leaf + 1) * LEAF, BLOCK_ROWS):
                multiply_block(
                    np.intp(left.ctypes.data) + first * left.strides[0],
                    left.strides[0] // 4,
                    np.intp(packed.ctypes.data),
                    n_words,
                    np.intp(products.ctypes.data),
                )
                for offset in range(BLOCK_ROWS):
                    row, kept, accepted = np.uint64(first + offset), np.uint64(0), np.uint64(0)
                    for column in range(PANEL):
                        is_possible, is_sure = judge_pair(
                            products[offset, column], left_terms, row, terms, column, inner, outer
                        )
                        kept |= np.uint64(is_possible) << np.uint64(column)
                        accepted |= np.uint64(is_sure) << np.uint64(column)
                    sure[slot, row] = mask[slot, row] & accepted
                    mask[slot, row] &= kept & ~accepted
