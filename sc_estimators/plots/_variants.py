"""The variants of a dataset, side by side."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from ._axes import count_ticks, new_axes
from ._capacity import CapacityDisplay
from ._names import as_written, shorten

_BARS = {
    "clusters": "Clusters",
    "tree_nodes": "Tree nodes",
    "overlap": "Mean overlap",
    "loss_dispersity": "Dispersity by loss",
}
_COUNTS = ("clusters", "tree_nodes")


class VariantDisplay:
    """A bar for each variant's measures, and below them its capacity curves in the same colour.

    A black line at the end of a bar of clusters reaches down to their lower bound.

    Parameters
    ----------
    table, curves : DataFrame or dict of columns
        Those of what `studies.compare_variants` returns. `curves` is optional.

    Attributes
    ----------
    ax_ : dict of Axes
        By the column of `table`, and by family of models.
    figure_ : Figure
    """

    def __init__(self, table: Any, curves: Any = None) -> None:
        self.table = table
        self.curves = curves

    def plot(self) -> VariantDisplay:
        """Draw on a new figure."""
        table, curves = pd.DataFrame(self.table).reset_index(), pd.DataFrame(self.curves)
        columns = [name for name in _BARS if name in table]
        families = curves["family"].unique().tolist() if len(curves) else []
        heights = [1 + 0.25 * len(table), 3.5][: 1 + bool(families)]
        blank = new_axes(max(2 + 2.2 * len(columns), 4.5 * len(families)), sum(heights))
        self.figure_ = blank.figure
        blank.remove()
        parts = self.figure_.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
        bars = parts[0].subplots(1, len(columns), sharey=True, squeeze=False)[0]
        self.ax_ = dict(zip(columns, bars, strict=True))
        colors = self._draw_bars(table)
        if families:
            panels = parts[1].subplots(1, len(families), squeeze=False)[0]
            self.ax_ |= dict(zip(families, panels, strict=True))
            for name, own in curves.groupby("variant", sort=False):
                CapacityDisplay(own).plot(panels, color=colors[name])
            for band in [band for panel in panels for band in panel.collections]:
                band.set_alpha(0.3 / len(table))  # They lie on top of each other.
        return self

    def _draw_bars(self, table: pd.DataFrame) -> dict[Any, Any]:
        """Return each variant's colour."""
        from matplotlib import colormaps

        places = np.arange(len(table))
        colors = colormaps["tab10" if len(table) <= 10 else "tab20"](places % 20)
        for column, ax in self.ax_.items():
            values = table[column].to_numpy(float)
            bars = ax.barh(places, np.nan_to_num(values), color=colors)
            form = "{:,.0f}" if column in _COUNTS else "{:.3g}"
            texts = ["" if np.isnan(value) else form.format(value) for value in values]
            ax.bar_label(bars, texts, padding=2, fontsize="small")
            ax.set(title=_BARS[column])
            ax.margins(x=0.3)
            if column in _COUNTS:
                count_ticks(ax.xaxis)
        first = self.ax_["clusters"]
        first.hlines(places, table["lower_bound"], table["clusters"], color="black")
        first.set_yticks(places, [shorten(name) for name in table["variant"]])
        first.invert_yaxis()
        as_written(first.get_yticklabels())
        return dict(zip(table["variant"], colors, strict=True))
