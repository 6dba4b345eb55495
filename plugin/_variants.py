"""Compare augmentations, or a change of classes, on a run's samples."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from sc_estimators import studies
from sc_estimators._validation import draw_seed, encode_labels
from sc_estimators.coreset import interleave
from sc_estimators.embedding import DEFAULT_MODEL
from sc_estimators.studies._augmentations import resolve
from sc_estimators.studies._comparison import estimators
from sc_estimators.theory._arguments import as_count

from ._augmenting import ORIGINAL, embed_augmented
from ._inputs import Inputs, machine_options
from ._models import can_load
from ._resuming import Source, metric_of, resume
from ._writing import amend_run
from .runs import AnalysisResults, plain

MAX_SAMPLES, MERGED, DROPPED = 2000, "merged", "dropped"


def compare_variants(
    samples: Any,
    augmentations: Any = None,
    *,
    merge: Sequence[Sequence[Any]] | None = None,
    drop: Sequence[Any] | None = None,
    max_samples: int = MAX_SAMPLES,
    label_field: str | None = "auto",
    embeddings: Any = None,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Measure what augmentations, or merging or dropping classes, would do, as `variants`.

    The run is chosen as in `probe_capacity`. No sample, label or file changes.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    augmentations : list of str, or dict
        Names from `studies.AUGMENTATIONS`, or each variant's name and what `studies.augment` takes.
        By default all of those, unless classes are merged or dropped. The run's model embeds the
        images; where it has none, the default model does, for the originals too.
    merge : list of lists of classes
        Adds the variant "merged", in which each list is one class.
    drop : list of classes
        Adds the variant "dropped", which lacks them.
    max_samples : int
        With augmentations, every variant is of a stratified random sample of at most so many.
    **options
        Parameters of `studies.compare_variants`, such as `eps`.
    """
    changes_labels = merge is not None or drop is not None
    default = () if changes_labels else studies.AUGMENTATIONS
    transforms = check_augmentations(default if augmentations is None else augmentations)
    if not transforms and not changes_labels:
        raise ValueError("Name an augmentation, or classes to merge or drop.")
    max_samples = as_count(max_samples, "max_samples", least=2)
    asked = estimators(verbose=verbose, **options)[0]
    inputs, results = resume(
        Source(samples, label_field, embeddings, model, patches_field, key),
        asked,
        "variants",
        changes_labels,
    )
    variants = {ORIGINAL: studies.Variant(inputs.X, inputs.labels)}
    source = results.config.vector_source
    notes: list[str] = []
    relabelled = _relabelled(variants[ORIGINAL], merge, drop)  # A slip should not wait for a model.
    if transforms:
        if not (model and results.config.model):
            source = results.config.model
            model = source = source if source and can_load(source) else DEFAULT_MODEL
        rows = _sample(inputs, max_samples, draw_seed(asked.random_state))
        is_runs = source == results.config.model
        variants, notes = embed_augmented(
            inputs, rows, transforms, model, is_runs, asked.random_state, machine_options(asked)
        )
        relabelled = _relabelled(variants[ORIGINAL], merge, drop)
    settings: dict[str, Any] = metric_of(results) | options | {"verbose": verbose}
    if inputs.is_multilabel:
        settings["critic"] = None
    found = studies.compare_variants(variants | relabelled, **settings)
    record = {
        **vars(found),
        "notes": [*notes, *found.notes],
        "vectors": source,
        "options": {"merge": merge, "drop": drop, **options},
    }
    return amend_run(results, {"variants": plain(record)})


def check_augmentations(given: Any) -> dict[str, Any]:
    """Each variant's name, and its function of an image."""
    if not isinstance(given, Mapping):
        listed = [given] if isinstance(given, str) or not isinstance(given, Iterable) else [*given]
        if not all(isinstance(name, str) for name in listed):
            raise ValueError("Give functions a name each: augmentations={'blur': function}.")
        given = {name: name for name in listed}
    for name in given:
        if not isinstance(name, str) or name in (ORIGINAL, MERGED, DROPPED):
            raise ValueError(f"An augmentation cannot be named {name!r}.")
    return {name: resolve(transform) for name, transform in given.items()}


def _relabelled(original: studies.Variant, merge: Any, drop: Any) -> dict[str, studies.Variant]:
    changes = {MERGED: (studies.merge_classes, merge), DROPPED: (studies.drop_classes, drop)}
    return {
        name: change(original.X, original.y, classes)
        for name, (change, classes) in changes.items()
        if classes is not None
    }


def _sample(inputs: Inputs, count: int, seed: int) -> np.ndarray:
    """Random rows with each class in its share, whatever order the view has."""
    rows = np.random.default_rng(seed).permutation(np.argsort(inputs.ids))
    if inputs.labels is not None:
        codes = encode_labels(inputs.labels, len(rows))[1][rows]
        classes = [rows[own] for own in pd.Series(codes).groupby(codes).indices.values()]
        rows = interleave(classes, list(map(len, classes)))
    return rows[:count]
