"""Measure the variants of a dataset at one ε."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri
from sklearn.base import clone

from .. import CapacityProbe, EpsilonClusterer, JSOverlapScorer, VariantDisplay
from .._validation import SHARED_OPTIONS, encode_labels
from ..theory import DELTA
from ._variant import Variant, check_variants

_PROBE = CapacityProbe()
_CAPACITIES = {"forest": "forest_size", "mlp": "mlp_width"}
# The variance of Fisher's z of a rank correlation is about this over n − 3.
_RANK_VARIANCE = 1.06


@dataclass(frozen=True, eq=False, repr=False)
class VariantComparison:
    """What `compare_variants` found.

    Attributes
    ----------
    table : DataFrame
        A row for each variant. `docs/studies.md` lists the columns.
    curves : DataFrame
        `CapacityProbe.curves_`, with each row's `variant`.
    eps : float
    notes : list of str
        What the estimators warned of.
    """

    table: pd.DataFrame
    curves: pd.DataFrame
    eps: float
    notes: list[str]

    def plot(self) -> VariantDisplay:
        """Draw the table as bars, above the capacity curves."""
        return VariantDisplay(self.table, self.curves).plot()

    def correlation(self, capacity: str = "tree_nodes") -> pd.Series:
        """Spearman's `correlation` of clusters with a column, with a 95% interval `low` to `high`.

        The interval is Fisher's, and takes the variants for independent draws.
        """
        ranks = self.table[["clusters", capacity]].dropna().rank()
        rho, spare = ranks.corr().iloc[0, 1], len(ranks) - 3
        reach = -ndtri(DELTA / 2) * np.sqrt(_RANK_VARIANCE / spare) if spare > 0 else np.inf
        # A perfect order counts as one with half a swap, or its interval would have no width.
        most = 1 - 6 / max(len(ranks) ** 3 - len(ranks), 6)
        low, high = np.tanh(np.arctanh(np.clip(rho, -most, most)) + np.array([-reach, reach]))
        return pd.Series({"correlation": rho, "low": min(low, rho), "high": max(high, rho)})

    def __repr__(self) -> str:
        return "\n".join([f"At ε = {self.eps:.3g}:", repr(self.table.round(3)), *self.notes])


def compare_variants(
    variants: Mapping[str, Any],
    eps: float | str = "auto",
    *,
    critic: Any = "auto",
    forest_sizes: Sequence[int] = _PROBE.forest_sizes,
    mlp_widths: Sequence[int] = _PROBE.mlp_widths,
    **options: Any,
) -> VariantComparison:
    """Count each variant's clusters at one ε, and measure its capacity, overlap and dispersity.

    Parameters
    ----------
    variants : dict
        From each name to a `Variant` or a tuple (X, y), all in one feature space. One without two
        classes has only its clusters counted.
    eps : float or "auto"
        "auto" is the first variant's.
    critic : str, classifier or None
        As in `JSOverlapScorer`, for the variants that have no logits. None leaves overlap out.
    forest_sizes, mlp_widths : sequence of int
        As in `CapacityProbe`.
    **options
        Other parameters of `EpsilonClusterer`.

    Examples
    --------
    >>> X = np.array([[0.0], [0.4], [5.0], [5.4]])
    >>> found = compare_variants({"near": (X, None), "far": (3 * X, None)}, eps=1.0)
    >>> found.table["clusters"].to_dict()
    {'near': 2, 'far': 4}
    """
    clusterer, probe, scorer = estimators(eps, critic, forest_sizes, mlp_widths, **options)
    named = check_variants(variants)
    widths = {name: np.shape(variant.X)[1:] for name, variant in named.items()}
    if len(set(widths.values())) > 1:
        raise ValueError(f"One ε needs one feature space, but the rows' shapes differ: {widths}.")
    rows, curves = {}, {}
    notes: list[str] = []
    for name, variant in named.items():
        with _noting(name, notes):
            rows[name] = _count(clusterer, variant)
            radii = {"eps": clusterer.eps_, "copy_eps": clusterer.copy_eps_, "n_clusters": None}
            if rows[name]["classes"] > 1:
                rows[name] |= _probe(probe, variant, clusterer)
                curves[name] = probe.curves_
                if scorer is not None:
                    rows[name] |= _score(scorer, variant, clusterer)
            clusterer.set_params(**radii)
    table = pd.DataFrame(list(rows.values()), pd.Index(list(rows), name="variant"))
    parts = [curve.assign(variant=name) for name, curve in curves.items() if len(curve)]
    joined = pd.concat(parts, ignore_index=True) if parts else pd.DataFrame()
    return VariantComparison(table, joined, clusterer.eps_, notes)


def estimators(
    eps: float | str = "auto",
    critic: Any = "auto",
    forest_sizes: Sequence[int] = _PROBE.forest_sizes,
    mlp_widths: Sequence[int] = _PROBE.mlp_widths,
    **options: Any,
) -> tuple[EpsilonClusterer, CapacityProbe, JSOverlapScorer | None]:
    """What `compare_variants` fits, with its parameters checked."""
    clusterer = EpsilonClusterer(eps, **options)
    shared = {name: getattr(clusterer, name) for name in SHARED_OPTIONS}
    probe = CapacityProbe(forest_sizes=forest_sizes, mlp_widths=mlp_widths, **shared)
    scorer = None if critic is None else JSOverlapScorer(critic, **shared)
    clusterer.check_params()
    probe.check_params()
    if scorer is not None:
        scorer.check_params()
    if "precomputed" in (clusterer.metric, critic):
        raise ValueError("Variants are vectors, so nothing is 'precomputed'. Give each its logits.")
    return clusterer, probe, scorer


@contextmanager
def _noting(name: str, notes: list[str]) -> Iterator[None]:
    """Name the variant in an error, and turn its warnings into notes."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        try:
            yield
        except ValueError as error:
            raise ValueError(f"The variant {name!r}: {error}") from error
    for entry in caught:
        if not issubclass(entry.category, UserWarning):
            warnings.warn_explicit(entry.message, entry.category, entry.filename, entry.lineno)
        elif (note := f"{name}: {entry.message}") not in notes:
            notes.append(note)


def _count(clusterer: EpsilonClusterer, variant: Variant) -> dict[str, Any]:
    samples = len(clusterer.fit(variant.X, variant.y).labels_)
    summary = clusterer.summary()
    return {
        "samples": samples,
        "classes": 0 if variant.y is None else len(encode_labels(variant.y, samples)[0]),
        "clusters": clusterer.n_clusters_,
        "lower_bound": clusterer.lower_bound_,
        "max_clique": summary["max_clique"].mean(),
        "max_clique_exact": summary["max_clique_exact"].all(),
    }


def _probe(probe: CapacityProbe, variant: Variant, clusterer: EpsilonClusterer) -> dict[str, Any]:
    probe.fit(variant.X, variant.y, clusterer.copy_labels_)
    row = {"tree_nodes": probe.tree_nodes_, "tree_leaves": probe.tree_leaves_}
    for family, capacity in probe.min_capacity_.items():
        row[_CAPACITIES[family]] = capacity
        row[f"{family}_accuracy"] = probe.curves_.groupby("family")["accuracy"].max()[family]
    return row


def _score(
    scorer: JSOverlapScorer, variant: Variant, clusterer: EpsilonClusterer
) -> dict[str, float]:
    X = variant.X
    if variant.logits is not None:
        X, scorer = variant.logits, clone(scorer).set_params(critic="precomputed")
    pairs = scorer.fit(X, variant.y, clusterer.copy_labels_).pairs()["overlap"]
    means = {
        "loss": scorer.sample_loss_,
        "dispersity": scorer.dispersity_,
        "loss_dispersity": scorer.loss_dispersity_,
        "cluster_dispersity": scorer.cluster_dispersity(clusterer),
    }
    return {
        "overlap": pairs.mean(),
        "max_overlap": pairs.max(),
        **{name: pd.Series(values).mean() for name, values in means.items()},
    }
