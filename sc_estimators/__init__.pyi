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
from .curation._sampler import ClusterSampler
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
