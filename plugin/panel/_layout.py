"""The panel's frame: the run, its headline, the buttons that fill the grid, and the tabs."""

from __future__ import annotations

from fiftyone.operators import types

from .._report import findings
from ..runs import our_runs
from . import _classes, _clusters, _curves
from ._comparison import comparison
from ._page import Page

# Each button's method of the results, the field that this needs, and the operator that writes it.
SUBSETS = {
    "Dominating": ("dominating_view", "dominating", "analyze"),
    "Redundant": ("redundant_view", "dominating", "analyze"),
    "Hard": ("hard_view", "hardness", "rank_hard_samples"),
    "Conflicting": ("conflict_view", "conflict", "find_conflicts"),
    "Leaked": ("leaked_view", "leaked", "compare_splits"),
}
_TABS = {
    "Findings": [_classes.overview],
    "Overlap": [_classes.overlap],
    "Clusters": [_clusters.sizes, _clusters.radius],
    "Map": [_clusters.map_],
    "Curves": [_curves.capacity, _curves.budget, _curves.saturation],
    "Compare": [comparison],
}


def welcome(page: Page, has_jobs: bool) -> None:
    """What a dataset with no run shows."""
    middle = page.part("welcome", orientation="vertical", columns=1, gap=2, pt=8, px=4)
    middle.text("How few samples can stand for all of yours?", bold=True, font_size="1.3rem")
    middle.text(
        "Find the samples that stand for the rest, the near-copies, and the classes that blur "
        "together. Results go to new fields and a tag. Nothing of yours is changed.",
        color="text.secondary",
    )
    middle.prompt("Analyze", "analyze", variant="contained")
    if has_jobs:
        middle.button("Refresh", page.panel.on_refresh)


def toolbar(page: Page, key: str) -> None:
    """It needs no results, so that a run which cannot be read can be left or deleted."""
    row, given = page.row("runs"), {"run": key}
    row.choose("run", {key: key for key in reversed(our_runs(page.ctx.dataset))})
    row.prompt("New run", "analyze", icon="add")
    row.prompt("Update", "update_run", given, title="Take in added, deleted or relabelled samples")
    row.button("Refresh", page.panel.on_refresh, icon="refresh", title="Look for delegated results")
    row.prompt("Delete", "delete_run", given, icon="delete", title="Delete this run")


def report(page: Page) -> None:
    results, panel = page.results, page.panel
    page.text(findings(results)[0], bold=True, font_size="1.15rem")
    if not results.finished:
        page.warn("This run is unfinished. If nothing is still writing it, analyze again.")
    if results.config.place.frames == "video":
        page.warn(
            "These frames have no image files, so the grid cannot draw them. "
            "To see them, analyze dataset.to_frames(sample_frames=True)."
        )
    row = page.row("subsets")
    for label, (_, role, _) in SUBSETS.items():
        is_ready = role in results.config.fields
        if is_ready or role != "conflict" or results.config.label_field:
            row.button(label if is_ready else f"{label}…", panel.on_subset, {"subset": label})
    row.button("All", panel.on_all, title="Show the whole dataset again")

    tab = page.value("tab", next(iter(_TABS)))
    narrow = {"tab": {"sx": {"minWidth": 0, "px": 1.1, "minHeight": 40, "textTransform": "none"}}}
    tabs = types.TabsView(componentsProps=narrow)
    for name in _TABS:
        tabs.add_choice(name, label=name)
    page.box.str("tab", default=tab, view=tabs, on_change=panel.on_load)
    # Each run keeps its own choices.
    body = page.part(f"{tab}_{results.key}", orientation="vertical", columns=1, gap=1.25)
    for draw in _TABS[tab]:
        draw(body)
