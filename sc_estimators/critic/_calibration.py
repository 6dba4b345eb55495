"""Scale and blend held-out logits, so that their loss reflects the data and not overconfidence."""

from __future__ import annotations

import numpy as np
import torch
from scipy.optimize import minimize

_MAX_GAIN = 50.0


def calibrate(
    candidates: list[torch.Tensor], codes: torch.Tensor, weights: torch.Tensor
) -> tuple[np.ndarray, float]:
    """Non-negative gains, one a candidate, that minimise their sum's loss; and that loss.

    `weights` sum to one. The problem is convex, and its one or two unknowns cannot memorise rows.
    """
    # With classes first, the softmax runs along whole rows of memory, which is far faster.
    stacked = torch.stack([logits.T for logits in candidates])
    stacked = stacked - stacked.gather(1, codes.expand(len(stacked), 1, -1))

    def objective(gains: np.ndarray) -> tuple[float, np.ndarray]:
        margins = torch.tensordot(stacked.new_tensor(gains), stacked, 1)
        losses = margins.logsumexp(0)
        slopes = torch.tensordot(stacked, margins.sub_(losses).exp_().mul_(weights), 2)
        return float(losses @ weights), slopes.double().cpu().numpy()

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
