"""Projected gradient descent (Madry et al., 2017), as in the paper's Table 4."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import nn

from .._defaults import RANDOM_STATE
from .._progress import stage
from .._threads import blocks
from .._validation import as_numpy, check_radius, describe_rows
from ..theory._arguments import as_count
from ._networks import BATCH_SIZE, Classifier, device_of, evaluating, outputs
from ._tensors import as_images, seeded, with_gradients

RADIUS, STEPS = 8 / 255, 10
_TRAVEL = 2.5  # In radii: enough to cross from any start to any corner.


def pgd(
    images: Any,
    y: Any,
    network: nn.Module,
    *,
    radius: float = RADIUS,
    steps: int = STEPS,
    verbose: bool = False,
    random_state: Any = RANDOM_STATE,
) -> torch.Tensor:
    """A copy of the images, changed so as to raise a network's loss. The network is unchanged.

    Parameters
    ----------
    images : array-like
        As in `augment`.
    y : array-like of shape (n,)
        Classes of a `Classifier`; for any other network, the column of each image's true logit.
    network : torch.nn.Module
        From images of floats from 0 to 1, of shape (n, channels, height, width), to logits.
    radius : float
        No pixel moves farther than this, or leaves the range from 0 to 1.
    steps : int
        From a random start, each moves every pixel by 2.5 × radius / steps.
    verbose, random_state
        As in `augment`.
    """
    check_radius(radius, "radius")
    steps, images = as_count(steps, "steps"), as_images(images)
    with (
        evaluating(network),
        seeded(random_state),
        with_gradients(),
        stage("Attacking", len(images), verbose) as advance,
    ):
        attacked = torch.empty_like(images)
        targets, device = _columns(y, images, network), device_of(network)
        for block in blocks(len(images), BATCH_SIZE):
            low, high = _limits(images[block], radius)
            start = low + torch.rand_like(low) * (high - low)
            x, low, high, truth = (t.to(device) for t in (start, low, high, targets[block]))
            for _ in range(steps):
                x.requires_grad_()
                loss = nn.functional.cross_entropy(network(x.clone()), truth, reduction="sum")
                direction = torch.autograd.grad(loss, x)[0].nan_to_num().sign()
                x = (x.detach() + _TRAVEL * radius / steps * direction).clamp(low, high)
            attacked[block] = x
            advance(len(x))
    return attacked


def _limits(images: torch.Tensor, radius: float) -> tuple[torch.Tensor, ...]:
    """Each pixel's least and greatest value, rounded toward the pixel."""
    exact = images.double()
    ends = [(exact + reach).clamp(0, 1).float() for reach in (-radius, radius)]
    return tuple(end.where((end - exact).abs() <= radius, end.nextafter(images)) for end in ends)


def _columns(y: Any, images: torch.Tensor, network: nn.Module) -> torch.Tensor:
    labels = np.asarray(as_numpy(y))
    if labels.shape != (len(images),):
        raise ValueError(f"There are {len(images):,} images, but y has shape {labels.shape}.")
    is_named = isinstance(network, Classifier)
    classes: Any = network.classes if is_named else range(outputs(network, images[:1]).shape[1])
    columns = pd.Index(classes).get_indexer(labels)
    if (columns < 0).any():
        count, first = describe_rows(columns < 0)
        raise ValueError(
            f"{count} {first} have a label that is none of the network's {len(classes):,} "
            f"classes, which start with {list(classes[:5])}."
        )
    return torch.from_numpy(columns)
