"""Eq. 11 between the paper's unit distributions: ε-clusters of different classes."""

from __future__ import annotations

import numpy as np
import pandas as pd

from ._divergence import in_bits, pair_losses


def overlapping_clusters(
    logits: np.ndarray,
    codes: np.ndarray,
    classes: np.ndarray,
    labels: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
) -> pd.DataFrame:
    """A row for each of the pairs of clusters (a, b) that lies across two scored classes.

    `labels` are the rows' clusters, and `codes` their classes, or -1 where they have no logits.
    """
    sizes = np.bincount(labels)
    members = np.argsort(labels, kind="stable")
    starts = sizes.cumsum() - sizes
    owners = codes[members[starts]]
    if (owners[labels] != codes).any():
        raise ValueError("Some clusters span classes. Fit the clusterer with the same y.")
    is_wanted = (owners[a] >= 0) & (owners[a] < owners[b])
    a, b = a[is_wanted], b[is_wanted]

    def mean_losses(clusters: np.ndarray, rivals: np.ndarray) -> np.ndarray:
        keys, inverse = np.unique(clusters * len(classes) + rivals, return_inverse=True)
        clusters, rivals = np.divmod(keys, len(classes))
        counts = sizes[clusters]
        key = np.arange(len(keys)).repeat(counts)
        rows = members[np.arange(len(key)) + (starts[clusters] - counts.cumsum() + counts)[key]]
        losses = pair_losses(logits[rows, codes[rows]], logits[rows, rivals[key]])
        return (np.bincount(key, losses) / counts)[inverse]

    a, b = a.astype(np.int64), b.astype(np.int64)
    cross_entropy = (mean_losses(a, owners[b]) + mean_losses(b, owners[a])) / 2
    return pd.DataFrame(
        {
            "cluster_a": a,
            "cluster_b": b,
            "class_a": classes[owners[a]],
            "class_b": classes[owners[b]],
            "size_a": sizes[a],
            "size_b": sizes[b],
            "overlap": in_bits(cross_entropy),
            "cross_entropy": cross_entropy,
        }
    )
