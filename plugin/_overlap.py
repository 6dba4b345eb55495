"""Score a run's overlap again: with another critic, a model's own logits, or given groups."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import scipy.sparse as sp

from sc_estimators import EpsilonClusterer, JSOverlapScorer, epsilon_graph

from ._findings import Findings, add_overlap, renumber_pairs
from ._inputs import Inputs
from ._items import check_field
from ._labels import values_of
from ._logits import read_logits
from ._resuming import Source, clusterer_of, narrowed, resume
from ._review import add_hardness
from ._writing import amend_run
from .runs import AnalysisResults, plain


def score_overlap(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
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
    samples, label_field, embeddings, model, patches_field, key, verbose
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
    source = narrowed(Source(samples, label_field, embeddings, model, patches_field, key))
    samples = source.samples
    for name in (group_field, logits):  # A slip should not wait for embedding.
        if name is not None:
            check_field(samples, name)
    critic: dict[str, Any] = {} if logits is None else {"critic": "precomputed"}
    scorer = JSOverlapScorer(verbose=verbose, **options | critic)
    inputs, results = resume(source, scorer, "per_class")

    groups = None if group_field is None else values_of(inputs, group_field)
    X = inputs.X if logits is None else read_logits(inputs, logits, classes, verbose)
    order = {} if classes is None else {"classes": list(classes)}
    given = plain({**options, **order, "group_field": group_field, "logits": logits})
    record = {"classes": results.classes, "per_class": results.per_class, "overlap_options": given}
    findings, clusterer = Findings({}, record), _stored_clusters(inputs, results, scorer)
    add_overlap(findings, inputs, scorer, X, results.copy_labels(inputs.ids), clusterer, groups)
    if clusterer is not None:
        renumber_pairs(record, clusterer.numbers)
    results = amend_run(results, record, inputs.ids.tolist(), findings.columns, verbose)
    return add_hardness(results, verbose) if "hardness" in results.config.fields else results


class _StoredClusters(EpsilonClusterer):
    """What the scorer asks of a clusterer, from a run's fields.

    A new fit could differ from them, in another release or with other memory.
    """

    X: np.ndarray
    numbers: np.ndarray

    def cluster_graph(self) -> sp.csr_matrix:
        options = {
            name: getattr(self, name) for name in ("metric", "device", "n_jobs", "max_memory")
        }
        return epsilon_graph(self.X[self.dominating_indices_], float(self.eps), **options)

    def __sklearn_is_fitted__(self) -> bool:
        return True


def _stored_clusters(
    inputs: Inputs, results: AnalysisResults, scorer: JSOverlapScorer
) -> _StoredClusters | None:
    """The run's clusters, unless its fields were edited or its metric could not be stored."""
    with suppress(ValueError):
        clusters = _StoredClusters(**clusterer_of(results, scorer).get_params())
        stored = results.read("cluster", "dominating").reindex(inputs.ids)
        labels, is_dominating = stored["cluster"], stored["dominating"]
        rows = np.flatnonzero(is_dominating.eq(True))
        numbers = np.unique(labels.iloc[rows].dropna().to_numpy(int))
        if labels.isin(numbers).all() and len(numbers) == len(rows) == results.n_clusters:
            clusters.X, clusters.numbers = inputs.X, numbers
            clusters.labels_ = numbers.searchsorted(labels.to_numpy(int))
            clusters.dominating_indices_ = rows[np.argsort(clusters.labels_[rows])]
            return clusters
    return None
