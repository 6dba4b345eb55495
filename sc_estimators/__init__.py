"""Sample complexity as scikit-learn estimators (Mei et al., AAAI 2022)."""

from typing import Any

from . import theory
from ._capacity import CapacityProbe
from ._clusterer import EpsilonClusterer
from ._coreset import CoresetSelector
from ._coreset_classifier import CoresetClassifier
from ._export import to_cugraph, to_networkx
from ._overlap import JSOverlapScorer
from ._progress import report_progress
from .curation import (
    LeakFreeKFold,
    check_budget,
    compare_splits,
    find_conflicts,
    make_splits,
    measure_saturation,
    rank_hard_samples,
)
from .neighbors import epsilon_graph
from .plots import (
    BudgetDisplay,
    CapacityDisplay,
    ClusterSizeDisplay,
    EpsilonCurveDisplay,
    OverlapDisplay,
    SaturationDisplay,
    VariantDisplay,
)

__all__ = [
    "BudgetDisplay",
    "CapacityDisplay",
    "CapacityProbe",
    "ClusterSampler",
    "ClusterSizeDisplay",
    "CoresetClassifier",
    "CoresetSelector",
    "EpsilonClusterer",
    "EpsilonCurveDisplay",
    "JSOverlapScorer",
    "LeakFreeKFold",
    "OverlapDisplay",
    "SaturationDisplay",
    "VariantDisplay",
    "check_budget",
    "compare_splits",
    "epsilon_graph",
    "find_conflicts",
    "make_splits",
    "measure_saturation",
    "rank_hard_samples",
    "report_progress",
    "theory",
    "to_cugraph",
    "to_networkx",
]


def __getattr__(name: str) -> Any:
    if name != "ClusterSampler":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .curation._sampler import ClusterSampler  # torch takes seconds to import.

    return ClusterSampler
