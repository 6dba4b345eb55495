"""Score a run's overlap again: with another critic, a model's own logits, or given groups."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import pandas as pd

from sc_estimators import EpsilonClusterer, JSOverlapScorer

from ._database import read_field, root_dataset
from ._findings import Findings, add_overlap
from ._inputs import Inputs
from ._labels import list_samples
from ._logits import read_logits
from ._resuming import clusterer_of, resume
from ._writing import amend_run
from .runs import AnalysisResults, plain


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
    if classes is not None and logits is None:
        raise ValueError("classes names the columns of logits, but no logits were given.")
    for name in (group_field, logits):  # A slip should not wait for embedding.
        if name is not None and not isinstance(name, str):
            raise ValueError(f"group_field and logits name fields, got a {type(name).__name__}.")
        if name is not None and not root_dataset(samples).has_field(name):
            raise ValueError(f"There is no field {name!r}.")
    critic: dict[str, Any] = {} if logits is None else {"critic": "precomputed"}
    scorer = JSOverlapScorer(verbose=verbose, **options | critic)
    inputs, results = resume(samples, label_field, embeddings, model, key, scorer, lambda _: True)

    groups = None
    if group_field is not None:
        source = inputs.samples if inputs.samples.has_field(group_field) else root_dataset(samples)
        listing = list_samples(source, group_field)
        groups = pd.Series(listing.labels, listing.ids, object)[inputs.ids].to_numpy()
    X = inputs.X if logits is None else read_logits(inputs, logits, classes, verbose)
    given = plain({**options, "group_field": group_field, "logits": logits})
    record = {"classes": results.classes, "per_class": results.per_class, "overlap_options": given}
    findings, clusterer = Findings({}, record), _same_clusters(inputs, results, scorer)
    add_overlap(findings, inputs, scorer, X, results.copy_labels(inputs.ids), clusterer, groups)
    return amend_run(results, record, inputs.ids.tolist(), findings.columns, verbose)


def _same_clusters(
    inputs: Inputs, results: AnalysisResults, scorer: JSOverlapScorer
) -> EpsilonClusterer | None:
    """A clusterer that has found the run's clusters again, if one can."""
    with suppress(ValueError):
        clusterer = clusterer_of(results, scorer).fit(inputs.X, inputs.labels)
        stored = dict(read_field(inputs.samples, results.config.fields["cluster"]))
        if list(map(stored.get, inputs.ids.tolist())) == clusterer.labels_.tolist():
            return clusterer
    return None
