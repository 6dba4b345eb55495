"""Decisions drawn from the measures: budgets, splits, doubtful samples, and more data.

`_sampler` imports torch, so it is left to those who ask for it.
"""

from ._budget import check_budget
from ._comparison import SplitComparison, compare_splits
from ._conflicts import find_conflicts
from ._hard import hardness, rank_hard_samples
from ._saturation import Saturation, measure_saturation
from ._splitter import LeakFreeKFold, make_splits

__all__ = [
    "LeakFreeKFold",
    "Saturation",
    "SplitComparison",
    "check_budget",
    "compare_splits",
    "find_conflicts",
    "hardness",
    "make_splits",
    "measure_saturation",
    "rank_hard_samples",
]
