"""Classifiers whose loss on rows they have not seen measures the data.

Importing this package does not import torch; training does.
"""

from ._critics import Critic, check_critic, make_critic
from ._features import Scaler
from ._folds import FOLDS, Split, deal, split_as_given, split_rows
from ._user_model import UserModel

__all__ = [
    "FOLDS",
    "Critic",
    "Scaler",
    "Split",
    "UserModel",
    "check_critic",
    "deal",
    "make_critic",
    "split_as_given",
    "split_rows",
]
