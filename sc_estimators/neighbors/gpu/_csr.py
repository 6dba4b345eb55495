"""Assemble edges by one sort on the GPU."""

from __future__ import annotations

import numpy as np

from ... import _device
from ..._threads import blocks
from .._edges import Edges
from .._products import PANEL
from ._search import set_bits

ENTRY_BYTES = 32
"""A key, its copy in the sort, and the part that it was joined from."""
_WORDS_AT_ONCE = 2**18


def assemble_on_gpu(
    found: list[Edges], rows: np.ndarray, names: np.ndarray, mirror: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The indices and indptr of `_csr.assemble`. The differences of indptr are the degrees."""
    xp, keys = _device.cupy(), []
    row_names, column_names = (xp.asarray(array.astype(np.int64)) for array in (rows, names))
    while found:
        batch = found.pop()
        for part in blocks(len(batch.words), _WORDS_AT_ONCE):
            positions, bits = set_bits(xp.asarray(batch.words[part]), PANEL)
            places = xp.asarray(batch.places[part])[positions]
            i, j = row_names[places[:, 0]], column_names[places[:, 1] * PANEL + bits]
            keys += [i << 32 | j, j << 32 | i] if mirror else [i << 32 | j]
    ordered = xp.concatenate(keys)
    ordered.sort()
    indptr = xp.searchsorted(ordered, xp.arange(len(rows) + 1, dtype=np.int64) << 32)
    return (ordered & 0xFFFFFFFF).astype(np.int32).get(), indptr.astype(np.int32).get()
