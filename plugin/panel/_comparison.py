"""The tab that sets two runs side by side."""

from __future__ import annotations

from typing import Any

from .._comparing import shared_eps, side_by_side, totals, why_incomparable
from ..runs import our_runs
from ._page import Page
from ._stored import stored
from ._tables import Share, add_table, class_column


def comparison(page: Page) -> None:
    first = page.results
    page.heading("Two runs", "Counts of clusters compare only at one ε, in one vector space.")
    keys = [key for key in reversed(our_runs(page.ctx.dataset)) if key != first.key]
    if not keys:
        page.text("There is one run so far. Set another view, such as a split, and analyze it.")
        page.button("Analyze", page.panel.on_prompt, {"operator": "analyze", "given": {}})
        return
    row = page.row("pair")
    row.text(f"Compare {first.key} with")
    key = row.choose("other", {other: other for other in keys})
    second = stored(page.ctx.dataset, key)
    runs, cause, eps = (first, second), why_incomparable(first, second), shared_eps(first, second)
    if cause is not None:
        page.warn(cause)
    elif eps is None:
        page.warn(f"{first.key} has ε = {first.eps:.3g}, and {key} has ε = {second.eps:.3g}.")
        page.offer("Count both at one ε", "compare_runs", other=key)
    else:
        counts = side_by_side(first, second, eps)
        page.text(" ".join(totals(counts)))
        if first.config.label_field != second.config.label_field:
            page.warn("These runs have different labels, and each class is clustered apart.")
        columns: dict[str, Any] = {"Class": class_column(counts.index)}
        for run in runs:
            sizes, kept = (counts[run.key, name].tolist() for name in ("samples", "clusters"))
            columns[f"Samples, {run.key}"], columns[f"Clusters, {run.key}"] = sizes, kept
            shares = zip(kept, sizes, strict=True)
            columns[f"Kept, {run.key}"] = [Share(k / n) if n else None for k, n in shares]
        add_table(page, "counts", columns)
        page.offer("Count at another ε", "compare_runs", other=key)

    if all("overlap" in run.per_class for run in runs):
        page.heading("Overlap", "Each class's largest. It needs no ε, and compares across vectors.")
        known = [dict(zip(r.per_class["class"], r.per_class["overlap"], strict=True)) for r in runs]
        classes = list(known[0] | known[1])
        columns = {"Class": class_column(classes)}
        for run, overlaps in zip(runs, known, strict=True):
            columns[f"Overlap, {run.key}"] = list(map(overlaps.get, classes))
        add_table(page, "overlaps", columns)
