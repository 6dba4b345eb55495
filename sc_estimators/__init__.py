"""Sample complexity as scikit-learn estimators (Mei et al., AAAI 2022)."""

from . import theory
from ._capacity import CapacityProbe
from ._clusterer import EpsilonClusterer
from ._export import to_cugraph, to_networkx
from ._overlap import JSOverlapScorer
from ._progress import report_progress
from .neighbors import epsilon_graph
from .plots import CapacityDisplay, ClusterSizeDisplay, EpsilonCurveDisplay, OverlapDisplay

__all__ = [
    "CapacityDisplay",
    "CapacityProbe",
    "ClusterSizeDisplay",
    "EpsilonClusterer",
    "EpsilonCurveDisplay",
    "JSOverlapScorer",
    "OverlapDisplay",
    "epsilon_graph",
    "report_progress",
    "theory",
    "to_cugraph",
    "to_networkx",
]
