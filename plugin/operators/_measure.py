"""What each operator that makes or extends a run does: a form, one SDK call, and the report."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, ClassVar

from fiftyone.operators import types

from .._report import class_table, destination, findings, notes
from ..runs import AnalysisResults
from ._base import Operator
from ._running import run_visibly, success, verbatim
from ._spaces import redraw, show


class Measure(Operator):
    """A subclass gives its `naming`, the entries of its form, and its call."""

    settings: ClassVar = {
        "execute_as_generator": True,
        "allow_immediate_execution": True,
        "allow_delegated_execution": True,
    }

    def measure(self, ctx: Any) -> AnalysisResults:
        raise NotImplementedError

    def view(self, results: AnalysisResults) -> Any:
        """What the grid shows afterwards. None leaves it as it is."""
        return None

    def execute(self, ctx: Any) -> Iterator[Any]:
        results = yield from run_visibly(ctx, lambda: self.measure(ctx))
        if ctx.delegated:
            ctx.set_progress(1.0, f"Run {results.key!r}: {findings(results)[0]}")
            return
        if ctx.panel_id:  # The panel that asked for the work shows its results.
            yield success(ctx, f"The run {results.key!r} is ready.")
        else:
            yield ctx.ops.show_output(*self.report(ctx, results))
            yield from redraw(ctx)
        yield ctx.ops.reload_dataset()
        if (view := self.view(results)) is not None:
            yield from show(ctx, view)

    def report(self, ctx: Any, results: AnalysisResults) -> tuple[dict[str, Any], dict[str, Any]]:
        """What to show at the end, as a schema and its values."""
        return _output(results)


def _output(results: AnalysisResults) -> tuple[dict[str, Any], dict[str, Any]]:
    outputs = types.Object()
    for number, line in enumerate(findings(results)):
        outputs.view(
            f"finding{number}", (types.Notice if number else types.Success)(label=verbatim(line))
        )
    if remarks := notes(results):
        outputs.view("notes", types.Warning(label=verbatim(" ".join(remarks))))
    rows = class_table(results)
    table = types.TableView()
    for column in rows[0]:
        table.add_column(column, label=column.capitalize())
    outputs.list("classes", types.Object(), view=table)
    outputs.view("destination", types.Notice(label=verbatim(destination(results))))
    view = types.View(label="Sample complexity")
    return types.Property(outputs, view=view).to_json(), {"classes": rows}
