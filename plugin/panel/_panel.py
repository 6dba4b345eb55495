"""The panel's events. Each changes a choice, sets the grid's view, or opens an operator's form."""

from __future__ import annotations

from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from .._views import class_view, confusion_view, map_view, size_view
from ..operators._running import verbatim
from ..operators._spaces import PANEL, show
from ..runs import AnalysisResults, our_runs
from ._classes import class_columns
from ._jobs import add_jobs, dismiss, open_jobs
from ._layout import SUBSETS, report, toolbar, welcome
from ._page import Page
from ._stored import add_sizes, stored, version_of
from ._tables import row_order

_RUN, _DRAWN = "runs.run", "drawn"


class SampleComplexityPanel(foo.Panel):
    """Shows a run, and fills the grid with the samples behind each figure."""

    @property
    def config(self) -> foo.PanelConfig:
        return foo.PanelConfig(name=PANEL, label="Sample complexity", icon="insights")

    def render(self, ctx: Any) -> types.Property:
        page, jobs = Page(self, ctx, types.Object()), open_jobs(ctx.dataset)
        try:
            if (key := _key(ctx)) is None:
                welcome(page, bool(jobs))
            else:
                toolbar(page, key)
            add_jobs(page, jobs)
            if key is not None:
                page.results = stored(ctx.dataset, key)
                ctx.panel.set_state(_DRAWN, version_of(ctx.dataset, key))
                report(page)
        except ValueError as error:
            page.box.view("error", types.Error(label=verbatim(str(error))))
        # A grid's column is otherwise as wide as its widest chart has ever been.
        fit = {"container": {"sx": {"& .MuiBox-root": {"minWidth": 0}}}}
        view = types.GridView(
            orientation="vertical", columns=1, gap=1.5, pad=2, componentsProps=fit
        )
        return types.Property(page.box, view=view)

    def execute(self, ctx: Any) -> Any:
        try:
            return super().execute(ctx)
        except ValueError as error:  # The App would put a stack trace in the panel's place.
            ctx.ops.notify(str(error), "error")
            ctx.ops.show_panel_output(self.render(ctx))

    def on_load(self, ctx: Any) -> None:
        """Draw, as after every event. Controls that change nothing else send this too."""

    def on_prompt(self, ctx: Any) -> None:
        self._prompt(ctx, ctx.params["operator"], ctx.params["given"])

    def on_done(self, ctx: Any) -> None:
        """Turn to the run that an operator has made, or away from one that it has deleted."""
        keys, given = list(our_runs(ctx.dataset)), ctx.params["original_params"]
        if keys and given.get("run") not in keys:
            ctx.panel.set_state(_RUN, keys[-1])

    def on_refresh(self, ctx: Any) -> None:
        ctx.ops.reload_dataset()  # The sidebar and the grid lack the fields that a worker wrote.

    def on_dismiss(self, ctx: Any) -> None:
        dismiss(ctx.params["job"])

    def on_subset(self, ctx: Any) -> None:
        results, (method, role, operator) = _results(ctx), SUBSETS[ctx.params["subset"]]
        if role in results.config.fields:
            show(ctx, getattr(results, method)())
        else:
            self._prompt(ctx, operator, {"run": results.key})

    def on_all(self, ctx: Any) -> None:
        show(ctx, ctx.dataset.view())

    def on_table(self, ctx: Any) -> None:
        path, row, column = (ctx.params[name] for name in ("path", "row", "column"))
        sorting = ctx.panel.get_state(f"{path}_order")
        if row < 0:
            is_falling = not sorting[1] if sorting and sorting[0] == column else column > 0
            ctx.panel.set_state(f"{path}_order", [column, is_falling])
        elif path.endswith(".classes"):
            results = _results(ctx)
            row = row_order(class_columns(results), sorting)[row]
            show(ctx, class_view(results, results.per_class["class"][row]))

    def on_pair(self, ctx: Any) -> None:
        results, shown = _results(ctx), ctx.params["view"]["classes"]
        first, second = (results.classes[shown[index]] for index in ctx.params["idx"])
        if first != second:
            show(ctx, confusion_view(results, first, second))

    def on_size(self, ctx: Any) -> None:
        show(ctx, size_view(_results(ctx), *ctx.params["view"]["bins"][ctx.params["idx"]]))

    def on_count_sizes(self, ctx: Any) -> None:
        add_sizes(_results(ctx))

    def on_radius(self, ctx: Any) -> None:
        ctx.panel.set_state(ctx.params["view"]["field"], float(f"{ctx.params['x']:.4g}"))

    def on_lasso(self, ctx: Any) -> None:
        if points := [int(point["id"]) for point in ctx.params["data"]]:
            show(ctx, map_view(_results(ctx), points))

    def _prompt(self, ctx: Any, operator: str, params: dict[str, Any]) -> None:
        ctx.prompt(f"{self.plugin_name}/{operator}", params, on_success=self.on_done)


def _key(ctx: Any) -> str | None:
    """The chosen run, or else the newest."""
    keys, chosen = list(our_runs(ctx.dataset)), ctx.panel.get_state(_RUN)
    return chosen if chosen in keys else keys[-1] if keys else None


def _results(ctx: Any) -> AnalysisResults:
    """The run that was drawn. A row, a cell or a point of it would mean another in any other."""
    if (key := _key(ctx)) is None:
        raise ValueError("The run has been deleted.")
    if ctx.panel.get_state(_DRAWN) not in (None, version_of(ctx.dataset, key)):
        ctx.ops.reload_dataset()
        raise ValueError("The run has changed since it was drawn. This is how it stands now.")
    return stored(ctx.dataset, key)
