"""An order in which consecutive rows lie close together: the leaves of a k-d tree.

Only time depends on how good it is. Its arithmetic is the same on every machine, because dense
graphs are clustered in this order.
"""

from __future__ import annotations

import numpy as np

from .._jit import kernel, scramble
from .._threads import blocks, thread_map
from ._bounds import LEAF, STRIP
from ._frame import Frame, Points
from ._products import PANEL

_SKETCH_COLUMNS, _PROBES = 16, 48
_TASK_ROWS = 2**15


def arrange(points: Points, cosine: bool, threads: int) -> np.ndarray:
    """Positions in `points`, such that each panel, leaf and strip is a node of the tree."""
    frame = Frame.around(points, cosine)
    dimensions = len(frame.centre)
    sketch = np.zeros((points.size, min(dimensions, _SKETCH_COLUMNS)), np.float32)

    def draw(rows: slice) -> None:
        _fold(frame.coordinates(points.take(rows)), sketch[rows])

    list(thread_map(draw, blocks(points.size, max(2**18 // dimensions, 1)), threads))
    order = np.arange(points.size)

    def split(node: np.ndarray) -> list[np.ndarray]:
        if len(node) > _TASK_ROWS:
            return np.split(node, [_halve(sketch, node)])
        _sort(sketch, node)
        return []

    nodes = [order]
    while nodes:
        nodes = [half for halves in thread_map(split, nodes, threads) for half in halves]
    return order


@kernel
def _fold(w: np.ndarray, sketch: np.ndarray) -> None:
    """Add the columns up in groups, with fixed signs: a cheap random projection."""
    width = sketch.shape[1]
    signs = np.empty(w.shape[1], np.float32)
    for column in range(len(signs)):
        signs[column] = 1 if scramble(np.uint64(column)) & np.uint64(1) else -1
    for row in range(len(w)):
        for first in range(0, len(signs), width):
            for slot in range(min(width, len(signs) - first)):
                source = np.uint64(first + slot)
                sketch[row, slot] += signs[source] * w[row, source]


@kernel
def _sort(sketch: np.ndarray, order: np.ndarray) -> None:
    stops = np.empty(64, np.int64)
    start, depth, stops[0] = 0, 0, len(order)
    while depth >= 0:
        if stops[depth] - start <= PANEL:
            start, depth = stops[depth], depth - 1
        else:
            stops[depth + 1] = start + _halve(sketch, order[start : stops[depth]])
            depth += 1


@kernel
def _halve(sketch: np.ndarray, node: np.ndarray) -> int:
    """Part `node`, in place, along its widest column; return the first part's size."""
    count, width = len(node), sketch.shape[1]
    sums, squares = np.zeros(width), np.zeros(width)
    for probe in range(_PROBES):
        for column in range(width):
            value = np.float64(sketch[node[probe * count // _PROBES], column])
            value -= sketch[node[0], column]
            sums[column] += value
            squares[column] += value * value
    widest, most = 0, 0.0
    for column in range(width):
        spread = _PROBES * squares[column] - sums[column] ** 2
        if spread > most:
            widest, most = column, spread

    bits = sketch.view(np.int32)
    for position in range(count):  # One integer that sorts as the value, and then as the row.
        key = np.int64(bits[np.uint64(node[position]), widest])
        node[position] |= (key ^ ((key >> 31) & 0x7FFFFFFF)) << 32
    unit = STRIP if count > STRIP else LEAF if count > LEAF else PANEL
    middle = (-(-count // unit) + 1) // 2 * unit
    low, high, draws = np.int64(0), np.int64(count), np.uint64(count)
    while high - low > 1:  # Quickselect, without branches.
        draws += np.uint64(1)
        chosen = low + np.int64(scramble(draws) % np.uint64(high - low))
        pivot, node[chosen] = node[chosen], node[high - 1]
        below = np.uint64(low)
        for position in range(np.uint64(low), np.uint64(high - 1)):
            key = node[position]
            node[position], node[below] = node[below], key
            below += np.uint64(key < pivot)
        node[high - 1], node[below] = node[below], pivot
        low, high = (np.int64(below) + 1, high) if below < middle else (low, np.int64(below))
    for position in range(count):
        node[position] &= 0xFFFFFFFF
    return middle
