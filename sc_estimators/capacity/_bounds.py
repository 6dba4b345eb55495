"""The classical bounds, worked out for one data set and put in words."""

from __future__ import annotations

import pandas as pd

from .. import theory
from ._curves import Holdout


def describe_bounds(
    holdout: Holdout, vc_dimension: int, n_models: int, target_error: float
) -> pd.DataFrame:
    """A row for each bound, named after its function in `theory`."""
    d, delta = vc_dimension, holdout.delta
    n_train, n_test = (holdout.split.take(p).worth() for p in (holdout.train, holdout.test))
    task = "" if holdout.split.codes.max() == 1 else ", telling one class from the rest"
    model = f"a model of VC dimension {d:,}"
    rows = {}

    def add(name: str, value: float, meaning: str, vacuous: bool = False) -> None:
        verdict = " This is vacuous: it guarantees nothing." if vacuous else ""
        rows[name] = value, vacuous, meaning + verdict

    bar = float(theory.vc_error_bar(n_train, d, delta))
    add(
        "vc_error_bar",
        bar,
        f"With {n_train:,} training samples, the true error of {model}{task}"
        f"{task and ','} exceeds its training error by at most {bar:.3g}.",
        bar >= 1,
    )
    size = theory.vc_sample_size(d, target_error, delta)
    add("vc_sample_size", size, f"It takes {size:,} samples to bring that to {target_error:g}.")
    most = theory.max_vc_dimension(n_train, target_error, delta)
    add(
        "max_vc_dimension",
        most,
        f"For a gap of {target_error:g}, {n_train:,} samples afford a VC dimension of {most:,}.",
        most == 0,
    )
    size = theory.rule_of_thumb_size(d)
    add("rule_of_thumb_size", size, f"By rule of thumb, {size:,} samples do for {model}.")
    if n_models:
        bar = theory.hoeffding_error_bar(n_test, delta, n_models)
        add(
            "hoeffding_error_bar",
            bar,
            f"With {n_test:,} held-out samples, each of the {n_models:,} accuracies is within "
            f"{bar:.3g} of the true one.",
            bar >= 1,
        )
        size = theory.holdout_size(target_error, delta, n_models)
        add("holdout_size", size, f"{size:,} held-out samples make that {target_error:g}.")
    columns = ["value", "vacuous", "meaning"]
    return pd.DataFrame.from_dict(rows, "index", columns=columns).rename_axis("bound")
