"""Measure whether more samples would bring anything new, and store that in the run."""

from __future__ import annotations

from typing import Any

import sc_estimators
from sc_estimators import EpsilonClusterer

from ._resuming import Source, clusterer_of, resume
from ._writing import amend_run
from .runs import AnalysisResults, plain


def measure_saturation(
    samples: Any,
    label_field: str | None = "auto",
    embeddings: Any = None,
    *,
    model: Any = None,
    patches_field: str | None = None,
    key: str | None = None,
    verbose: bool = True,
    **options: Any,
) -> AnalysisResults:
    """Count each class's clusters against its samples, with the chance that the next one is new.

    The run is chosen as in `probe_capacity`, and gains `saturation`. No sample changes.

    Parameters
    ----------
    samples, label_field, embeddings, model, patches_field, key, verbose
        As in `analyze`.
    **options
        Parameters of `EpsilonClusterer` to use in place of the run's, such as `eps`.
    """
    asked = EpsilonClusterer(verbose=verbose, **options)
    source = Source(samples, label_field, embeddings, model, patches_field, key)
    inputs, results = resume(source, asked, "saturation", needs_labels=False)
    clusterer = asked if "metric" in options else clusterer_of(results, asked).set_params(**options)
    found = sc_estimators.measure_saturation(inputs.X, inputs.labels, **clusterer.get_params())
    record = {**vars(found), "per_class": found.per_class, "options": options}
    return amend_run(results, {"saturation": plain(record)})
