"""Scale and blend held-out logits, so that their loss reflects the data and not overconfidence."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import minimize
from torch.nn.functional import cross_entropy

_MAX_GAIN = 50.0


def calibrate(
    candidates: list[torch.Tensor], codes: torch.Tensor, weights: torch.Tensor
) -> tuple[np.ndarray, float]:
    """Non-negative gains, one a candidate, that minimise their sum's loss; and that loss.

    `weights` sum to one. The problem is convex, and its one or two unknowns cannot memorise rows.
    """
    stacked = torch.stack(candidates).flatten(1)
    rows = torch.arange(len(codes), device=codes.device)

    def objective(gains: np.ndarray) -> tuple[float, np.ndarray]:
        logits = (stacked.new_tensor(gains) @ stacked).view_as(candidates[0])
        loss = cross_entropy(logits, codes, reduction="none") @ weights
        slopes = logits.softmax(1)
        slopes[rows, codes] -= 1
        return float(loss), (stacked @ (slopes * weights[:, None]).flatten()).double().cpu().numpy()

    count = len(candidates)
    result = minimize(
        objective,
        np.full(count, 1 / count),
        jac=True,
        method="L-BFGS-B",
        bounds=[(0, _MAX_GAIN)] * count,
        options={"ftol": 1e-5, "gtol": 1e-4, "maxiter": 30},
    )
    return result.x, float(result.fun)
