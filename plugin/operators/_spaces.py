"""Where the panel is open in the App."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from .._install import PLUGIN_NAME

PANEL = "sample_complexity"


def hides_grid(ctx: Any) -> bool:
    """Whether the panel and the grid are tabs of one pane."""
    return any({PANEL, "Samples"} <= tabs.keys() for tabs in _panes(ctx.spaces))


def redraw(ctx: Any) -> Iterator[Any]:
    """The messages that make an open panel read its run again. The App's reload does not."""
    for tabs in _panes(ctx.spaces):
        if panel := tabs.get(PANEL):
            state = (panel.state or {}).get("state") or {}
            params = {"panel_id": panel.component_id, "panel_state": state}
            yield ctx.trigger(f"{PLUGIN_NAME}/{PANEL}#on_load", params)


def _panes(space: Any) -> Iterator[dict[str, Any]]:
    """The tabs of each pane, by their type."""
    children = getattr(space, "children", None) or []
    yield {child.type: child for child in children if hasattr(child, "type")}
    for child in children:
        yield from _panes(child)
