"""The tab that sets two runs side by side."""

from __future__ import annotations

from typing import Any

from .._comparing import shared_eps, side_by_side, totals, why_incomparable
from .._views import clustered_by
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
        page.prompt("Analyze", "analyze")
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
        for side, sentence in zip("AB", totals(counts), strict=True):
            page.text(f"{side}: {sentence}")
        if clustered_by(first) != clustered_by(second):
            page.warn("These runs keep different classes apart, which changes their counts.")
        columns: dict[str, Any] = {"Class": class_column(counts.index)}
        for side, run in zip("AB", runs, strict=True):  # Keys are too long for seven columns.
            sizes, kept = (counts[run.key, name].tolist() for name in ("samples", "clusters"))
            columns[f"Samples {side}"], columns[f"Clusters {side}"] = sizes, kept
            shares = zip(kept, sizes, strict=True)
            columns[f"Kept {side}"] = [Share(k / n) if n else None for k, n in shares]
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
