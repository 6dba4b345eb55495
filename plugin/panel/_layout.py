"""The panel's frame: the run, its headline, the buttons that fill the grid, and the tabs."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._report import findings
from ..operators._forms import run_name
from ..runs import our_runs
from . import _classes, _clusters, _curves
from ._comparison import comparison
from ._page import Page, add_text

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


def welcome(panel: Any, box: types.Object, is_scheduled: bool) -> None:
    """What a dataset with no run shows."""
    middle = box.grid("welcome", orientation="vertical", columns=1, gap=2, pt=8, px=4)
    add_text(middle, "How few samples can stand for all of yours?", bold=True, font_size="1.3rem")
    add_text(
        middle,
        "Find the samples that stand for the rest, the near-copies, and the classes that blur "
        "together. Results go to new fields and a tag. Nothing of yours is changed.",
        color="text.secondary",
    )
    if is_scheduled:
        add_text(middle, "A run is scheduled. It starts when a worker is free.")
        middle.btn("refresh", "Refresh", variant="outlined", on_click=panel.on_load)
    request = {"operator": "analyze", "given": {}}
    middle.btn("start", "Analyze", variant="contained", on_click=panel.on_prompt, params=request)


def toolbar(page: Page, key: str) -> None:
    """It needs no results, so that a run which cannot be read can be left or deleted."""
    panel, row = page.panel, page.row("runs")
    runs = {key: run_name(key, run) for key, run in reversed(our_runs(page.ctx.dataset).items())}
    row.choose("run", runs)
    row.button("New run", panel.on_prompt, {"operator": "analyze", "given": {}}, icon="add")
    row.button("Refresh", panel.on_load, icon="refresh", title="Look for delegated results")
    deletion = {"operator": "delete_run", "given": {"run": key}}
    row.button("Delete", panel.on_prompt, deletion, icon="delete", title="Delete this run")


def report(page: Page) -> None:
    results, panel = page.results, page.panel
    page.text(findings(results)[0], bold=True, font_size="1.15rem")
    if not results.finished:
        page.warn("This run is unfinished. If nothing is still writing it, analyze again.")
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
