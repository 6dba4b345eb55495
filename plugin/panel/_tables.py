"""Tables that a click on a heading sorts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from fiftyone.operators import types

from .._report import printable
from ._page import Page

Columns = dict[str, Sequence[Any]]
_MOST_ROWS = 300
# A name without spaces would otherwise push the last columns out of sight.
_WRAPPING = {"maxWidth": 100, "overflowWrap": "break-word"}
_CELL = {"px": 0.6, "py": 0.75, "fontSize": "0.95rem"} | _WRAPPING
_HEAD = _CELL | {"cursor": "pointer", "userSelect": "none", "bgcolor": "background.header"}


class Share(float):
    """A number that is shown as a percentage."""


def add_table(page: Page, name: str, columns: Columns, is_clickable: bool = False) -> None:
    sorting = page.value(f"{name}_order")
    order = row_order(columns, sorting)
    arrows = {sorting[0]: "\N{NO-BREAK SPACE}" + "↑↓"[sorting[1]]} if sorting else {}
    titles = [title + arrows.get(number, "") for number, title in enumerate(columns)]
    cursor = "pointer" if is_clickable else "auto"
    view = types.TableView(
        columns=[types.Column(f"c{number}", label=title) for number, title in enumerate(titles)],
        on_click_cell=page.panel.on_table,
        componentsProps={
            "tableContainer": {"sx": {"maxHeight": 460}},
            "table": {"stickyHeader": True, "sx": {"minWidth": 0}},
            "tableHeadCell": {"sx": _HEAD},
            "tableBodyRow": {"hover": is_clickable},
            "tableBodyCell": {"sx": _CELL | {"cursor": cursor}},
        },
    )
    rows = [
        {f"c{number}": _cell(values[row]) for number, values in enumerate(columns.values())}
        for row in order[:_MOST_ROWS]
    ]
    page.box.list(name, types.Object(), default=rows, view=view)
    if len(rows) < len(order):
        page.text(f"The first {len(rows):,} of {len(order):,} rows. Sort to see others.")


def row_order(columns: Columns, sorting: Sequence[int] | None) -> list[int]:
    """The rows, by a column's number and whether it falls. Empty cells come last."""
    tables = list(columns.values())
    rows = list(range(len(tables[0])))
    if not sorting or sorting[0] >= len(tables):
        return rows
    values = [v.casefold() if isinstance(v, str) else v for v in tables[sorting[0]]]
    known = [row for row in rows if values[row] is not None]
    known.sort(
        key=lambda row: (isinstance(values[row], str), values[row]), reverse=bool(sorting[1])
    )
    return known + [row for row in rows if values[row] is None]


def class_column(names: Sequence[Any]) -> list[Any]:
    """Classes as cells. Those that are numbers sort as numbers."""
    return ["(no label)" if n is None else _Name(n) if type(n) is int else str(n) for n in names]


class _Name(int):
    """A number that is shown without separators."""


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0%}" if isinstance(value, Share) else f"{value:.2f}"
    return "–" if value is None else f"{value:,}" if type(value) is int else printable(value)
