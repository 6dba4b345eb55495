"""The order in which to spend a budget of rows.

`_weights` says which rows a selection should resemble, `_herding` orders one class toward that
target, and `_ranking` merges the classes, so that every prefix is stratified.
"""

from ._interleave import interleave
from ._ranking import budget_count, check_amount, rank_rows
from ._weights import target_weights

__all__ = ["budget_count", "check_amount", "interleave", "rank_rows", "target_weights"]
