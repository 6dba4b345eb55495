"""How big a model the data needs. Importing this package does not import torch."""

from ._bounds import describe_bounds
from ._curves import (
    Holdout,
    capacity_curve,
    hold_out,
    learning_curve,
    smallest_sufficient,
    wilson_interval,
)
from ._families import EstimatorFamily, Family, check_families
from ._forest import Forest

__all__ = [
    "EstimatorFamily",
    "Family",
    "Forest",
    "Holdout",
    "capacity_curve",
    "check_families",
    "describe_bounds",
    "hold_out",
    "learning_curve",
    "smallest_sufficient",
    "wilson_interval",
]
