"""A fully grown tree with exact splits, by entropy or by Gini's impurity.

scikit-learn's tree sorts floats, visits every class at every threshold, and keeps every class's
share in every node: gigabytes a tree with 1,000 classes. Here each column is ranked once, a radix
sort orders a node, and a threshold costs the same however many classes there are. Both impurities
are sums over classes of a function of the count. That function is a table of integers, so ties do
not depend on the order of summation.
"""

from __future__ import annotations

import numpy as np
from scipy.special import xlogy

from .._jit import kernel, random_below

LEAF = -1
# An entry packs a row's rank (32 bits), its class (16) and its weight (16).
_RANK_SHIFT, _CLASS_SHIFT, _FIELD = 32, 16, 0xFFFF
_MAX_DIGIT_BITS, _FEW_ROWS = 10, 48


def impurity_table(total: int, gini: bool) -> np.ndarray:
    """For counts c up to `total`: c², or for entropy c·ln(c) in fixed point."""
    counts = np.arange(total + 1)
    return counts**2 if gini else np.rint(xlogy(counts, counts) * 2**28).astype(np.int64)


@kernel
def grow(
    ranks: np.ndarray,
    rank_bits: int,
    codes: np.ndarray,
    weights: np.ndarray,
    table: np.ndarray,
    gini: bool,
    tries: int,
    seed: int,
    root_only: bool,
) -> tuple[np.ndarray, int]:
    """Split until each leaf holds one class, or equal rows. Return the nodes, and the misfit.

    `ranks` is (columns, rows). Each split is the best along `tries` random columns that vary. A
    node is (column, first child, last row on the left, first row on the right), or else (`LEAF`,
    class, 0, 0). The misfit is the weight of the rows that their leaf gets wrong. With
    `root_only`, only the first node means anything.
    """
    rows = np.flatnonzero(weights).astype(np.uint32)
    nodes = np.zeros((2 * len(rows), 4), np.int32)  # Until its turn, a node holds its span of rows.
    nodes[0, 1] = len(rows)
    pending, spare_rows = np.zeros(len(rows) + 1, np.int32), np.empty_like(rows)
    keys, payload = np.empty(len(rows) + 16, np.uint32), np.empty(len(rows), np.int64)
    entries, spare = np.empty_like(payload), np.empty_like(payload)
    buckets = np.empty(1 << _MAX_DIGIT_BITS, np.uint32)
    left, right = np.zeros(codes.max() + 1, np.int64), np.zeros(codes.max() + 1, np.int64)
    columns, state = np.arange(len(ranks)), np.full(1, seed, np.uint64)
    count, depth, misfit = 1, 1, 0
    while depth and not (root_only and count > 1):
        depth -= 1
        node = pending[depth]
        start = nodes[node, 0]
        own = rows[start : nodes[node, 1]]
        total, unsplit, top = 0, 0, codes[own[0]]
        for i in range(len(own)):
            code, weight = codes[own[i]], weights[own[i]]
            payload[i] = code << _CLASS_SHIFT | weight
            unsplit += table[right[code] + weight] - table[right[code]]
            right[code] += weight
            total += weight
            top = code if right[code] > right[top] else top
        wrong = total - right[top]

        best, column, low, high = -np.inf, LEAF, 0, 0
        drawn = tried = 0
        while wrong and best < 0 and tried < tries and drawn < len(columns):
            pick = drawn + random_below(state, len(columns) - drawn)
            columns[drawn], columns[pick] = columns[pick], columns[drawn]
            drawn += 1
            if _gather(ranks[columns[drawn - 1]], own, keys):
                tried += 1
                ordered = _sort(keys, payload, len(own), rank_bits, entries, spare, buckets)
                score, at = _sweep(ordered, left, right, total, unsplit, table, gini)
                left, right = right, left  # The sweep has moved every row over.
                if score > best:
                    best, column = score, columns[drawn - 1]
                    low, high = ordered[at] >> _RANK_SHIFT, ordered[at + 1] >> _RANK_SHIFT
        for row in own:
            right[codes[row]] = 0

        nodes[node, 0], nodes[node, 1] = column, top if column == LEAF else count
        if column == LEAF:
            misfit += wrong
            continue
        middle = start + _partition(ranks[column], own, low, high, spare_rows, nodes[node])
        nodes[count, 0], nodes[count, 1] = start, middle
        nodes[count + 1, 0], nodes[count + 1, 1] = middle, start + len(own)
        pending[depth], pending[depth + 1] = count, count + 1
        count, depth = count + 2, depth + 2
    return nodes[:count], misfit


@kernel
def _gather(ranks: np.ndarray, rows: np.ndarray, keys: np.ndarray) -> bool:
    """Copy the rows' ranks into `keys`, and say whether they differ."""
    first, differences = ranks[rows[0]], 0
    for i in range(len(rows)):
        keys[i] = ranks[rows[i]]
        differences |= keys[i] ^ first
    return differences != 0


@kernel
def _sort(
    keys: np.ndarray,
    payload: np.ndarray,
    count: int,
    bits: int,
    entries: np.ndarray,
    spare: np.ndarray,
    buckets: np.ndarray,
) -> np.ndarray:
    """The first `count` keys with their payloads, as entries in rising rank."""
    if count <= _FEW_ROWS:  # Counting the smaller keys has no branch to mispredict.
        for i in range(count):
            buckets[i] = 0
        for i in range(count):
            smaller = np.uint32(0)
            for j in range(count):
                smaller += np.uint32(keys[j] < keys[i])
            entries[smaller + buckets[smaller]] = np.int64(keys[i]) << _RANK_SHIFT | payload[i]
            buckets[smaller] += 1
        return entries[:count]
    for i in range(count):
        entries[i] = np.int64(keys[i]) << _RANK_SHIFT | payload[i]
    passes = -(-bits // _MAX_DIGIT_BITS)
    digit_bits = -(-bits // passes)
    mask = np.uint64((1 << digit_bits) - 1)
    for shift in range(_RANK_SHIFT, _RANK_SHIFT + bits, digit_bits):
        buckets[: 1 << digit_bits] = 0
        for i in range(count):
            buckets[np.uint64(entries[i] >> shift) & mask] += 1
        before = np.uint32(0)
        for digit in range(1 << digit_bits):
            buckets[digit], before = before, before + buckets[digit]
        for i in range(count):
            bucket = np.uint64(entries[i] >> shift) & mask
            spare[buckets[bucket]] = entries[i]
            buckets[bucket] += 1
        entries, spare = spare, entries
    return entries[:count]


@kernel
def _sweep(
    entries: np.ndarray,
    left: np.ndarray,
    right: np.ndarray,
    total: int,
    unsplit: int,
    table: np.ndarray,
    gini: bool,
) -> tuple[float, int]:
    """Move each row from `right` to `left`. Return the best score, and the last entry before it.

    The score is minus the two sides' weighted impurity: 0 where both are pure. Unsigned indices
    spare numba its test for negative ones.
    """
    best, at, left_terms, right_terms, moved = -np.inf, 0, 0, unsplit, 0
    for i in range(len(entries)):
        code, weight = np.uint64(entries[i] >> _CLASS_SHIFT & _FIELD), entries[i] & _FIELD
        on_left, on_right = left[code], right[code]
        left[code], right[code] = on_left + weight, on_right - weight
        left_terms += table[np.uint64(on_left + weight)] - table[np.uint64(on_left)]
        right_terms += table[np.uint64(on_right - weight)] - table[np.uint64(on_right)]
        moved += weight
        if gini:
            score = left_terms / moved + right_terms / (total - moved) - total
        else:
            sides = table[np.uint64(moved)] + table[np.uint64(total - moved)]
            score = float(left_terms + right_terms - sides)
        following = entries[np.uint64(min(i + 1, len(entries) - 1))]
        is_better = (score > best) & (following >> _RANK_SHIFT != entries[i] >> _RANK_SHIFT)
        best, at = (score, i) if is_better else (best, at)
    return best, at


@kernel
def _partition(
    ranks: np.ndarray, rows: np.ndarray, low: int, high: int, spare: np.ndarray, node: np.ndarray
) -> int:
    """Put the rows up to rank `low` first, in order, and count them. Note a row of either rank."""
    lower = upper = 0
    for i in range(len(rows)):
        row = rows[i]
        rank = ranks[row]
        if low <= rank <= high:
            node[2 + (rank == high)] = row
        rows[lower] = spare[upper] = row
        lower += rank <= low
        upper += rank > low
    for i in range(upper):
        rows[lower + i] = spare[i]
    return lower


@kernel
def descend(nodes: np.ndarray, X: np.ndarray, known: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The class that a tree gives each of `rows`. `known` maps the tree's own rows into X."""
    thresholds = np.empty(len(nodes))
    for node in range(len(nodes)):
        column = nodes[node, 0]
        low, high = X[known[nodes[node, 2]], column], X[known[nodes[node, 3]], column]
        middle = np.float64(low) / 2 + np.float64(high) / 2
        thresholds[node] = middle if middle < high else low
    codes = np.empty(len(rows), np.int32)
    for i in range(len(rows)):
        x, node = X[rows[i]], 0
        while nodes[node, 0] != LEAF:
            node = nodes[node, 1] + (x[nodes[node, 0]] > thresholds[node])
        codes[i] = nodes[node, 1]
    return codes
