"""Sample complexity as scikit-learn estimators (Mei et al., AAAI 2022)."""

from ._clusterer import EpsilonClusterer
from ._overlap import JSOverlapScorer
from ._progress import report_progress
from .neighbors import epsilon_graph

__all__ = ["EpsilonClusterer", "JSOverlapScorer", "epsilon_graph", "report_progress"]
