"""Accuracy against a model's capacity, and against the size of its training set."""

from __future__ import annotations

import math
from collections.abc import Mapping
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from ._axes import fit_scale, new_axes
from ._names import as_written, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_TITLES = {"forest": "Trees", "mlp": "Hidden width"}
_SCORES = ["accuracy", "low", "high"]
_MAX_COLUMNS = 4
_RING: dict[str, Any] = {"marker": "o", "ms": 11, "mfc": "none", "mew": 1.5, "ls": "none"}
_BELOW: dict[str, Any] = {"textcoords": "offset points", "ha": "center"}


class _Panel(NamedTuple):
    """`ticks` name the points where they are not rising numbers; `chosen` is a point's index."""

    title: str
    x: np.ndarray
    ticks: list[str]
    scores: np.ndarray
    chosen: int | None


class CapacityDisplay:
    """Held-out accuracy: a panel for each family of models, and one for the learning curve.

    Parameters
    ----------
    curves : DataFrame, or what makes one
        Columns `family`, `capacity`, `accuracy`, `low` and `high`; each family's rows run from
        the least capacity to the most.
    min_capacity : dict, optional
        The capacity to ring, by family.
    learning_curve : DataFrame, or what makes one, optional
        Columns `n_train`, `accuracy`, `low` and `high`. If empty, it gets no panel.

    Attributes
    ----------
    ax_ : ndarray of Axes, of shape (n_panels,)
    figure_ : Figure
    lines_, intervals_ : list of Line2D, list of PolyCollection
        One for each panel.
    markers_ : list of Line2D or None
        Each panel's ring.
    """

    def __init__(
        self, curves: Any, min_capacity: Mapping[str, Any] | None = None, learning_curve: Any = None
    ) -> None:
        self.curves = curves
        self.min_capacity = min_capacity
        self.learning_curve = learning_curve

    @classmethod
    def from_estimator(cls, probe: Any, **options: Any) -> CapacityDisplay:
        """Draw a fitted `CapacityProbe`. `options` go to `plot`."""
        check_is_fitted(probe, "curves_")
        return cls(probe.curves_, probe.min_capacity_, probe.learning_curve_).plot(**options)

    def plot(
        self, ax: Any = None, *, name: str | None = None, color: Any = None
    ) -> CapacityDisplay:
        """Draw on `ax`, a sequence with axes for each panel, or on a new figure.

        `name` labels these curves in the legend. To compare two probes, pass the first's `ax_`.
        """
        panels = self._panels()
        axes = _new_panels(len(panels)) if ax is None else _check_axes(ax, panels)
        self.ax_, self.figure_ = axes, axes[0].figure
        self.lines_, self.intervals_, self.markers_ = [], [], []
        for ax, panel in zip(axes, panels, strict=True):
            accuracy, low, high = panel.scores.T
            (line,) = ax.plot(panel.x, accuracy, "o-", markersize=3, color=color)
            color, ring = line.get_color(), None
            if (i := panel.chosen) is not None:
                (ring,) = ax.plot(panel.x[i], accuracy[i], color=color, **_RING)
                if not panel.ticks:
                    point = panel.x[i], accuracy[i]
                    offset = 0, -17 - 12 * len(ax.texts)  # Clear of an earlier probe's label.
                    ax.annotate(_capacity_name(point[0]), point, offset, color=color, **_BELOW)
            self.lines_.append(line)
            self.markers_.append(ring)
            self.intervals_.append(ax.fill_between(panel.x, low, high, fc=color, alpha=0.2))
            _label_capacity(ax, panel)
            if not axes[0].get_shared_y_axes().joined(axes[0], ax) and ax is not axes[0]:
                ax.sharey(axes[0])
        axes[0].set_ylabel("Held-out accuracy")
        axes[0].autoscale(axis="y")
        self._add_to_legend(name)
        return self

    def _panels(self) -> list[_Panel]:
        panels, chosen = [], self.min_capacity or {}
        curves = _table(self.curves, "curves", ["family", "capacity"])
        for family, rows in curves.groupby("family", sort=False, observed=True):
            values = rows["capacity"].tolist()
            names, index = [_capacity_name(value) for value in values], None
            if family in chosen:
                if (wanted := _capacity_name(chosen[family])) in names:
                    index = names.index(wanted)
                elif chosen[family] is not None:
                    raise ValueError(f"min_capacity of {family!r} is {wanted}, not one of {names}.")
            x, ticks = np.arange(len(values), dtype=float), [shorten(name) for name in names]
            if all(map(_is_number, values)) and (np.diff(values) > 0).all():
                x, ticks = np.array(values, float), []
            title = _TITLES.get(family, shorten(family))
            panels.append(_Panel(title, x, ticks, rows[_SCORES].to_numpy(float), index))
        rows = _table(self.learning_curve, "learning_curve", ["n_train"]).sort_values("n_train")
        if len(rows):
            x = rows["n_train"].to_numpy(float)
            panels.append(_Panel("Training samples", x, [], rows[_SCORES].to_numpy(float), None))
        if not panels:
            raise ValueError("curves and learning_curve are both empty: there is nothing to draw.")
        return panels

    def _add_to_legend(self, name: str | None) -> None:
        """Keep the entries that are there, which `Axes.legend` alone would drop for a "_name"."""
        from matplotlib.lines import Line2D

        ax, entries = self.ax_[0], []
        if old := ax.get_legend():
            entries = list(zip(old.legend_handles, [t.get_text() for t in old.texts], strict=True))
        elif any(self.markers_):
            entries = [(Line2D([], [], color="0.3", **_RING), "Chosen capacity")]
        if name is not None:
            entries.append((self.lines_[0], shorten(name)))
        if entries:
            handles, labels = zip(*entries, strict=True)
            legend = ax.legend(handles, [" "] * len(labels), fontsize="small")
            for text, label in zip(legend.texts, labels, strict=True):
                text.set_text(label)
            as_written(legend.texts)


def _table(data: Any, name: str, keys: list[str]) -> pd.DataFrame:
    table, columns = pd.DataFrame(data), [*keys, *_SCORES]
    if len(table) and (missing := [column for column in columns if column not in table]):
        raise ValueError(f"{name} needs the columns {columns}, but lacks {missing}.")
    return table.reindex(columns=columns)


def _is_number(value: Any) -> bool:
    return isinstance(value, Real) and not isinstance(value, bool) and math.isfinite(value)


def _capacity_name(value: Any) -> str:
    """The same for a value and for what pandas makes of it among floats: 8.0 of 8, NaN of None."""
    if _is_number(value):
        return f"{value:g}"
    return "None" if pd.isna(value) is True else str(value)


def _new_panels(count: int) -> np.ndarray:
    rows = math.ceil(count / _MAX_COLUMNS)
    columns = math.ceil(count / rows)
    grid = {"nrows": rows, "ncols": columns, "sharey": True, "squeeze": False}
    axes = new_axes(3.4 * columns + 0.6, 3.8 * rows, "constrained", **grid).ravel()
    for spare in axes[count:]:
        spare.remove()
    return axes[:count]


def _check_axes(given: Any, panels: list[_Panel]) -> np.ndarray:
    """The first axes of those given. Any that hold curves must measure the same as their panels."""
    from matplotlib.ticker import FixedLocator

    axes = np.ravel(given)[: len(panels)]
    if len(axes) < len(panels):
        titles = [panel.title for panel in panels]
        raise ValueError(f"ax holds {len(axes)} axes, but the panels are {len(titles)}: {titles}.")
    for ax, panel in zip(axes, panels, strict=True):
        if not (ax.lines and ax.get_xlabel()):
            continue
        is_named = isinstance(ax.xaxis.get_major_locator(), FixedLocator)
        ticks = [text.get_text() for text in ax.get_xticklabels()] if is_named else []
        if ax.get_xlabel() != panel.title or ticks != panel.ticks:
            raise ValueError(
                f"Cannot draw {panel.title!r} over {ax.get_xlabel()!r}: the families must come in "
                "one order, and a grid that is not of rising numbers must be the same in both."
            )
    return axes


def _label_capacity(ax: Axes, panel: _Panel) -> None:
    ax.set_xlabel(panel.title)
    if panel.ticks:
        fits_across = max(map(len, panel.ticks)) * len(panel.ticks) <= 32
        slant: dict[str, Any] = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(panel.x, panel.ticks, **({} if fits_across else slant))
        as_written(ax.get_xticklabels())
    else:
        fit_scale(ax, "x", ax.dataLim.x0, ax.dataLim.x1, whole=bool((panel.x % 1 == 0).all()))
    as_written([ax.xaxis.label])
