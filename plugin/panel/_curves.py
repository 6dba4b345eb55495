"""The tab of curves: how big a model, how few samples, and whether more would be new."""

from __future__ import annotations

import pandas as pd

from ._charts import BLUE, COLORS, GREY, ORANGE, as_text, axis, band, line, log_axis, plot
from ._page import Page
from ._tables import Share, add_table, class_column

_AXES = {"forest": "Trees in the forest", "mlp": "Width of the MLP"}
_ACCURACY = axis("Held-out accuracy", tickformat=".1~%")
_HOVER = {"hovertemplate": "%{y:.1%} at %{x}"}


def capacity(page: Page) -> None:
    results = page.results
    page.heading(
        "Capacity",
        "How big a model these classes need. Rings mark the smallest that is near its best.",
    )
    if not _has(page, results.capacity, "Probe capacity", "probe_capacity"):
        return
    probes = [("All samples", results.capacity, ORANGE)]
    probes += [("Dominating samples", results.dominating_capacity, BLUE)]
    figures: dict[str, list[dict]] = {}
    for name, found, color in probes:
        if found is None:
            continue
        for family, rows in pd.DataFrame(found["curves"]).groupby("family", sort=False):
            traces = figures.setdefault(_AXES.get(family, as_text(family)), [])
            traces += _with_band(rows, "capacity", "accuracy", ("low", "high"), name, color)
            least = rows[rows["capacity"] == found["min_capacity"].get(family)]
            ring = {"marker": {"symbol": "circle-open", "size": 15, "color": color}}
            ring |= {"showlegend": False, "hoverinfo": "skip"}  # type: ignore[dict-item]
            traces.append(line(least["capacity"], least["accuracy"], name, color, **ring))
        if len(rows := pd.DataFrame(found["learning_curve"])):
            traces = figures.setdefault("Training samples", [])
            traces += _with_band(rows, "n_train", "accuracy", ("low", "high"), name, color)
    for number, (title, traces) in enumerate(figures.items()):
        x = [value for trace in traces for value in trace["x"]]
        is_count = all(isinstance(value, int) for value in x)
        plot(
            page,
            f"capacity{number}",
            traces,
            200,
            xaxis=log_axis(title, x) if is_count else axis(title),
            yaxis=_ACCURACY,
            showlegend=not number and results.dominating_capacity is not None,
        )


def budget(page: Page) -> None:
    found = page.results.budget_curve
    page.heading("Budget", "Accuracy from the samples that we would choose, beside random ones.")
    if not _has(page, found, "Check budgets", "check_budget") or found is None:
        return
    rows, traces = pd.DataFrame(found["curve"]), []
    for column, name, color in (("random", "Random", GREY), ("coreset", "Chosen", ORANGE)):
        interval = f"{column}_low", f"{column}_high"
        traces += _with_band(rows, "n_train", column, interval, name, color)
    xaxis = log_axis("Training samples", rows["n_train"].tolist())
    plot(page, "budget", traces, xaxis=xaxis, yaxis=_ACCURACY, showlegend=True)
    page.offer("Select for a budget", "select_coreset")


def saturation(page: Page) -> None:
    found = page.results.saturation
    page.heading("Saturation", "Where a class's curve is still steep, more samples would be new.")
    if found is None:
        page.offer("Measure saturation", "measure_saturation")
        return
    table, curves = found["per_class"], found["curves"]
    chances = [None if pd.isna(chance) else Share(chance) for chance in table["new_chance"]]
    steepest = sorted(range(len(chances)), key=lambda row: -(chances[row] or 0))[: len(COLORS)]
    traces = []
    for row, color in zip(sorted(steepest), COLORS, strict=False):
        name = table["class"][row]
        points = [point for point, other in enumerate(curves["class"]) if other == name]
        x, y = ([curves[column][point] for point in points] for column in ("samples", "clusters"))
        traces.append(line(x, y, as_text(name), color, mode="lines"))
    plot(
        page,
        "saturation",
        traces,
        280 + 10 * len(traces),  # The legend takes a line for every two classes.
        xaxis=axis("Samples", rangemode="tozero"),
        yaxis=axis("Clusters", rangemode="tozero"),
        showlegend=len(traces) > 1,
    )
    if len(traces) < len(chances):
        page.text(f"The {len(traces)} least saturated classes are drawn.", color="text.secondary")
    columns = {
        "Class": class_column(table["class"]),
        "Samples": table["samples"],
        "Clusters": table["clusters"],
        "Next is new": chances,
        "At least": [None if pd.isna(low) else Share(low) for low in table["low"]],
        "At most": [None if pd.isna(high) else Share(high) for high in table["high"]],
    }
    add_table(page, "chances", columns)


def _has(page: Page, found: object, label: str, operator: str) -> bool:
    """Whether a measure of classes is there. If not, offer it, or say why it cannot be had."""
    if found is None and len(page.results.classes) < 2:
        page.text("This needs two or more classes.")
    elif found is None:
        page.offer(label, operator)
    return found is not None


def _with_band(
    rows: pd.DataFrame, x: str, y: str, interval: tuple[str, str], name: str, color: str
) -> list[dict]:
    rows = rows.dropna(subset=[y, *interval])
    across, low, high = (rows[column].tolist() for column in (x, *interval))
    return [band(across, low, high, color), line(across, rows[y], name, color, **_HOVER)]
