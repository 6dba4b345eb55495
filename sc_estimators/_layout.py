"""Rows laid out in two dimensions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np
from sklearn.decomposition import PCA
from sklearn.manifold import TSNE

from ._progress import stage
from ._threads import serial_blas
from ._tsne import ROUNDS, tsne

_DIRECTIONS, _PERPLEXITY, _TREE_ROUNDS = 50, 30, 500
# Past this, a tree's n log n overtakes the sum over all pairs on a machine with a few cores.
_MOST_EXACT_ROWS = 16_000
# Up to this many, the covariance matrix is the fastest way to the principal directions.
_FEW_COLUMNS = 512


def lay_out(
    X: np.ndarray, seed: int, verbose: bool
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """t-SNE's positions, within ±1, and the projection on the principal directions it read."""
    positions = np.zeros((len(X), 2))
    if not np.ptp(X, axis=0).any():  # Identical rows have no directions.
        return positions, lambda rows: rows[:, :1] * 0
    with stage("Laying out the map", ROUNDS, verbose) as advance:
        project = _projection(X, seed)
        X = project(X)
        if X.shape[1] <= 2:
            positions[:, : X.shape[1]] = X
        elif len(X) <= _MOST_EXACT_ROWS:
            perplexity = max(min(_PERPLEXITY, (len(X) - 1) / 3), 1)
            positions[:] = tsne(X, perplexity, advance)
        else:
            tree = TSNE(perplexity=_PERPLEXITY, max_iter=_TREE_ROUNDS, random_state=seed)
            positions[:] = tree.fit_transform(X)
    return positions / np.abs(positions).max(), project


@serial_blas()
def _projection(X: np.ndarray, seed: int) -> Callable[[np.ndarray], np.ndarray]:
    """Onto X's principal directions, scaled to put X within ±1."""
    solver, mean = "covariance_eigh" if X.shape[1] <= _FEW_COLUMNS else "auto", X.mean(axis=0)
    pca = PCA(min(_DIRECTIONS, *X.shape), svd_solver=solver, random_state=seed)
    scale = np.abs(pca.set_output(transform="default").fit_transform(X - mean)).max()
    return lambda rows: (rows - mean) @ pca.components_.T / scale
