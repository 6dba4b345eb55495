"""Score a run's overlap again: with another critic, a model's own logits, or given groups."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import fiftyone as fo
import numpy as np
import pandas as pd

from sc_estimators import JSOverlapScorer

from ._analysis import run
from ._database import dataset_of, read_field
from ._findings import Scoring
from ._inputs import Inputs
from ._labels import list_samples
from ._resuming import resume
from ._vectors import given_vectors
from .runs import AnalysisResults

_MAX_DISAGREEMENT = 0.01


def score_overlap(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: str | None = None,
    key: str | None = None,
    group_field: str | None = None,
    logits: str | None = None,
    classes: Sequence[Any] | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Replace a run's overlap, dispersity and losses, which `analyze` scores in the default way.

    The run is chosen as in `probe_capacity`.

    Parameters
    ----------
    samples, label_field, embeddings, model, key, verbose
        As in `analyze`.
    group_field : str, optional
        A Classification, text or integer field, such as the camera or the site. Dispersity is
        then between its groups.
    logits : str, optional
        A Classification field with your model's logits, or a field of vectors. They are the critic.
    classes : list, optional
        The class of each logit. By default the dataset's classes for that field, or else the
        sorted labels.
    **options
        Parameters of `JSOverlapScorer`, such as `critic` and `calibrate`.
    """
    if (options.get("critic") == "precomputed") != (logits is not None) and "critic" in options:
        raise ValueError("Give either logits or a critic to train; 'precomputed' needs logits.")
    critic: dict[str, Any] = {} if logits is None else {"critic": "precomputed"}
    scorer = JSOverlapScorer(verbose=verbose, **options | critic)
    for name in filter(None, (group_field, logits)):  # A slip should not wait for embedding.
        if not dataset_of(samples).has_field(name):
            raise ValueError(f"There is no field {name!r}.")
    inputs, key, settings, _ = resume(samples, label_field, embeddings, model, key, scorer)
    groups = None
    if group_field is not None:
        listing = list_samples(inputs.samples, group_field)
        groups = pd.Series(listing.labels, listing.ids, object)[inputs.ids].to_numpy()
    X = inputs.X if logits is None else _read_logits(inputs, logits, classes, verbose)
    given = {**options, "group_field": group_field, "logits": logits}
    return run(inputs, key, settings, verbose, Scoring(scorer, X, groups, given))


def _read_logits(
    inputs: Inputs, field: str, classes: Sequence[Any] | None, verbose: bool
) -> np.ndarray | pd.DataFrame:
    """A row for each of the inputs, with the columns named if their classes are known."""
    dataset = dataset_of(inputs.samples)
    is_prediction = getattr(dataset.get_field(field), "document_type", None) is fo.Classification
    path = f"{field}.logits" if is_prediction else field
    listing = list_samples(inputs.samples, None)._replace(ids=inputs.ids.tolist())
    found = given_vectors(inputs.samples, listing, path, verbose)
    found.leave_out(~np.isfinite(found.values).all(axis=1), "NaN or infinity")
    is_missing = np.isin(inputs.ids, list(found.left_out))
    if len(needed := inputs.ids[is_missing & pd.notna(inputs.labels)]):
        raise ValueError(
            f"{len(needed):,} labelled samples have no finite logits in {field!r} (first: "
            f"{needed[0]}). Score a view of those that do."
        )
    values = np.where(is_missing[:, None], 0, found.values)
    labels = sorted({*np.asarray(inputs.labels)} - {None})
    known = [classes] if classes is not None else [dataset.get_classes(field), labels]
    names = next((list(c) for c in known if c is not None and len(c) == values.shape[1]), None)
    if names is None and classes is None and not is_prediction:
        return values  # Integer labels may number the columns.
    if names is None or not {*map(str, labels)} <= {*map(str, names)}:
        raise ValueError(
            f"Pass classes, with the class of each of the {values.shape[1]:,} logits in {field!r}. "
            "It must include every label."
        )
    names = list(map(str, names))
    if is_prediction:
        predicted = dict(read_field(inputs.samples, f"{field}.label"))
        likeliest = zip(inputs.ids.tolist(), np.array(names)[values.argmax(axis=1)], strict=True)
        others = sum(predicted.get(sample_id, name) != name for sample_id, name in likeliest)
        if classes is None and others > _MAX_DISAGREEMENT * len(values):
            raise ValueError(
                f"The logits in {field!r} are not in the order {names[:5]}: for {others:,} "
                "samples the largest is not the predicted label's. Pass classes in their order."
            )
    return pd.DataFrame(values, columns=names)
