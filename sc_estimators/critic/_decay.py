"""Weight decay for the first layer, which is what keeps a network from memorising noise."""

from __future__ import annotations

from collections.abc import Callable

import torch

from ._networks import LINEAR, Networks

STEPS_BETWEEN = 4
# A step's decay is the first number times the columns over the rows, up to the second. A network
# narrower than `_WIDE` cannot memorise much, and decays less.
_DECAY, _MAX_DECAY, _WIDE = 0.2, 0.01, 32
_STANDS_OUT, _SELECTIVE_GAIN, _MAX_LOSS = 5.0, 2.5, 0.2


def decay(networks: Networks, n_rows: int, haste: float, selective: bool) -> Callable[[], None]:
    """The function that shrinks the networks' weights in place, every `STEPS_BETWEEN` steps.

    `selective` is for MLPs of one width. Once a network leans on a few columns far more than on
    the rest, as where a shape hides among columns of noise, the less used ones decay the faster.
    """
    weights, count = networks.weights, len(networks.widths)
    rate = haste * STEPS_BETWEEN * min(_DECAY * networks.n_features / n_rows, _MAX_DECAY)
    shares = [1 if width == LINEAR else min(width / _WIDE, 1) for width in networks.widths]
    by_unit = [s for s, size in zip(shares, networks.units, strict=True) for _ in range(size)]
    retention = 1 - rate * weights.new_tensor(by_unit)[:, None]

    def shrink_evenly() -> None:
        weights.mul_(retention)

    def shrink_selectively() -> None:
        own = weights.view(count, -1, networks.n_features)
        uses = own.square().sum(1, keepdim=True) + 1e-12
        quartile = uses.kthvalue(max(3 * networks.n_features // 4, 1), 2, keepdim=True).values
        is_sparse = uses.amax(2, keepdim=True) > _STANDS_OUT * quartile
        factors = torch.where(is_sparse, _SELECTIVE_GAIN * uses.mean(2, keepdim=True) / uses, 1.0)
        own.mul_(1 - (rate * factors).clamp(max=haste * _MAX_LOSS))

    return shrink_selectively if selective else shrink_evenly
