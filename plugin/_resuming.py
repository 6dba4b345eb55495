"""Find the run that a further measure belongs to, and read its inputs again."""

from __future__ import annotations

from typing import Any, NamedTuple

from sc_estimators import EpsilonClusterer

from ._database import dataset_of
from ._fields import mark_of
from ._inputs import Inputs, read_inputs
from ._keys import view_digest
from .runs import AnalysisConfig, our_runs, refresh

_OF_THE_MACHINE = ("device", "n_jobs")


class Resumed(NamedTuple):
    """What `run` needs to bring the run up to date, and the run's key if it is so already."""

    inputs: Inputs
    key: str | None
    options: dict[str, Any]
    current: str | None


def resume(
    samples: Any,
    label_field: str | None,
    embeddings: Any,
    model: str | None,
    key: str | None,
    estimator: Any,
) -> Resumed:
    """The run under `key`, or else the newest that fits the arguments, or else a new one.

    `estimator` is the one about to be fitted, whose `device`, `n_jobs` and `verbose` apply.
    """
    estimator.check_params()
    dataset = dataset_of(samples)
    refresh(dataset)
    runs, digest = our_runs(dataset), view_digest(samples)
    if key in runs and digest != runs[key].view_digest and digest == view_digest(dataset):
        samples = dataset.load_run_view(key)
    arguments = view_digest(samples), label_field, embeddings, model
    if key in runs and (cause := _misfit(runs[key], *arguments)):
        raise ValueError(f"The run {key!r} was made with {cause}. Use analyze to replace it.")
    fitting = [k for k, run in runs.items() if key in (None, k) and not _misfit(run, *arguments)]

    options, earlier = {}, runs[fitting[-1]] if fitting else None
    if earlier is not None:
        label_field = earlier.label_field
        options = {k: v for k, v in earlier.options.items() if k not in _OF_THE_MACHINE}
        if embeddings is None or isinstance(embeddings, str):
            embeddings, model = _source(dataset, fitting[-1], earlier)
    options |= {name: getattr(estimator, name) for name in _OF_THE_MACHINE}
    clusterer = EpsilonClusterer(verbose=estimator.verbose, **options)
    inputs = read_inputs(samples, label_field, embeddings, model, key, clusterer, needs_labels=True)
    if earlier is None:
        return Resumed(inputs, key, options, None)

    found = fitting[-1]
    is_current = earlier.finished and earlier.input_digest == inputs.digest
    if earlier.automatic_key == found:  # It stays one that a plain `analyze` replaces.
        return Resumed(inputs, None, options, found if is_current else None)
    if key is None and not is_current:  # A run that the user named is theirs to keep.
        raise ValueError(
            f"The run {found!r} may not match the samples as they are now. Pass key={found!r} to "
            "bring it up to date, or another key for a new run."
        )
    return Resumed(inputs, found, options, found if is_current else None)


def _misfit(
    run: AnalysisConfig, view: str, label_field: str | None, embeddings: Any, model: str | None
) -> str | None:
    """What a run was made with that the arguments, or a measure of classes, rule out."""
    if run.view_digest != view:
        return "another view"
    if run.label_field is None:
        return "no labels"
    if label_field not in ("auto", run.label_field):
        return f"the labels {run.label_field!r}"
    field = embeddings if isinstance(embeddings, str) else None
    if (embeddings is not None and field != run.embeddings_field) or model not in (None, run.model):
        return "other vectors"
    return None


def _source(dataset: Any, key: str, run: AnalysisConfig) -> tuple[str | None, str | None]:
    """The `embeddings` and `model` that give a run's vectors."""
    if run.embeddings_field is None:
        raise ValueError(f"The run {key!r} was made from an array. Pass it again as embeddings.")
    is_named = run.model is None or (mark_of(dataset, run.embeddings_field) or {}).get("keep")
    return run.embeddings_field if is_named else None, run.model
