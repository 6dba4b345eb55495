"""Rows laid out in two dimensions."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from ._progress import stage

_DIRECTIONS, _PERPLEXITY, _ROUNDS = 50, 30, 500


def lay_out(
    X: np.ndarray, seed: int, verbose: bool
) -> tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]:
    """t-SNE's positions, within ±1, and the projection on the principal directions it read."""
    from sklearn.decomposition import PCA  # These would slow every import of the package.
    from sklearn.manifold import TSNE

    positions = np.zeros((len(X), 2))
    if not np.ptp(X, axis=0).any():  # Identical rows have no directions.
        return positions, lambda rows: rows
    with stage("Laying out the map", 1, verbose):
        pca = PCA(min(_DIRECTIONS, *X.shape), random_state=seed).fit(X)
        X = pca.transform(X)
        if X.shape[1] <= 2:
            positions[:, : X.shape[1]] = X
        else:
            perplexity = max(min(_PERPLEXITY, (len(X) - 1) / 3), 1)
            tsne = TSNE(perplexity=perplexity, max_iter=_ROUNDS, random_state=seed)
            positions[:] = tsne.fit_transform(X / np.abs(X).max())
    return positions / np.abs(positions).max(), pca.transform
