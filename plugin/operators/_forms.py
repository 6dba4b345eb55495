"""The entries that the operators' forms share, and the SDK arguments that they stand for."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from fiftyone.operators import types

from sc_estimators._validation import check_radius
from sc_estimators.embedding import DEFAULT_MODEL, PIXELS

from .._database import root_dataset
from .._fields import mark_of
from .._items import EMBEDDABLE, items_of, parts_of, place_of, slices_of, vector_fields
from .._labels import class_fields, group_fields
from .._models import can_load, check_model_name, zoo_models
from .._places import Place
from .._vectors import similarity_indexes
from ..runs import AnalysisConfig, our_runs
from ._running import target_of, verbatim

NONE, _FROM_MODEL, _NEW = "$none", "$model", "$new"  # No field or run can have these names.
_Fault = Callable[[AnalysisConfig], str | None]


def refuse(inputs: types.Object, cause: str) -> None:
    """Say why the operator cannot run, and disable Execute."""
    inputs.view("unsupported", types.Error(label=verbatim(cause)), invalid=True)


def choice(inputs: types.Object, name: str, label: str, hint: str, choices: dict[str, str]) -> None:
    """A dropdown that starts on its first choice."""
    view = types.DropdownView()
    for value, text in choices.items():
        view.add_choice(value, label=text)
    inputs.str(name, default=next(iter(choices)), label=label, description=hint, view=view)


def flag_stale_choices(ctx: Any, inputs: types.Object) -> None:
    """A dropdown keeps its value when another entry takes that choice away."""
    for name, entry in inputs.properties.items():
        if isinstance(entry.view, types.DropdownView):
            offered = [None, "", *(option.value for option in entry.view.choices)]
            given = ctx.params.get(name)
            if any(v not in offered for v in (given if isinstance(given, list) else [given])):
                entry.invalid, entry.error_message = True, "This no longer fits. Choose again."


def flag(entry: types.Property, value: Any, check: Callable[[Any], object]) -> None:
    """Show beside a form's entry the error that its value would raise."""
    try:
        if value not in (None, ""):
            check(value)
    except ValueError as error:
        entry.invalid, entry.error_message = True, str(error)


def ask_for_radius(
    ctx: Any,
    inputs: types.Object,
    name: str,
    label: str,
    hint: str,
    empty: str | None = "automatic",
) -> None:
    """A radius, checked as it is typed. `empty` says what none means; if None, one is required."""
    hint = hint if empty is None else f"{hint}. Empty: {empty}"
    entry = inputs.float(name, label=label, description=hint, required=empty is None)
    flag(entry, ctx.params.get(name), lambda value: check_radius(value, "The radius"))


def ask_for_sources(ctx: Any, inputs: types.Object, needs_labels: bool) -> tuple[Any, Place]:
    """Ask what to measure, and where its labels and vectors come from. Raise if nothing can be.

    Return the samples, and the place in them of what was chosen.
    """
    samples = items_of(target_of(ctx))
    if not samples.limit(1):
        raise ValueError("There are no samples here to measure.")
    own, parts = place_of(samples), parts_of(samples)
    if root_dataset(samples).group_field and len(slices := slices_of(samples) or []) == 1:
        notice = f"The slice {slices[0]} is measured. Show another slice to measure that one."
        inputs.view("slice", types.Notice(label=verbatim(notice)))
    if parts:
        names = {
            name: "Each frame" if part.field is None else f"The {part.noun} in {name}"
            for name, part in parts.items()
        }
        hint = "The results are stored on whatever is measured"
        choice(inputs, "patches_field", "Measure", hint, {NONE: f"Whole {own.noun}", **names})
    part = parts.get(ctx.params.get("patches_field"))
    entry = _suffix(ctx.params)
    if entry and part is None:
        raise ValueError(f"These samples have no {ctx.params['patches_field']!r} to measure.")
    _ask_for_labels(inputs, f"label_field{entry}", samples, part, needs_labels)
    _ask_for_vectors(ctx, inputs, f"embeddings{entry}", samples, part)
    if part is None:
        return samples, own
    return samples, part._replace(frames=part.frames or own.frames)


def _ask_for_labels(
    inputs: types.Object, entry: str, samples: Any, part: Place | None, needs_labels: bool
) -> None:
    labels = {name: name for name in class_fields(samples, part)}
    if not needs_labels:  # Before the other fields, none of which is a safe guess.
        labels[NONE] = "No labels"
    labels |= {name: name for name in group_fields(samples, part, multiple=not needs_labels)}
    if labels:
        choice(inputs, entry, "Labels", "Each class is clustered apart", labels)
    else:
        refuse(inputs, "This measure needs classes, and no field here holds any.")


def _ask_for_vectors(
    ctx: Any, inputs: types.Object, entry: str, samples: Any, part: Place | None
) -> None:
    dataset, place = root_dataset(samples), part or place_of(samples)
    sources = {_FROM_MODEL: "Compute from the images"} if samples.media_type in EMBEDDABLE else {}
    for name in vector_fields(samples, part):
        mark = mark_of(dataset, place.in_dataset(name))
        # A model reuses the others by itself, if the form can name it.
        if mark is None or mark.get("keep") or not can_load(mark["model"]):
            sources[name] = name
    for key in similarity_indexes(samples, place):
        sources.setdefault(key, f"The similarity index {key}")
    if not sources:
        refuse(inputs, "These samples are neither images nor videos, and have no vector field.")
    elif part or list(sources) != [_FROM_MODEL]:
        choice(inputs, entry, "Vectors", "What distances are measured between", sources)
    if _FROM_MODEL in sources and _given(ctx).get("embeddings", _FROM_MODEL) == _FROM_MODEL:
        models = types.AutocompleteView()
        for model in (DEFAULT_MODEL, PIXELS, *zoo_models()):
            models.add_choice(model, label=model)
        hint = "Embeds the images, once. Any timm name or torchvision/NAME works too"
        model = inputs.str(
            "model", default=DEFAULT_MODEL, label="Model", description=hint, view=models
        )
        flag(model, ctx.params.get("model"), check_model_name)


def ask_for_run(ctx: Any, inputs: types.Object, needs_labels: bool = True) -> tuple[Any, Place]:
    """Ask which run to add to, or else for the dataset, view or selection, and its sources.

    Return a collection and a place, of which `own_fields` gives the fields of the run's items.
    """

    def fault(run: AnalysisConfig) -> str | None:
        return "has no labels" if needs_labels and run.label_field is None else lacks_vectors(run)

    if names := _run_names(ctx, fault):
        names[_NEW] = "Other samples, labels or vectors"
        choice(inputs, "run", "Run", "Its samples, labels and vectors are used", names)
        if (key := chosen(ctx, inputs, "run")) != _NEW:
            return ctx.dataset, our_runs(ctx.dataset)[key].place
    samples, place = ask_for_sources(ctx, inputs, needs_labels)
    return root_dataset(samples), place


def ask_which_run(
    ctx: Any, inputs: types.Object, hint: str, fault: _Fault = lambda _: None
) -> tuple[str, AnalysisConfig]:
    """Ask for a run that exists, of those in which `fault` finds nothing."""
    if not (names := _run_names(ctx, fault)):
        raise ValueError("There is no run for this yet. Use Analyze sample complexity.")
    choice(inputs, "run", "Run", hint, names)
    key = chosen(ctx, inputs, "run")
    return key, our_runs(ctx.dataset)[key]


def lacks_vectors(run: AnalysisConfig) -> str | None:
    return None if run.vector_source else "was made from an array, which only Python can give again"


def _run_names(ctx: Any, fault: _Fault) -> dict[str, str]:
    """The runs that fit, the newest first. Raise if the panel has asked for one that does not."""
    runs, key = our_runs(ctx.dataset), ctx.params.get("run")
    if key in runs and (cause := fault(runs[key])):
        raise ValueError(f"The run {key!r} {cause}.")
    return {key: run_name(key, run) for key, run in reversed(runs.items()) if not fault(run)}


def chosen(ctx: Any, inputs: types.Object, name: str) -> str:
    """A dropdown's value, or until it has a valid one, its first choice."""
    offered = [option.value for option in inputs.properties[name].view.choices]
    return ctx.params[name] if ctx.params.get(name) in offered else offered[0]


def run_name(key: str, run: AnalysisConfig) -> str:
    """A run as a dropdown lists it."""
    noun = f"{run.place.noun}, " * bool(run.measured)
    return f"{key}: {noun}{run.label_field or 'no labels'}, {run.vector_source or 'an array'}"


def arguments(ctx: Any, *names: str) -> dict[str, Any]:
    """The samples and their sources, and those of these entries that were filled in."""
    given = _given(ctx)
    if given.get("run", _NEW) != _NEW:
        found = {"samples": ctx.dataset, "key": given["run"]}
    else:
        # The form keeps the value of an entry that it has hidden.
        source = "model" if given.get("embeddings", _FROM_MODEL) == _FROM_MODEL else "embeddings"
        part = given["patches_field"] if _suffix(given) else None
        embeddings = given["embeddings"] if source == "embeddings" else None
        found = {"samples": items_of(target_of(ctx), part, embeddings)}
        names = ("label_field", source, *names)
    return found | {n: None if given[n] == NONE else given[n] for n in names if n in given}


def label_field_of(ctx: Any, inputs: types.Object) -> str | None:
    """The labels that `ask_for_sources` has on show."""
    name = chosen(ctx, inputs, f"label_field{_suffix(ctx.params)}")
    return None if name == NONE else name


def _suffix(params: dict[str, Any]) -> str:
    """Each field of patches has entries of its own, or they would keep another's values."""
    name = params.get("patches_field")
    return "" if name in (None, "", NONE) else f":{name.replace('.', ':')}"


def _given(ctx: Any) -> dict[str, Any]:
    """The entries that were filled in, under their plain names."""
    given = {name: value for name, value in ctx.params.items() if value not in (None, "")}
    suffix = _suffix(given)
    return given | {
        name.removesuffix(suffix): v for name, v in given.items() if name.endswith(suffix)
    }
