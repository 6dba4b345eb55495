"""The distribution of cluster sizes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._axes import fit_scale, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class ClusterSizeDisplay:
    """How many clusters have each size: a stem for each size, on log axes where the range is wide.

    Parameters
    ----------
    sizes : array-like of shape (n_clusters,)
        The number of samples in each cluster.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    markers_ : Line2D
        A point for each size that occurs, at its count of clusters.
    stems_ : LineCollection
    """

    def __init__(self, sizes: Any) -> None:
        self.sizes = sizes

    @classmethod
    def from_estimator(cls, clusterer: Any, **options: Any) -> ClusterSizeDisplay:
        """Draw a fitted `EpsilonClusterer`. `options` go to `plot`."""
        check_is_fitted(clusterer, "cluster_sizes_")
        return cls(clusterer.cluster_sizes_).plot(**options)

    def plot(self, ax: Axes | None = None, *, color: Any = None) -> ClusterSizeDisplay:
        """Draw on `ax`, or on a new figure."""
        given = np.asarray(self.sizes, float)
        if given.ndim != 1 or not len(given):
            raise ValueError(f"sizes must be one-dimensional and not empty, got {given.shape}.")
        sizes, counts = np.unique(given, return_counts=True)
        wrong = sizes[~np.isfinite(sizes) | (sizes < 1) | (sizes != sizes.round())]
        if len(wrong):
            raise ValueError(f"sizes must be positive whole numbers, but one is {wrong[0]:g}.")

        ax = new_axes(6, 4) if ax is None else ax
        self.ax_, self.figure_ = ax, ax.figure
        self.markers_ = ax.plot(sizes, counts, "o", markersize=4, color=color)[0]
        self.stems_ = ax.vlines(sizes, 0, counts, self.markers_.get_color(), lw=1, alpha=0.5)
        fit_scale(ax, "x", 1, sizes[-1])
        fit_scale(ax, "y", 1, counts.max())
        if ax.get_xscale() == "linear":
            ax.set_xlim(0.5, sizes[-1] + 0.5)
        ax.set_ylim(bottom=0.6 if ax.get_yscale() == "log" else 0)
        title = f"Samples: {given.sum():,.0f}    Clusters: {len(given):,}"
        ax.set(xlabel="Samples in the cluster", ylabel="Clusters", title=title)
        return self
