"""The number of clusters against ε."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._axes import count_ticks, fit_scale, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class EpsilonCurveDisplay:
    """Clusters against ε. The fewest clusters possible lie in the shaded bracket.

    Parameters
    ----------
    eps, n_clusters, lower_bounds : array-like of shape (n_values,)
    chosen_eps : float, optional
        Marked with a vertical line.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    line_ : Line2D
    bracket_ : PolyCollection
    chosen_line_ : Line2D or None
    """

    def __init__(
        self, eps: Any, n_clusters: Any, lower_bounds: Any, chosen_eps: float | None = None
    ) -> None:
        self.eps = eps
        self.n_clusters = n_clusters
        self.lower_bounds = lower_bounds
        self.chosen_eps = chosen_eps

    @classmethod
    def from_estimator(
        cls, clusterer: Any, X: Any, y: Any = None, *, eps_values: Any = None, **options: Any
    ) -> EpsilonCurveDisplay:
        """Draw the `sweep` of an `EpsilonClusterer`, fitted or not. `options` go to `plot`."""
        table = clusterer.sweep(X, y, eps_values)
        eps, clusters, lower_bounds = map(
            np.asarray, (table.index, table["clusters"], table["lower_bound"])
        )
        return cls(eps, clusters, lower_bounds, table.attrs["eps"]).plot(**options)

    def plot(self, ax: Axes | None = None, *, color: Any = None) -> EpsilonCurveDisplay:
        """Draw on `ax`, or on a new figure."""
        columns = [np.asarray(c, float) for c in (self.eps, self.n_clusters, self.lower_bounds)]
        shapes = [column.shape for column in columns]
        if len(set(shapes)) > 1 or columns[0].ndim != 1 or not columns[0].size:
            raise ValueError(
                "eps, n_clusters and lower_bounds must be one-dimensional, of one length and not "
                f"empty, got shapes {shapes}."
            )
        eps, n_clusters, lower_bounds = np.array(columns)[:, np.argsort(columns[0])]

        ax = new_axes(6, 4) if ax is None else ax
        self.ax_, self.figure_ = ax, ax.figure
        self.line_ = ax.plot(eps, n_clusters, "o-", ms=3, color=color, label="Clusters found")[0]
        color = self.line_.get_color()
        self.bracket_ = ax.fill_between(
            eps, lower_bounds, n_clusters, color=color, alpha=0.25, label="Down to the lower bound"
        )
        self.chosen_line_, span = None, [eps[0], eps[-1]]
        if (chosen := self.chosen_eps) is not None:
            label = f"ε = {chosen:.4g}"
            self.chosen_line_ = ax.axvline(chosen, color=color, ls="--", lw=1, label=label)
            span.append(chosen)
        fit_scale(ax, "x", min(span), max(span), whole=False)
        count_ticks(ax.yaxis)
        self.bracket_.sticky_edges.y.append(0)
        ax.update_datalim([(eps[0], 0)])  # Start at zero, yet rescale for a later curve.
        ax.autoscale_view()
        ax.set(xlabel="ε", ylabel="Clusters")
        ax.legend()
        return self
