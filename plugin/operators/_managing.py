"""The operators that open the panel, fill the grid, and list and delete runs."""

from __future__ import annotations

import re
from typing import Any

from fiftyone.operators import types

from .._listing import config_of, delete_run, list_runs, load_run, meant_run
from .._report import printable
from .._views import cluster_view, confusion_view
from ..runs import our_runs
from ._base import Operator
from ._forms import ask_which_run, choice, chosen
from ._running import verbatim
from ._spaces import PANEL, redraw


class OpenPanel(Operator):
    """Opens the panel beside the grid, which its clicks change."""

    naming = ("open_panel", "Open sample complexity", "Show the panel beside the grid", "insights")
    has_form = False

    def resolve_placement(self, ctx: Any) -> types.Placement:
        return self.button(prompt=False)

    def execute(self, ctx: Any) -> None:
        ctx.ops.open_panel(PANEL, layout="horizontal")


class ShowCluster(Operator):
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
        return self.button(prompt=len(runs) > 1)

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_which_run(ctx, inputs, "Each run has clusters of its own")
        if not (ctx.selected or ctx.current_sample):
            raise ValueError("Select one or more samples first.")

    def execute(self, ctx: Any) -> None:
        results = load_run(ctx.dataset, meant_run(ctx.dataset, ctx.params.get("run")))
        view = cluster_view(results, ctx.selected or ctx.current_sample)
        if ctx.current_sample:
            ctx.ops.close_sample()
        ctx.ops.set_view(view)


class ShowConfusion(Operator):
    """Calls `confusion_view`, for any pair: the heatmap has room for only some."""

    naming = (
        "show_confusion",
        "Show two classes' confused samples",
        "See the samples of either class that look most like the other",
        "difference",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        key, _ = ask_which_run(
            ctx,
            inputs,
            "Its held-out losses order the samples",
            lambda run: None if "confused_with" in run.fields else "has no class overlap",
        )
        names = {str(name): printable(name) for name in load_run(ctx.dataset, key).classes}
        choice(inputs, "first", "Class", "Its samples that look like the other class", names)
        del names[chosen(ctx, inputs, "first")]
        choice(inputs, "second", "Other class", "And the reverse", names)

    def execute(self, ctx: Any) -> None:
        results = load_run(ctx.dataset, meant_run(ctx.dataset, ctx.params.get("run")))
        classes = {str(name): name for name in results.classes}
        pair = (classes.get(str(name), name) for name in map(ctx.params.get, ("first", "second")))
        ctx.ops.set_view(confusion_view(results, *pair))


class ListRuns(Operator):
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


class DeleteRun(Operator):
    """Calls `delete_run`."""

    naming = (
        "delete_run",
        "Delete a sample complexity run",
        "Remove a run, with the fields and the tag that it wrote",
        "delete",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        _, config = ask_which_run(ctx, inputs, "No sample is deleted")
        lost = f"This removes {f'the tag {config.tag} and ' * bool(config.tag)}the fields "
        lost += ", ".join(config.fields.values())
        if config.model is not None:
            lost += "; and the vectors that it computed, unless you named or still use them"
        inputs.view("effect", types.Warning(label=verbatim(f"{lost}.")))

    def execute(self, ctx: Any) -> None:
        key = ctx.params["run"]
        paths = config_of(ctx.dataset, key).fields.values()
        names = "|".join(re.escape(path.rpartition(".")[2]) for path in paths)
        delete_run(ctx.dataset, key)
        shown = str([ctx.request_params.get(part) for part in ("view", "filters", "extended")])
        if re.search(rf"\b({names})\b", shown):  # The grid is built on fields that are gone.
            ctx.ops.set_view(ctx.dataset.view())
        ctx.ops.reload_dataset()
        if not ctx.panel_id:
            redraw(ctx)
