"""Changes to the grid and the panel. A generator operator must yield the messages returned."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .. import PLUGIN_NAME

PANEL = "sample_complexity"


def show(ctx: Any, view: Any) -> list[Any]:
    """Set the grid's view. If the panel that asks is a tab in front of the grid, move it aside."""
    hides_grid = ctx.panel_id and any(
        {PANEL, "Samples"} <= set(tabs) for tabs in _panes(ctx.spaces)
    )
    messages = [ctx.ops.split_panel(PANEL, "horizontal")] if hides_grid else []
    return [*messages, ctx.ops.set_view(view)]


def redraw(ctx: Any) -> list[Any]:
    """Make an open panel read its run again, which the App's reload does not."""
    return [
        ctx.trigger(
            f"{PLUGIN_NAME}/{PANEL}#on_load",
            {"panel_id": panel.component_id, "panel_state": (panel.state or {}).get("state", {})},
        )
        for tabs in _panes(ctx.spaces)
        if (panel := tabs.get(PANEL))
    ]


def _panes(space: Any) -> Iterator[dict[str, Any]]:
    """The tabs of each pane, by their type."""
    children = getattr(space, "children", None) or []
    yield {child.type: child for child in children if hasattr(child, "type")}
    for child in children:
        yield from _panes(child)
