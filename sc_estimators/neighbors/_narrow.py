"""Euclidean neighbours in very few dimensions, where codes would cost more than they save.

A row is compared with a whole panel at once, by the definition itself. Boxes around the panels
skip nearly all of them. Rounding never reverses an order, so the same sum over a box's gaps is at
most any pair's, and needs no margin.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np

from .._jit import kernel, lean_kernel, lowest_bit
from .._threads import runs, thread_map
from ._distances import LARGE, SMALL
from ._edges import Edges
from ._frame import Points
from ._products import PANEL

_MOST_COLUMNS = 4
_GROUP = 48  # Panels under one more box.
_TASK_PANEL_PAIRS = 2**11


def is_narrow(points: Points, cosine: bool, eps: float) -> bool:
    """Whether `search_narrow` serves. Then no sum that needs rescaling lies near ε²."""
    in_range = 2 * math.sqrt(SMALL) < eps < math.sqrt(LARGE) / 2
    return points.values.shape[1] <= _MOST_COLUMNS and in_range and not cosine


def search_narrow(a: Points, b: Points, below: int, eps: float, threads: int) -> Iterator[Edges]:
    """The edges (i, j) from `a` to `b` that have ``j < i + below``."""
    limit = eps * eps  # The least sum whose root is not below ε.
    while math.sqrt(limit) >= eps:
        limit = math.nextafter(limit, 0)
    while math.sqrt(limit) < eps:
        limit = math.nextafter(limit, math.inf)
    x, x_boxes = _in_panels(a)
    y, y_boxes = (x, x_boxes) if b is a else _in_panels(b)
    starts = np.arange(0, len(y), _GROUP)
    lows, highs = (
        np.minimum.reduceat(y_boxes[:, 0], starts),
        np.maximum.reduceat(y_boxes[:, 1], starts),
    )
    boxes = x_boxes, y_boxes, np.stack([lows, highs], axis=1)
    counts = _count_near(*boxes, below, limit)
    total = max(int(counts.sum()), 1)

    def search(task: slice) -> Edges:
        most, stop = int(counts[task].sum()), min(task.stop * PANEL, a.size)
        places, words = (
            np.empty((most * PANEL + 1, 2), np.int32),
            np.empty(most * PANEL + 1, np.uint64),
        )
        count = _search(x, y, *boxes, task.start * PANEL, stop, b.size, below, limit, places, words)
        return Edges(places[:count].copy(), words[:count].copy(), most / total, stop)

    return thread_map(search, runs(counts.cumsum() // _TASK_PANEL_PAIRS), threads)


def _in_panels(points: Points) -> tuple[np.ndarray, np.ndarray]:
    """Values by (panel, column, row), with the last row repeated; each panel's lows and highs."""
    X = points.copy().values
    panels = np.empty((-(-len(X) // PANEL), X.shape[1], PANEL))
    boxes = np.empty((len(panels), 2, X.shape[1]))
    _fill_panels(X, panels, boxes)
    return panels, boxes


@lean_kernel
def _fill_panels(X: np.ndarray, panels: np.ndarray, boxes: np.ndarray) -> None:
    for panel in range(len(panels)):
        for column in range(X.shape[1]):
            low, high = np.inf, -np.inf
            for slot in range(PANEL):
                value = np.float64(X[min(panel * PANEL + slot, len(X) - 1), column])
                panels[panel, column, slot] = value
                low, high = min(low, value), max(high, value)
            boxes[panel, 0, column], boxes[panel, 1, column] = low, high


@lean_kernel
def _list_near(
    box: np.ndarray, boxes: np.ndarray, groups: np.ndarray, stop: int, limit: float, out: np.ndarray
) -> int:
    """List the `boxes` before `stop` that `box` may reach; return how many."""
    count = 0
    for group in range(-(-stop // _GROUP)):
        if _gap(box, groups, group) < limit:
            for panel in range(group * _GROUP, min((group + 1) * _GROUP, stop)):
                out[count] = panel
                count += _gap(box, boxes, panel) < limit
    return count


@lean_kernel
def _gap(box: np.ndarray, boxes: np.ndarray, other: int) -> float:
    total, j = 0.0, np.uint64(other)
    for column in range(box.shape[1]):
        gap = max(box[0, column] - boxes[j, 1, column], boxes[j, 0, column] - box[1, column], 0.0)
        total += gap * gap
    return total


@kernel
def _count_near(
    x_boxes: np.ndarray, y_boxes: np.ndarray, groups: np.ndarray, below: int, limit: float
) -> np.ndarray:
    counts, near = np.empty(len(x_boxes), np.int64), np.empty(len(y_boxes), np.uint32)
    for own in range(len(x_boxes)):
        stop = min(own + 1 - (-below // PANEL), len(y_boxes))
        counts[own] = _list_near(x_boxes[own], y_boxes, groups, stop, limit, near)
    return counts


@kernel
def _search(
    x: np.ndarray,
    y: np.ndarray,
    x_boxes: np.ndarray,
    y_boxes: np.ndarray,
    groups: np.ndarray,
    top: int,
    bottom: int,
    columns: int,
    below: int,
    limit: float,
    places: np.ndarray,
    words: np.ndarray,
) -> int:
    """Write the entries of the rows from `top` to `bottom`; return how many."""
    near, sums = np.empty(len(y), np.uint32), np.empty(PANEL)
    gaps, spans = np.empty(PANEL), np.empty(PANEL)
    count, every = np.uint64(0), ~np.uint64(0)
    for own in range(np.uint64(top // PANEL), np.uint64(-(-bottom // PANEL))):
        first = np.int64(own) * PANEL
        stop = min(np.int64(own) + 1 - (-below // PANEL), len(y))
        for position in range(_list_near(x_boxes[own], y_boxes, groups, stop, limit, near)):
            panel = near[position]
            for column in range(x.shape[1]):  # Each row against the panel's box.
                low, high = y_boxes[panel, 0, column], y_boxes[panel, 1, column]
                for slot in range(PANEL):
                    under, over = low - x[own, column, slot], x[own, column, slot] - high
                    gaps[slot] = (gaps[slot] if column else 0.0) + max(under, over, 0.0) ** 2
                    spans[slot] = (spans[slot] if column else 0.0) + min(under, over) ** 2
            rows = _bits_below(gaps, limit) & every >> np.uint64(
                max(int(first) + PANEL - bottom, 0)
            )
            while rows:
                row, word = lowest_bit(rows), every
                rows &= rows - np.uint64(1)
                if spans[row] >= limit:
                    for column in range(x.shape[1]):
                        value = x[own, column, row]
                        for slot in range(PANEL):
                            before = sums[slot] if column else 0.0
                            sums[slot] = before + (value - y[panel, column, slot]) ** 2
                    word = _bits_below(sums, limit)
                wanted = int(min(first + row + below, columns) - np.int64(panel) * PANEL)
                word &= every if wanted >= PANEL else ~(every << np.uint64(max(wanted, 0)))
                places[count, 0], places[count, 1], words[count] = first + row, panel, word
                count += np.uint64(word != 0)
    return int(count)


@lean_kernel
def _bits_below(values: np.ndarray, limit: float) -> np.uint64:
    word = np.uint64(0)
    for slot in range(PANEL):
        word |= np.uint64(values[slot] < limit) << np.uint64(slot)
    return word
