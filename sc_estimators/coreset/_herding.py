"""Kernel herding: each next row is the one that best closes the gap to a weighted target.

With the kernel k, the target's mean similarity m(x) = Σ wᵢ k(x, xᵢ), and t rows taken, the next
maximises (t + 1) m(x) − Σ k(x, taken). So rows like the target come first, and rows like those
already taken wait.

That needs every pair of rows. A large set is therefore cut into compact parts, which are herded
apart and merged, so time grows with the rows and not with their square. Parts do not see each
other, which matters only while each has given a few rows: the head is herded once more, as one.
"""

from __future__ import annotations

import numpy as np

from .._jit import kernel, unordered_kernel
from .._resources import check_room
from .._threads import blocks, thread_map
from ..neighbors import Advance, Frame, Points
from ._interleave import interleave

MOST_ROWS = 4096
_BANDWIDTH = 0.5  # Of the median distance.
_AXIS_ROWS, _AXIS_ROUNDS, _BLOCK_VALUES = 512, 8, 2**20


def herd(
    points: Points, weights: np.ndarray, cosine: bool, threads: int, advance: Advance
) -> np.ndarray:
    """All positions in `points`, in order. `advance` is told the rows done."""
    width = points.values.shape[1]
    check_room(4 * min(points.size, MOST_ROWS) * width, f"Ranking rows of {width:,} columns")
    frame = Frame.around(points, cosine)

    def in_order(part: np.ndarray, target: np.ndarray) -> np.ndarray:
        similarity = _similarity(frame.coordinates(points.take(part)))
        return part[_pick(similarity, similarity @ (target / target.sum()).astype(np.float32))]

    orders = []
    parts = _compact_parts(frame, points, np.arange(points.size), threads)
    for order in thread_map(lambda part: in_order(part, weights[part]), parts, threads):
        orders.append(order)
        advance(len(order))
    if len(orders) == 1:
        return orders[0]
    order = interleave(orders, [weights[part].sum() for part in orders])
    head = order[: min(MOST_ROWS, points.size // 8)]
    head[:] = in_order(head, np.ones(len(head)))
    return order


def _compact_parts(
    frame: Frame, points: Points, part: np.ndarray, threads: int
) -> list[np.ndarray]:
    """Halve `part` across its principal axis until the pieces have at most `MOST_ROWS`."""
    if len(part) <= MOST_ROWS:
        return [part]
    own = points.take(part)
    sample = frame.coordinates(own.sample(_AXIS_ROWS), np.float64)
    sample -= sample.mean(axis=0)
    axis = sample[np.einsum("ij,ij->i", sample, sample).argmax()]
    for _ in range(_AXIS_ROUNDS):
        axis = sample @ axis @ sample
        axis /= np.linalg.norm(axis) or 1.0
    axis, pieces = axis.astype(np.float32), blocks(own.size, max(_BLOCK_VALUES // len(axis), 1))
    along = thread_map(lambda piece: frame.coordinates(own.take(piece)) @ axis, pieces, threads)
    halves = np.array_split(part[np.argsort(np.concatenate(list(along)), kind="stable")], 2)
    return [p for half in halves for p in _compact_parts(frame, points, np.sort(half), threads)]


def _similarity(w: np.ndarray) -> np.ndarray:
    """exp(−distance / bandwidth) between all rows of working coordinates."""
    matrix = w @ w.T
    _to_distances(matrix, matrix.diagonal().copy())
    sample = matrix[:: len(w) // 64 + 1, :: len(w) // 256 + 1]
    apart = sample[sample > 0]
    matrix *= np.float32(-1 / (_BANDWIDTH * np.median(apart)) if len(apart) else 0)
    return np.exp(matrix.clip(min=-60, out=matrix), out=matrix)  # Subnormal numbers are slow.


@unordered_kernel
def _to_distances(products: np.ndarray, squares: np.ndarray) -> None:
    for i in range(len(squares)):
        row = products[i]
        for j in range(len(squares)):
            row[j] = np.sqrt(max(squares[i] + squares[j] - row[j] - row[j], np.float32(0)))


@kernel
def _pick(similarity: np.ndarray, means: np.ndarray) -> np.ndarray:
    """The order of all rows, at one pass over a row of `similarity` for each."""
    order, gaps = np.empty(len(means), np.int64), means.astype(np.float64)
    for turn in range(len(means)):
        best, most = 0, -np.inf
        for row in range(len(gaps)):
            if gaps[row] > most:
                best, most = row, gaps[row]
        order[turn], gaps[best] = best, -np.inf
        taken = similarity[best]
        for row in range(len(gaps)):
            gaps[row] += means[row] - taken[row]
    return order
