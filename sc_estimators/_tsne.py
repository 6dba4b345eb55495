"""t-SNE (van der Maaten and Hinton, 2008) for a few thousand rows, with every pair's repulsion.

At that size, vector instructions sum over all pairs faster than Barnes and Hut's tree prunes them.
"""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.special import entr, softmax
from sklearn.neighbors import NearestNeighbors

from ._jit import unordered_kernel

ROUNDS, _EXAGGERATED_ROUNDS, _MOST_EXAGGERATION = 600, 100, 4.0
_FIRST_SPREAD, _MOMENTUM, _LEAST_GAIN, _LONGEST_STEP = 1e-4, 0.8, 0.01, 5.0
_HALVINGS = 16


def tsne(X: np.ndarray, perplexity: float, advance: Callable[[float], object]) -> np.ndarray:
    """Positions of shape (n, 2), started from the first two columns. It takes O(n²) time."""
    P = _affinities(X, perplexity)
    indices, weights = P.indices.astype(np.uint32), P.data.astype(np.float32)
    Y = np.array(X[:, :2].T * (_FIRST_SPREAD / X[:, 0].std()), np.float32, order="C")
    pull, push = np.empty_like(Y), np.empty_like(Y)
    # Where each row's neighbours are much of the whole, more would press the map into a line.
    early = min(max(len(X) / (2 * perplexity), 1), _MOST_EXAGGERATION)
    for rounds, exaggeration in (_EXAGGERATED_ROUNDS, early), (ROUNDS - _EXAGGERATED_ROUNDS, 1):
        step, gains = np.zeros_like(Y), np.ones_like(Y)
        rate = len(X) / exaggeration
        for _ in range(rounds):
            _attract(*Y, P.indptr, indices, weights, *pull)
            total = _repel(*Y, *push)
            gradient = exaggeration * pull - push / total
            gains = np.where(step * gradient < 0, gains + 0.2, gains * 0.8).clip(_LEAST_GAIN)
            step = (_MOMENTUM * step - rate * gains * gradient).clip(-_LONGEST_STEP, _LONGEST_STEP)
            Y += step
            # Exaggeration can draw all points into one, where float32 would lose their order.
            Y -= Y.mean(axis=1, keepdims=True)
            Y *= max(_FIRST_SPREAD / np.abs(Y).max(), 1)
            advance(1)
    return Y.T


def _affinities(X: np.ndarray, perplexity: float) -> sp.csr_matrix:
    """The symmetric chances that a row picks another, among its nearest. They add up to 1."""
    count = min(len(X) - 1, int(3 * perplexity + 1))
    graph = NearestNeighbors(n_neighbors=count).fit(X).kneighbors_graph(mode="distance")
    squares = graph.data.reshape(len(X), count) ** 2
    squares -= squares[:, :1]
    squares = (squares / squares[:, -1:].clip(np.finfo(float).tiny)).astype(np.float32)
    # Bisect each row's precision, whose logarithm is between -20 and 20, for the wanted entropy.
    precision = np.zeros((len(X), 1), np.float32)
    for halving in range(_HALVINGS):
        chances = softmax(-np.exp(precision) * squares, axis=1)
        is_wide = entr(chances).sum(axis=1, keepdims=True) > np.log(perplexity)
        precision += np.where(is_wide, 10, -10) / 2**halving
    graph.data = chances.ravel() / (2 * len(X))
    return graph + graph.T


@unordered_kernel
def _attract(
    x: np.ndarray,
    y: np.ndarray,
    indptr: np.ndarray,
    indices: np.ndarray,
    weights: np.ndarray,
    force_x: np.ndarray,
    force_y: np.ndarray,
) -> None:
    """Set each point's force to the sum of p·d/(1 + |d|²) over its row of the CSR, in O(edges)."""
    for i in range(len(x)):
        others, chances = indices[indptr[i] : indptr[i + 1]], weights[indptr[i] : indptr[i + 1]]
        sum_x = sum_y = np.float32(0)
        for k in range(len(others)):
            dx, dy = x[i] - x[others[k]], y[i] - y[others[k]]
            weight = chances[k] / (np.float32(1) + dx * dx + dy * dy)
            sum_x += weight * dx
            sum_y += weight * dy
        force_x[i], force_y[i] = sum_x, sum_y


@unordered_kernel
def _repel(x: np.ndarray, y: np.ndarray, force_x: np.ndarray, force_y: np.ndarray) -> float:
    """Set each point's force to the sum of q²·d, where q = 1/(1 + |d|²). Return the sum of all q.

    Each pair is met once, from its later point.
    """
    total = 0.0
    for i in range(len(x)):
        own_x, own_y = x[i], y[i]
        sum_x = sum_y = sum_q = np.float32(0)
        for j in range(i):
            dx, dy = own_x - x[j], own_y - y[j]
            q = np.float32(1) / (np.float32(1) + dx * dx + dy * dy)
            push_x, push_y = q * q * dx, q * q * dy
            force_x[j] -= push_x
            force_y[j] -= push_y
            sum_x += push_x
            sum_y += push_y
            sum_q += q
        force_x[i], force_y[i] = sum_x, sum_y
        total += 2 * float(sum_q)
    return total
