"""A classifier whose held-out loss measures how far classes overlap.

Importing this package does not import torch; training does.
"""

from ._divergence import pairwise_cross_entropy, sample_losses
from ._features import standardise
from ._folds import FOLDS, assign_folds

__all__ = ["FOLDS", "assign_folds", "pairwise_cross_entropy", "sample_losses", "standardise"]
