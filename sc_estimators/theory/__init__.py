"""Closed-form bounds on model capacity and sample size.

`_dominating` holds the results of Mei et al. (AAAI 2022), and `_generalization` the VC and
Hoeffding bounds. Nothing is fitted: numbers go in and numbers come out.
"""

from ._dominating import (
    clique_lower_bound,
    cluster_lower_bound,
    log_capacity_lower_bound,
    log_capacity_upper_bound,
)
from ._generalization import (
    DELTA,
    hoeffding_error_bar,
    hoeffding_probability,
    holdout_size,
    linear_vc_dimension,
    max_vc_dimension,
    polynomial_bound,
    rule_of_thumb_size,
    sauer_bound,
    tradeoff_curve,
    vc_error_bar,
    vc_sample_size,
)

__all__ = [
    "DELTA",
    "clique_lower_bound",
    "cluster_lower_bound",
    "hoeffding_error_bar",
    "hoeffding_probability",
    "holdout_size",
    "linear_vc_dimension",
    "log_capacity_lower_bound",
    "log_capacity_upper_bound",
    "max_vc_dimension",
    "polynomial_bound",
    "rule_of_thumb_size",
    "sauer_bound",
    "tradeoff_curve",
    "vc_error_bar",
    "vc_sample_size",
]
