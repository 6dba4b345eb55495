"""The tabs about classes: the findings with their table, and the overlap heatmap."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from .._report import findings, notes
from .._views import clustered_by
from ..runs import AnalysisResults
from ._charts import as_text, axis, plot
from ._page import Page
from ._tables import Columns, Share, add_table, class_column

_FIRST_CLASSES, _MOST_CLASSES, _MOST_WITH_VALUES, _MOST_WITH_NAMES = 20, 200, 12, 30


def overview(page: Page) -> None:
    for sentence in findings(page.results)[1:]:
        page.text(sentence)
    page.heading("Classes", "Click a heading to sort, or a row to see that class by cluster.")
    add_table(page, "classes", class_columns(page.results), is_clickable=True)
    for sentence in notes(page.results):
        page.text(sentence, color="text.secondary", font_size="0.9rem")


def class_columns(results: AnalysisResults) -> Columns:
    table = results.per_class
    pairs = zip(table["clusters"], table["samples"], strict=True)
    columns: Columns = {
        "Class": class_column(table["class"]) if clustered_by(results) else ["(all)"],
        results.noun.capitalize(): table["samples"],
        "Dominating": table["clusters"],
        "Kept": [Share(kept / total) for kept, total in pairs],
        "Copies": table["near_copies"],
    }
    if any(value is not None for value in table.get("overlap", ())):
        columns["Overlap"] = table["overlap"]
        columns["With"] = [None if name is None else str(name) for name in table["overlaps_with"]]
    if any(table.get("dispersity", ())):
        columns["Dispersity"] = table["dispersity"]
    return columns


def overlap(page: Page) -> None:
    results, total = page.results, len(page.results.classes)
    page.heading(
        "Class overlap",
        "0 is separable, and 1 is alike. Click a cell to see that pair's most confused samples.",
    )
    if results.overlap is None:
        page.text(" ".join(results.overlap_notes) or "Overlap needs labels, and this run has none.")
        return
    limit = _FIRST_CLASSES
    if total > limit:
        counts = sorted({_FIRST_CLASSES, min(total, 50), min(total, _MOST_CLASSES)})
        choices = {str(n): f"The {n} of {total:,} classes that overlap most" for n in counts}
        choices |= {str(total): f"All {total} classes"} if total in counts else {}
        limit = int(page.row("limit").choose("classes", choices))
    shown = _most_overlapping(results, limit)
    values = _between(results)[np.ix_(shown, shown)].round(3)
    names, count = [as_text(results.classes[number]) for number in shown], len(shown)
    heatmap: dict[str, Any] = {
        "type": "heatmap",
        # Names go in as text, since two may be shortened alike, or be read as numbers or dates.
        "z": np.where(np.isnan(values), None, values).tolist(),  # type: ignore[call-overload]
        "zmin": 0,
        "zmax": next((top for top in (0.05, 0.15, 0.3, 0.5) if not (values > top).any()), 1),
        "colorscale": "Viridis",
        "colorbar": {"thickness": 10, "outlinewidth": 0},
        "hoverongaps": False,
        "hovertemplate": "%{y}<br>%{x}<br><b>%{z:.2f}</b><extra></extra>",
    }
    if count <= _MOST_WITH_VALUES:
        heatmap["text"] = [["" if np.isnan(v) else f"{v:.2f}" for v in row] for row in values]
        heatmap["texttemplate"] = "%{text}"
    has_names = count <= _MOST_WITH_NAMES
    heatmap["xgap"] = heatmap["ygap"] = int(has_names)
    ticks = axis(
        tickvals=list(range(count)), ticktext=names, showticklabels=has_names, showgrid=False
    ) | {"ticks": "", "ticklabelstandoff": 4, "fixedrange": has_names, "constrain": "domain"}
    plot(
        page,
        "heatmap",
        [heatmap],
        int(np.clip(28 * count + 150, 280, 560)),
        {"on_click": page.panel.on_pair, "classes": shown},
        xaxis=ticks,
        yaxis=ticks | {"autorange": "reversed"},
        **({} if has_names else {"dragmode": "zoom", "uirevision": count}),
    )
    if not has_names:
        page.text("Point at a cell for its classes, and drag to zoom.", color="text.secondary")


def _most_overlapping(results: AnalysisResults, count: int) -> list[int]:
    """The heatmap's classes, as positions in the run's. Pairs go in whole, where overlaps tie."""
    pairs = np.transpose(np.triu_indices(len(results.classes), 1))
    order = np.argsort(-_between(results)[pairs[:, 0], pairs[:, 1]])
    return np.sort(pd.unique(pairs[order].ravel())[:count]).tolist()


def _between(results: AnalysisResults) -> np.ndarray:
    values = np.array(results.overlap, float)
    np.fill_diagonal(values, np.nan)
    return values
