"""Clusters against samples, for each class."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import pandas as pd

from ._axes import count_ticks, new_axes
from ._names import as_written, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_NAMED = 10


class SaturationDisplay:
    """Clusters against samples. A class whose curve flattens has little new to give.

    Of many classes, the ten that still find the most clusters are named, and the rest are grey.

    Parameters
    ----------
    curves : DataFrame or dict of columns
        The `curves` of what `measure_saturation` returns.

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    lines_ : list of Line2D
        By falling final slope.
    """

    def __init__(self, curves: Any) -> None:
        self.curves = curves

    def plot(self, ax: Axes | None = None) -> SaturationDisplay:
        """Draw on `ax`, or on a new figure."""
        ax = new_axes(7, 4) if ax is None else ax
        self.ax_, self.figure_ = ax, ax.figure
        self.lines_: list[Any] = []
        curves: dict[Any, list[tuple[int, int]]] = {}
        for name, *point in zip(
            *(self.curves[c] for c in ("class", "samples", "clusters")), strict=True
        ):
            curves.setdefault("(no label)" if pd.isna(name) else name, [(0, 0)]).append(
                tuple(point)
            )

        def slope(name: Any) -> float:
            (x0, y0), (x1, y1) = curves[name][-2:]
            return (y1 - y0) / (x1 - x0)

        names = sorted(curves, key=slope, reverse=True)
        for place, name in enumerate(names):
            style: Any = {} if place < _MAX_NAMED else {"color": "0.8", "lw": 0.5, "zorder": 1}
            self.lines_ += ax.plot(*zip(*curves[name], strict=True), **style)
        ax.set(xlabel="Samples", ylabel="Clusters", xlim=(0, None), ylim=(0, None))
        count_ticks(ax.xaxis)
        count_ticks(ax.yaxis)
        # matplotlib would hide a name that starts with an underscore.
        named = self.lines_[:_MAX_NAMED]
        texts = ax.legend(named, ["-"] * len(named), loc="upper left", bbox_to_anchor=(1, 1)).texts
        for text, name in zip(texts, names, strict=False):
            text.set_text(shorten(name))
        as_written(texts)
        return self
