"""Choose a run's ε: count its clusters at many radii, and cluster it again at one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from sc_estimators import EpsilonClusterer
from sc_estimators._validation import check_radius
from sc_estimators.clustering import check_radii

from ._analysis import run
from ._database import root_dataset
from ._findings import findings_of
from ._inputs import MACHINE_OPTIONS
from ._resuming import Source, clusterer_of, resume
from ._writing import amend_run, unchanged
from .runs import AnalysisResults, plain


def sweep_eps(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    eps_values: Sequence[float] | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Count a run's clusters at many ε, and add that table to it as `eps_curve`.

    The run is chosen as in `probe_capacity`. No sample changes.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    eps_values : list of float, optional
        As in `EpsilonClusterer.sweep`.
    **options
        `device` and `n_jobs`.
    """
    check_radii(eps_values)
    machine = machine_clusterer(verbose, options)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, machine, None, needs_labels=False)
    table = clusterer_of(results, machine).sweep(inputs.X, inputs.labels, eps_values)
    return amend_run(results, {"eps_curve": plain(table)})


def change_eps(
    samples: Any,
    eps: float,
    embeddings: Any = None,
    *,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Cluster a run again at another ε, with its own samples, labels, vectors and options.

    The run is chosen as in `probe_capacity`. It keeps its class overlap, and loses the measures
    that depend on its clusters.

    Parameters
    ----------
    samples, embeddings, key, verbose
        As in `analyze`.
    eps : float
    **options
        `device` and `n_jobs`.
    """
    check_radius(eps, "eps")
    machine = machine_clusterer(verbose, options)
    inputs, earlier = resume(
        Source(samples, embeddings=embeddings, key=key), machine, "per_class", needs_labels=False
    )
    given = {name: value for name, value in earlier.config.options.items() if name != "n_clusters"}
    given["eps"] = eps
    clusterer = clusterer_of(earlier, machine).set_params(eps=eps)
    findings = findings_of(clusterer.fit(inputs.X, inputs.labels), inputs, overlap=False)
    kept = _keep_overlap(findings.record, earlier)
    with unchanged(earlier, verbose):
        results = run(inputs, clusterer, earlier.key, given, findings=findings, kept_fields=kept)
        results.config.automatic_key = earlier.config.automatic_key  # The user has not named it.
        root_dataset(samples).update_run_config(results.key, results.config)
    return results


def _keep_overlap(record: dict[str, Any], earlier: AnalysisResults) -> dict[str, str]:
    """Put in all of a run's overlap that does not depend on its clusters, and return its fields."""
    for name in ("overlap", "overlap_stderr", "overlap_notes", "overlap_options"):
        record[name] = getattr(earlier, name)
    table = record["per_class"] = earlier.per_class | record["per_class"]
    if earlier.overlap is not None:
        table["cluster_dispersity"] = [None] * len(table["class"])
    roles = ("class_overlap", "loss", "confused_with")
    return {role: name for role, name in earlier.config.fields.items() if role in roles}


def machine_clusterer(verbose: bool, options: dict[str, Any]) -> EpsilonClusterer:
    """A clusterer that only says where to work, for a measure that takes the rest from its run."""
    if unknown := sorted(options.keys() - MACHINE_OPTIONS):
        raise TypeError(f"Unexpected arguments: {', '.join(unknown)}. The run's own options serve.")
    return EpsilonClusterer(verbose=verbose, **options)
