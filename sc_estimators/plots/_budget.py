"""Accuracy against budget."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ._axes import fit_scale, new_axes

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_LINES = {"coreset": ("Selected", "o-"), "random": ("Stratified random", "o--")}


class BudgetDisplay:
    """Held-out accuracy against training samples, selected and random, with shaded intervals.

    Parameters
    ----------
    curve : DataFrame or dict of columns
        What `check_budget` returns.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : dict of Line2D
        Under "coreset" and "random".
    """

    def __init__(self, curve: Any) -> None:
        self.curve = curve

    def plot(self, ax: Axes | None = None) -> BudgetDisplay:
        """Draw on `ax`, or on a new figure."""
        from matplotlib.ticker import PercentFormatter

        ax = new_axes(6, 4) if ax is None else ax
        self.ax_, self.figure_, self.lines_ = ax, ax.figure, {}
        sizes = np.asarray(self.curve["n_train"])
        for name, (label, style) in _LINES.items():
            line = self.lines_[name] = ax.plot(sizes, self.curve[name], style, ms=3, label=label)[0]
            ends = self.curve[f"{name}_low"], self.curve[f"{name}_high"]
            ax.fill_between(sizes, *ends, color=line.get_color(), alpha=0.2, lw=0)
        fit_scale(ax, "x", sizes.min(), sizes.max())
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set(xlabel="Training samples", ylabel="Held-out accuracy")
        ax.legend()
        return self
