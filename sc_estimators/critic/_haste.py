"""Fewer and longer steps for few rows.

Short steps pay where there is detail to fit: in many rows, or along a winding border in few
columns. Few rows in many columns hold none, so there a network takes longer ones, and is kept
from memorising by a stronger decay.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

from ._networks import LINEAR

_MOST, _FEW_ROWS, _FEW_COLUMNS = 3.0, 3000, 32
_NARROW = 8
_LEAST_GAIN = 1e-3


class Haste(NamedTuple):
    """How many ordinary steps one stands for, and the factors on each layer's rate and the decay.

    All are 1 from `_FEW_ROWS` up, and up to `_FEW_COLUMNS`.
    """

    steps: float = 1
    first_layer: float = 1
    second_layer: float = 1
    decay: float = 1

    @classmethod
    def of(cls, shape: Sequence[int], widths: Sequence[int]) -> Haste:
        n_rows, n_features = shape
        steps = max(min(_MOST, _FEW_ROWS / n_rows, n_features / _FEW_COLUMNS), 1)
        if LINEAR in widths:
            return cls(steps, steps, 1, steps)
        # A logit is a sum over the hidden units. With few of them it is the second layer that has
        # far to go, so that takes the haste from the first.
        second = max(min(_NARROW / max(widths), 1) * steps**2, 1)
        first = steps / math.sqrt(second)
        return cls(steps, first, second, steps * math.sqrt(first))

    @property
    def least_gain(self) -> float:
        """The fall in a held-out loss that is worth more steps. Few rows measure it roughly."""
        return _LEAST_GAIN * self.steps**1.5
