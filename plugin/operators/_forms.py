"""The entries that the operators' forms share, and the SDK arguments that they stand for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fiftyone.operators import types

from sc_estimators._validation import check_radius
from sc_estimators.embedding import DEFAULT_MODEL, PIXELS

from .._database import dataset_of
from .._fields import mark_of
from .._labels import classification_fields
from .._vectors import vector_fields
from ..runs import our_runs
from ._running import target_of, verbatim

NONE, _FROM_MODEL = "$none", "$model"  # No field or run can have these names.


def refuse(inputs: types.Object, cause: str) -> None:
    """Say why the operator cannot run, and disable Execute."""
    inputs.view("unsupported", types.Error(label=verbatim(cause)), invalid=True)


def choice(inputs: types.Object, name: str, label: str, hint: str, choices: dict[str, str]) -> None:
    """A dropdown that starts on its first choice."""
    view = types.DropdownView()
    for value, text in choices.items():
        view.add_choice(value, label=text)
    inputs.str(name, default=next(iter(choices)), label=label, description=hint, view=view)


def flag(entry: types.Property, value: Any, check: Callable[[Any], object]) -> None:
    """Show beside a form's entry the error that its value would raise."""
    try:
        if value not in (None, ""):
            check(value)
    except ValueError as error:
        entry.invalid, entry.error_message = True, str(error)


def ask_for_radius(
    ctx: Any, inputs: types.Object, name: str, label: str, hint: str, empty: str = "automatic"
) -> None:
    """An optional radius, checked as it is typed."""
    entry = inputs.float(name, label=label, description=f"{hint}. Empty: {empty}")
    flag(entry, ctx.params.get(name), lambda value: check_radius(value, "The radius"))


def ask_for_sources(ctx: Any, inputs: types.Object, needs_labels: bool) -> None:
    """Ask where the labels and the vectors come from. Raise if there can be none."""
    samples = target_of(ctx)
    dataset = dataset_of(samples)
    labels = {name: name for name in classification_fields(samples)}
    if not needs_labels:
        labels[NONE] = "No labels"
    if not labels:
        raise ValueError("This measure needs classes, and there is no Classification field.")
    sources = {_FROM_MODEL: "Compute from the images"} if samples.media_type == "image" else {}
    for name in vector_fields(samples):
        mark = mark_of(dataset, name)
        if mark is None or mark.get("keep"):  # A model reuses the others by itself.
            sources[name] = name
    if not sources:
        raise ValueError("These samples are not images, and have no vector field.")

    choice(inputs, "label_field", "Labels", "Each class is clustered apart", labels)
    if list(sources) != [_FROM_MODEL]:
        choice(inputs, "embeddings", "Vectors", "What distances are measured between", sources)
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


def ask_for_run(ctx: Any, inputs: types.Object, needs_labels: bool = True) -> None:
    """Ask which run to add to, or else for the sources of a first one."""
    runs = {
        key: f"{key}: {run.label_field or 'no labels'}, {run.model or run.embeddings_field}"
        for key, run in reversed(our_runs(ctx.dataset).items())
        if (run.label_field is not None or not needs_labels) and run.embeddings_field is not None
    }
    if runs:
        choice(inputs, "run", "Run", "Its samples, labels and vectors are used", runs)
    else:
        ask_for_sources(ctx, inputs, needs_labels)


def arguments(ctx: Any, *names: str) -> dict[str, Any]:
    """The samples and their sources, and those of these entries that were filled in."""
    given = {name: value for name, value in ctx.params.items() if value not in (None, "")}
    if "run" in given:
        found = {"samples": ctx.dataset, "key": given["run"]}
    else:
        found = {"samples": target_of(ctx)}
        # The form keeps the value of an entry that it has hidden.
        source = "model" if given.get("embeddings", _FROM_MODEL) == _FROM_MODEL else "embeddings"
        names = ("label_field", source, *names)
    return found | {n: None if given[n] == NONE else given[n] for n in names if n in given}
