"""From a critic's held-out logits, and from the rows themselves, to overlap and dispersity."""

from ._cluster_pairs import overlapping_clusters
from ._cross_fitting import Fitted, cross_fit
from ._dispersity import dispersity_of_groups, dispersity_of_losses, halves
from ._divergence import Overlap, measure_overlap
from ._given_logits import logit_columns
from ._modes import dispersity_of_modes

__all__ = [
    "Fitted",
    "Overlap",
    "cross_fit",
    "dispersity_of_groups",
    "dispersity_of_losses",
    "dispersity_of_modes",
    "halves",
    "logit_columns",
    "measure_overlap",
    "overlapping_clusters",
]
