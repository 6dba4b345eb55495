"""The operators that open the panel, show a sample's cluster, and list and delete runs."""

from __future__ import annotations

from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from .._listing import delete_run, list_runs, load_run
from .._report import printable
from .._views import cluster_view
from ..runs import our_runs
from ._forms import choice, refuse, run_name
from ._running import verbatim
from ._spaces import PANEL, redraw


class _Quick(foo.Operator):
    """An operator too short to need progress or a worker."""

    naming: tuple[str, str, str, str]
    has_form = True

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        """Add the form's entries. A ValueError is shown in their place."""

    @property
    def config(self) -> foo.OperatorConfig:
        name, label, description, icon = self.naming
        return foo.OperatorConfig(
            name=name, label=label, description=description, icon=icon, dynamic=self.has_form
        )

    def resolve_input(self, ctx: Any) -> types.Property | None:
        inputs = types.Object()
        try:
            self.ask(ctx, inputs)
        except ValueError as error:
            refuse(inputs, str(error))
        view = types.View(label=self.config.label)
        return types.Property(inputs, view=view) if self.has_form else None

    def _button(self, place: types.Places, prompt: bool) -> types.Placement:
        button = types.Button(label=self.config.label, icon=self.config.icon, prompt=prompt)
        return types.Placement(place, button)


class OpenPanel(_Quick):
    """Opens the panel beside the grid, which its clicks change."""

    naming = ("open_panel", "Open sample complexity", "Show the panel beside the grid", "insights")
    has_form = False

    def resolve_placement(self, ctx: Any) -> types.Placement:
        return self._button(types.Places.SAMPLES_GRID_SECONDARY_ACTIONS, prompt=False)

    def execute(self, ctx: Any) -> None:
        ctx.ops.open_panel(PANEL, layout="horizontal")


class ShowCluster(_Quick):
    """Calls `cluster_view` on the selected samples, or on the one that is open."""

    naming = (
        "show_cluster",
        "Show the selected samples' clusters",
        "See what each stands for, or what stands for it, with the dominating sample first",
        "workspaces",
    )

    def resolve_placement(self, ctx: Any) -> types.Placement | None:
        if not (ctx.selected and ctx.dataset and (runs := our_runs(ctx.dataset))):
            return None
        return self._button(types.Places.SAMPLES_GRID_SECONDARY_ACTIONS, prompt=len(runs) > 1)

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        keys = _keys(ctx)
        if not (ctx.selected or ctx.current_sample):
            raise ValueError("Select one or more samples first.")
        choice(inputs, "run", "Run", "Each run has clusters of its own", keys)

    def execute(self, ctx: Any) -> None:
        results = load_run(ctx.dataset, ctx.params.get("run") or next(iter(_keys(ctx))))
        view = cluster_view(results, ctx.selected or ctx.current_sample)
        if ctx.current_sample:
            ctx.ops.close_sample()
        ctx.ops.set_view(view)


class ListRuns(_Quick):
    """Calls `list_runs`."""

    naming = ("list_runs", "List sample complexity runs", "What each run measured", "list")
    has_form = False

    def execute(self, ctx: Any) -> dict[str, Any]:
        rows = [
            {
                "run": key if run["finished"] else f"{key} (unfinished)",
                "time": f"{run['time']:%Y-%m-%d %H:%M} UTC",
                "labels": printable(run["labels"] or "-"),
                "vectors": printable(run["vectors"] or "an array"),
                "samples": f"{run['samples'] or 0:,}",
                "dominating": f"{run['clusters'] or 0:,}",
                "radius": f"{run['eps'] or 0:.3g}",
            }
            for key, run in list_runs(ctx.dataset).iterrows()
        ]
        return {"runs": rows}

    def resolve_output(self, ctx: Any) -> types.Property:
        outputs, rows = types.Object(), (ctx.results or {}).get("runs")
        if rows:
            columns = [types.Column(name, label=name.capitalize()) for name in rows[0]]
            outputs.list("runs", types.Object(), view=types.TableView(columns=columns))
        else:
            outputs.view("none", types.Notice(label="This dataset has no runs."))
        return types.Property(outputs, view=types.View(label="Sample complexity runs"))


class DeleteRun(_Quick):
    """Calls `delete_run`."""

    naming = (
        "delete_run",
        "Delete a sample complexity run",
        "Remove a run, with the fields and the tag that it wrote",
        "delete",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        keys = _keys(ctx)
        choice(inputs, "run", "Run", "No sample is deleted", keys)
        if config := our_runs(ctx.dataset).get(ctx.params.get("run") or next(iter(keys))):
            lost = f"This removes {f'the tag {config.tag} and ' * bool(config.tag)}the fields "
            lost += ", ".join(config.fields.values())
            if config.model is not None:
                lost += "; and the vectors that it computed, unless you named or still use them"
            inputs.view("effect", types.Warning(label=verbatim(f"{lost}.")))

    def execute(self, ctx: Any) -> None:
        key = ctx.params["run"]
        delete_run(ctx.dataset, key)
        if f"{key}_" in str(ctx.request_params.get("view")):  # It is built on fields that are gone.
            ctx.ops.set_view(ctx.dataset.view())
        ctx.ops.reload_dataset()
        if not ctx.panel_id:
            redraw(ctx)


def _keys(ctx: Any) -> dict[str, str]:
    """The runs to choose from, the newest first."""
    keys = {key: run_name(key, run) for key, run in reversed(our_runs(ctx.dataset).items())}
    if not keys:
        raise ValueError("There is no run yet. Use Analyze sample complexity.")
    return keys
