"""Find the run that a further measure belongs to, and read its inputs again."""

from __future__ import annotations

from collections.abc import Callable
from inspect import signature
from typing import Any, NamedTuple

from sc_estimators import EpsilonClusterer

from ._analysis import run
from ._database import dataset_of, with_samples
from ._fields import mark_of
from ._inputs import Inputs, machine_options, read_inputs
from ._items import items_of
from ._keys import view_digest
from ._labels import choose_label_field
from ._locking import locked
from ._models import can_load, model_name
from ._vectors import source_name
from .runs import AnalysisConfig, AnalysisResults, our_runs, refresh, run_view


class Source(NamedTuple):
    """The arguments of `analyze` by which a further measure names its run."""

    samples: Any
    label_field: str | None = "auto"
    embeddings: Any = None
    model: Any = None
    patches_field: str | None = None
    key: str | None = None


def narrowed(source: Source) -> Source:
    """With the view of items that a further measure is about: given a whole dataset, its run's."""
    samples, key = source.samples, source.key
    refresh(dataset := dataset_of(samples))
    if (
        key is not None
        and key in our_runs(dataset)
        and view_digest(samples) == view_digest(dataset)
    ):
        samples = run_view(dataset, key)
    items = items_of(samples, source.patches_field, source.embeddings)
    return source._replace(samples=items, patches_field=None)


def resume(
    source: Source, estimator: Any, replaces: str | None, needs_labels: bool = True
) -> tuple[Inputs, AnalysisResults]:
    """The run under `key`, or else the newest that fits the arguments, or else a new one.

    `estimator` is the one about to be fitted, and `replaces` the attribute of the results that it
    will replace. No run is analyzed again, or replaced, here.
    """
    estimator.check_params()
    dataset = dataset_of(source.samples)
    with locked(dataset, estimator.verbose):  # A run that is being written looks unfinished.
        samples, label_field, embeddings, model, _, key = narrowed(source)
        runs = our_runs(dataset)
        if label_field != "auto":
            label_field = choose_label_field(samples, label_field)
        vectors = embeddings is not None, source_name(samples, embeddings), model_name(model)
        arguments = view_digest(samples), label_field, *vectors, needs_labels
        if key in runs and (cause := _misfit(runs[key], *arguments)):
            raise ValueError(f"The run {key!r} was made with {cause}. Use analyze to replace it.")
        if key is not None and key not in runs and embeddings is None and model is None:
            raise ValueError(f"There is no run {key!r}. Runs: {', '.join(runs) or 'none'}.")
        fitting = [k for k, r in runs.items() if key in (None, k) and not _misfit(r, *arguments)]
        if fitting:
            results = dataset.load_run_results(fitting[-1], cache=False, load_view=False)
    if not fitting:
        reader = EpsilonClusterer(**machine_options(estimator))
        inputs = read_inputs(samples, label_field, embeddings, model, key, reader, needs_labels)
        return inputs, run(inputs, reader, key, {}, replace=False)

    found, config = fitting[-1], runs[fitting[-1]]
    if not config.finished or config.input_digest is None:
        raise ValueError(f"The run {found!r} is unfinished, or too old to add to. Analyze again.")
    is_named = key is None and config.automatic_key != found
    if is_named and replaces is not None and getattr(results, replaces) is not None:
        raise ValueError(f"This would replace results of your run {found!r}. Pass key={found!r}.")
    inputs = read_again(samples, results, embeddings, model, estimator, needs_labels)
    if inputs.digest != config.input_digest:
        raise ValueError(
            f"The samples, labels or vectors have changed since the run {found!r}. Analyze again, "
            "or update it."
        )
    return inputs, with_samples(results, samples)


def read_again(
    samples: Any,
    results: AnalysisResults,
    embeddings: Any,
    model: Any,
    estimator: Any,
    needs_labels: bool,
) -> Inputs:
    """A run's inputs as they are now. Only an array, or a model object, need be given."""
    config, reader = results.config, EpsilonClusterer(**machine_options(estimator))
    if embeddings is None or isinstance(embeddings, str):
        embeddings, model = _vector_arguments(dataset_of(samples), results.key, config, model)
    reader.set_params(**metric_of(results))  # Cosine leaves zero vectors out.
    return read_inputs(samples, config.label_field, embeddings, model, None, reader, needs_labels)


def clusterer_of(results: AnalysisResults, estimator: Any) -> EpsilonClusterer:
    """An unfitted clusterer at the run's radii. Raise if the run's options cannot be repeated."""
    radii = {"eps": results.eps, "copy_eps": results.copy_eps, "n_clusters": None}
    clusterer = EpsilonClusterer(**results.config.options | radii | machine_options(estimator))
    metric, seed = clusterer.metric, clusterer.random_state
    if not str(metric).isidentifier() or isinstance(seed, str):  # Objects are stored as their repr.
        raise ValueError(f"The run {results.key!r} had a metric or a seed that cannot be stored.")
    return clusterer


def search_of(function: Callable[..., Any], options: dict[str, Any], verbose: bool) -> Any:
    """An estimator for `resume` with these options, which must be parameters of `function`."""
    signature(function).bind_partial(**options)
    return EpsilonClusterer(verbose=verbose, **options)


def metric_of(results: AnalysisResults) -> dict[str, Any]:
    """The run's metric as an option, if it is cosine. Further measures are otherwise Euclidean."""
    return {"metric": "cosine"} if results.config.options.get("metric") == "cosine" else {}


def _misfit(
    config: AnalysisConfig,
    view: str,
    label_field: str | None,
    has_embeddings: bool,
    source: str | None,
    model: str | None,
    needs_labels: bool,
) -> str | None:
    """What a run was made with that the arguments, or a measure of classes, rule out."""
    if config.view_digest != view:
        return "another view"
    if config.label_field is None and (needs_labels or label_field not in ("auto", None)):
        return "no labels"
    if label_field not in ("auto", config.label_field):
        return f"the labels {config.label_field!r}"
    stored = config.embeddings_field or config.similarity_index
    if (has_embeddings and source != stored) or model not in (None, config.model):
        return "other vectors"
    return None


def _vector_arguments(
    dataset: Any, key: str, config: AnalysisConfig, model: Any = None
) -> tuple[Any, Any]:
    """The `embeddings` and `model` that give a run's vectors. `model` is the run's, if at hand."""
    if config.similarity_index is not None:
        return config.similarity_index, None
    if config.embeddings_field is None:
        raise ValueError(f"The run {key!r} was made from an array. Pass it again as embeddings.")
    if model is None and (config.model is None or not can_load(config.model)):
        return config.embeddings_field, None
    is_named = (mark_of(dataset, config.embeddings_field) or {}).get("keep")
    return config.embeddings_field if is_named else None, config.model if model is None else model
