"""Plotly figures in one style, which reads on the App's light and dark themes."""

from __future__ import annotations

import html
from collections.abc import Sequence
from typing import Any

from sc_estimators.plots._names import shorten

from .._report import printable
from ._page import Page

ORANGE, BLUE, GREY = "#ff6d04", "#3d8fe0", "#8c8c8c"
COLORS = (
    *(ORANGE, BLUE, "#2fa86b", "#e0457b", "#9467d6", "#d4a900", "#17b0bf", "#a5673f"),
    *("#8bb520", "#e88ad0", "#5560d0", "#c22f2f"),
)
_CLEAR, _GRID = "rgba(0,0,0,0)", "rgba(128,128,128,0.2)"


def as_text(name: Any) -> str:
    """A class's name, shortened, with nothing that Plotly would read as markup or TeX."""
    text = "(no label)" if name is None else shorten(printable(name))
    return html.escape(text, quote=False).replace("$", "&#36;")


def axis(title: str = "", **settings: Any) -> dict[str, Any]:
    label = {"text": title, "standoff": 8, "font": {"size": 13}}
    return {"title": label, "fixedrange": True, "zeroline": False, "gridcolor": _GRID} | settings


def log_axis(title: str, values: Sequence[float]) -> dict[str, Any]:
    """An axis of counts: logarithmic, with round ticks, where their range is wide."""
    low, high = max(min(values), 1), max(values)
    if high < 20 * low:
        return axis(title, tickformat=",~r")
    steps = (1, 3) if high < 3000 * low else (1,)
    ticks = [step * 10**power for power in range(10) for step in steps]
    return axis(title, type="log", tickvals=ticks, tickformat=",~r")


def line(x: Any, y: Any, name: str, color: str, **settings: Any) -> dict[str, Any]:
    style = {"line": {"color": color, "width": 2}, "marker": {"color": color, "size": 6}}
    trace = {"type": "scatter", "mode": "lines+markers", "x": list(x), "y": list(y), "name": name}
    return trace | style | settings


def band(x: Any, low: Any, high: Any, color: str) -> dict[str, Any]:
    """The interval around a line."""
    outline = {"x": [*x, *x[::-1]], "y": [*high, *low[::-1]], "fill": "toself", "mode": "none"}
    return outline | {"fillcolor": f"{color}2e", "hoverinfo": "skip", "showlegend": False}


def plot(
    page: Page,
    name: str,
    traces: list[dict[str, Any]],
    height: int = 260,
    view: dict[str, Any] | None = None,
    **layout: Any,
) -> None:
    """`view` holds the events, and anything that they should be told."""
    has_tools = "dragmode" in layout
    legend = {"orientation": "h", "x": 0, "y": 1.02, "yanchor": "bottom", "bgcolor": _CLEAR}
    frame = {
        "paper_bgcolor": _CLEAR,
        "plot_bgcolor": _CLEAR,
        "font": {"size": 12},
        "legend": legend,
        "margin": {"t": 30 if has_tools else 12, "r": 16, "b": 44, "l": 56},
        "modebar": {"bgcolor": _CLEAR, "color": GREY, "activecolor": ORANGE},
        "hovermode": "closest",
        "hoverlabel": {"namelength": -1},
    }
    spare = ["select2d", "zoomIn2d", "zoomOut2d", "autoScale2d", "toImage"]
    config = {"displayModeBar": has_tools, "modeBarButtonsToRemove": spare}
    page.box.plot(
        name,
        data=traces,
        layout=frame | layout,
        config=config | {"scrollZoom": False},
        height=f"{height}px",
        **(view or {}),
    )
