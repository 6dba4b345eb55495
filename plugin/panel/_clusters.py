"""The tabs about clusters: their sizes, their count against ε, and the map."""

from __future__ import annotations

from collections import Counter

import numpy as np
from fiftyone.operators import types

from ..runs import AnalysisResults
from ._charts import BLUE, COLORS, GREY, ORANGE, as_text, axis, line, plot
from ._page import Page

_SINGLE_SIZES = 8


def sizes(page: Page) -> None:
    page.heading(
        "Cluster sizes", "Click a bar to see those clusters, each with its dominating sample first."
    )
    if page.results.cluster_sizes is None:
        page.button("Count the sizes", page.panel.on_count_sizes)
        return
    bins = _bins(page.results)
    counts = list(bins.values())
    bars = {
        "type": "bar",
        "x": [f"{least:,}" if least == most else f"{least:,}–{most:,}" for least, most in bins],
        "y": counts,
        "texttemplate": "%{y:,}",
        "textposition": "outside",
        "cliponaxis": False,
        "marker": {"color": ORANGE},
        "hovertemplate": "Clusters of %{x}: %{y:,}<extra></extra>",
    }
    plot(
        page,
        "sizes",
        [bars],
        230,
        {"on_click": page.panel.on_size, "bins": list(bins)},
        xaxis=axis(
            f"{page.results.noun.capitalize()} in the cluster", type="category", showgrid=False
        ),
        yaxis=axis("Clusters", range=[0, 1.15 * max(counts, default=1)], tickformat=",~r"),
        hovermode="x",  # A bar too low to see can be clicked from above it.
    )


def _bins(results: AnalysisResults) -> dict[tuple[int, int], int]:
    """The clusters in each range of sizes that has any. Past the small sizes, ranges double."""
    table = results.cluster_sizes or {}
    bins: Counter[tuple[int, int]] = Counter()
    for size, count in zip(table["size"], table["clusters"], strict=True):
        most = 1 << (size - 1).bit_length()
        bins[(size, size) if size <= _SINGLE_SIZES else (most // 2 + 1, most)] += count
    return dict(bins)


def radius(page: Page) -> None:
    results, curve = page.results, page.results.eps_curve
    page.heading(
        "Clusters against ε",
        "Samples closer than ε may stand for each other, so a larger ε keeps fewer. "
        + ("Click the curve or type a value to preview it." if curve else ""),
    )
    row = page.row(f"radius{results.eps:.4g}".replace(".", "_"))  # A new ε ends the preview.
    eps = row.value("eps", float(f"{results.eps:.4g}"))
    is_valid = isinstance(eps, int | float) and eps > 0
    row.text("ε")
    view = types.FieldView(componentsProps={"field": {"sx": {"width": 120}}})
    row.box.float("eps", default=eps, view=view, on_change=page.panel.on_load)
    row.offer("Apply", "change_eps", {"variant": "contained", "disabled": not is_valid}, eps=eps)
    row.text(preview(results, eps) if is_valid else "ε must be a positive number.")
    if curve is None:
        page.offer("Draw the curve", "sweep_eps")
    else:
        hover = {"hovertemplate": "%{y:,} at ε = %{x:.3g}<extra></extra>"}
        bound = {"mode": "lines", "line": {"color": GREY, "dash": "dot"}, "hoverinfo": "skip"}
        ring = {"mode": "markers", "marker": {"color": BLUE, "size": 11}, "hoverinfo": "skip"}
        traces = [
            line(curve["eps"], curve["lower_bound"], "Lower bound", GREY, **bound),
            line(curve["eps"], curve["clusters"], "Clusters", ORANGE, **hover),
            line([results.eps], [results.n_clusters], "This run", BLUE, **ring),
        ]
        mark = {"type": "line", "x0": eps, "x1": eps, "yref": "paper", "y0": 0, "y1": 1}
        plot(
            page,
            "radii",
            traces,
            view={"on_click": page.panel.on_radius, "field": f"{row.path}eps"},
            xaxis=axis("Radius ε"),
            yaxis=axis("Clusters", rangemode="tozero", tickformat=",~r"),
            shapes=[mark | {"line": {"color": BLUE, "width": 1, "dash": "dash"}}] * is_valid,
            showlegend=True,
            hovermode="x",
            hoverdistance=-1,
        )


def preview(results: AnalysisResults, eps: float) -> str:
    """What a run at `eps` would keep, from the counts on either side of it."""
    if np.isclose(eps, results.eps, rtol=5e-4, atol=0):
        return f"This run keeps {results.n_clusters:,}."
    curve = results.eps_curve or {"eps": [], "clusters": []}
    counts = dict(zip(curve["eps"], curve["clusters"], strict=True))
    radii, kept = zip(*sorted((counts | {results.eps: results.n_clusters}).items()), strict=True)
    if eps < radii[0] * (1 - 5e-4):
        return f"Would keep {kept[0]:,} or more."
    if eps > radii[-1] * (1 + 5e-4):
        return f"Would keep {kept[-1]:,} or fewer."
    count = round(np.interp(eps, radii, kept))
    return f"Would keep about {count:,} ({count / results.n_samples:.0%})."


def map_(page: Page) -> None:
    results, found = page.results, page.results.map
    explanation = "Like samples lie together. Long distances mean little."
    if found is None:
        page.heading("Map", explanation)
        page.offer("Draw the map", "compute_map")
        return
    drawn = len(found["x"])
    explanation += " Draw a loop around points to see their samples."
    if drawn < results.n_samples:
        explanation += (
            f" A random {drawn:,} of {results.n_samples:,} are drawn, and a loop also takes in "
            "the others most like them."
        )
    page.heading("Map", explanation)
    groups: dict[int | None, list[int]] = {}
    for point, number in enumerate(found["class"]):
        groups.setdefault(number, []).append(point)
    traces = [
        {
            "type": "scatter",
            "mode": "markers",
            "name": as_text(None if number is None else results.classes[number]),
            "ids": list(map(str, points)),
            **{side: [found[side][point] for point in points] for side in "xy"},
            "marker": {
                "size": 7 if drawn < 500 else 5,
                "opacity": 0.85,
                "color": GREY if number is None else COLORS[number % len(COLORS)],
            },
            "hoverinfo": "name",
        }
        for number, points in sorted(groups.items(), key=lambda item: (item[0] is None, item[0]))
    ]
    hidden = axis(visible=False, fixedrange=False)
    plot(
        page,
        "map",
        traces,
        500,
        {"on_selected": page.panel.on_lasso},
        xaxis=hidden,
        yaxis=hidden,
        dragmode="lasso",
        showlegend=1 < len(traces) <= len(COLORS),
        legend={"orientation": "h", "y": 0, "yanchor": "top", "x": 0, "bgcolor": "rgba(0,0,0,0)"},
        margin={"t": 28, "r": 4, "b": 4, "l": 4},
        uirevision=results.key,  # The zoom and the loop outlast the event that they cause.
    )
    if len(traces) > len(COLORS):
        page.text("Colours repeat. Point at a sample for its class.", color="text.secondary")
