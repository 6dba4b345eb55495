"""The checked arguments of a function that searches vectors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._resources import Resources
from .._validation import as_numpy, check_radius
from ..neighbors import Metric, get_metric, graph_resources


class Setting(NamedTuple):
    """How distances are measured, and with what."""

    metric: Metric
    resources: Resources

    @classmethod
    def of(
        cls,
        metric: str | Callable[..., float],
        device: str,
        n_jobs: int | None,
        max_memory: float | str,
        **radii: Any,
    ) -> Setting:
        for name, radius in radii.items():
            check_radius(radius, name, allow_auto=True)
        if metric == "precomputed":
            raise ValueError("This needs vectors, so metric cannot be 'precomputed'.")
        return cls(get_metric(metric), graph_resources(n_jobs, max_memory, device))

    def check(self, X: Any, name: str = "X") -> np.ndarray:
        """The user's rows, on the host."""
        return self.metric.check(as_numpy(X), self.resources, name)
