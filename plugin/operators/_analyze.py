"""The one-click operator."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import fiftyone.operators as foo
from fiftyone.operators import types

from sc_estimators._validation import check_radius
from sc_estimators.embedding import DEFAULT_MODEL, PIXELS

from .._analysis import analyze
from .._database import dataset_of
from .._fields import check_name, mark_of
from .._labels import classification_fields
from .._report import class_table, destination, findings, notes
from .._vectors import vector_fields
from ..runs import AnalysisResults
from ._running import run_visibly, target_of, verbatim

# No field can have these names.
_NO_LABELS, _FROM_MODEL = "$none", "$model"


class Analyze(foo.Operator):
    """Calls `analyze` on the dataset, the view or the selection."""

    @property
    def config(self) -> foo.OperatorConfig:
        return foo.OperatorConfig(
            name="analyze",
            label="Analyze sample complexity",
            description="Tag the samples that stand for the rest, and measure class overlap",
            icon="scatter_plot",
            dynamic=True,
            execute_as_generator=True,
            allow_immediate_execution=True,
            allow_delegated_execution=True,
        )

    def resolve_placement(self, ctx: Any) -> types.Placement:
        button = types.Button(label=self.config.label, icon=self.config.icon, prompt=True)
        return types.Placement(types.Places.SAMPLES_GRID_SECONDARY_ACTIONS, button)

    def resolve_input(self, ctx: Any) -> types.Property:
        inputs = types.Object()
        form = types.Property(inputs, view=types.View(label=self.config.label))
        samples = target_of(ctx)
        try:
            dataset = dataset_of(samples)
        except ValueError as error:
            inputs.view("unsupported", types.Error(label=str(error)), invalid=True)
            return form

        labels = {name: name for name in classification_fields(samples)} | {_NO_LABELS: "No labels"}
        _choice(inputs, "label_field", "Labels", "Each class is clustered apart", labels)
        sources = {_FROM_MODEL: "Compute from the images"} if samples.media_type == "image" else {}
        for name in vector_fields(samples):
            mark = mark_of(dataset, name)
            if mark is None or mark.get("keep"):  # A model reuses the others by itself.
                sources[name] = name
        if not sources:
            error_view = types.Error(
                label="These samples are not images, and have no vector field."
            )
            inputs.view("unsupported", error_view, invalid=True)
            return form
        if list(sources) != [_FROM_MODEL]:
            _choice(inputs, "embeddings", "Vectors", "What distances are measured between", sources)
        if _FROM_MODEL in sources and ctx.params.get("embeddings") in (None, _FROM_MODEL):
            models = types.AutocompleteView()
            for model in (DEFAULT_MODEL, PIXELS):
                models.add_choice(model, label=model)
            inputs.str(
                "model",
                default=DEFAULT_MODEL,
                label="Model",
                description="Embeds the images, once. Any timm name or torchvision/NAME works too",
                view=models,
            )

        eps = inputs.float(
            "eps",
            label="Radius ε",
            description="Samples closer than this may stand for each other. Empty: automatic",
        )
        key = inputs.str(
            "key", label="Run key", description="Starts each field's name. Empty: automatic"
        )
        _flag(eps, ctx.params.get("eps"), lambda value: check_radius(value, "ε"))
        _flag(key, ctx.params.get("key"), check_name)
        return form

    def execute(self, ctx: Any) -> Iterator[Any]:
        names = ("label_field", "embeddings", "model", "eps", "key")
        options = {
            name: ctx.params[name] for name in names if ctx.params.get(name) not in (None, "")
        }
        if options.get("label_field") == _NO_LABELS:
            options["label_field"] = None
        if options.get("embeddings", _FROM_MODEL) == _FROM_MODEL:
            options.pop("embeddings", None)
        else:
            options.pop("model", None)  # The form keeps the value of an input that it has hidden.
        results = yield from run_visibly(ctx, lambda: analyze(target_of(ctx), **options))
        if ctx.delegated:
            ctx.set_progress(1.0, f"Run {results.key!r}: {findings(results)[0]}")
        else:
            yield ctx.ops.show_output(*_output(results))
            yield ctx.ops.reload_dataset()


def _flag(entry: types.Property, value: Any, check: Callable[[Any], None]) -> None:
    """Show beside a form's entry the error that its value would raise."""
    try:
        if value not in (None, ""):
            check(value)
    except ValueError as error:
        entry.invalid, entry.error_message = True, str(error)


def _choice(
    inputs: types.Object, name: str, label: str, hint: str, choices: dict[str, str]
) -> None:
    """A dropdown that starts on its first choice."""
    view = types.DropdownView()
    for value, text in choices.items():
        view.add_choice(value, label=text)
    inputs.str(name, default=next(iter(choices)), label=label, description=hint, view=view)


def _output(results: AnalysisResults) -> tuple[dict[str, Any], dict[str, Any]]:
    """The report as a schema and its values."""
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
