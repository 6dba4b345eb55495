"""A classifier whose held-out loss measures how far classes overlap.

Importing this package does not import torch; training does.
"""

from ._divergence import pairwise_cross_entropy, sample_losses
from ._features import standardise
from ._folds import FOLDS, plan_folds

__all__ = ["FOLDS", "pairwise_cross_entropy", "plan_folds", "sample_losses", "standardise"]
