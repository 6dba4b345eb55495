"""Plots of the estimators' results. matplotlib is imported only when something is drawn."""

from ._budget import BudgetDisplay
from ._capacity import CapacityDisplay
from ._cluster_sizes import ClusterSizeDisplay
from ._epsilon_curve import EpsilonCurveDisplay
from ._overlap import OverlapDisplay
from ._saturation import SaturationDisplay
from ._variants import VariantDisplay

__all__ = [
    "BudgetDisplay",
    "CapacityDisplay",
    "ClusterSizeDisplay",
    "EpsilonCurveDisplay",
    "OverlapDisplay",
    "SaturationDisplay",
    "VariantDisplay",
]
