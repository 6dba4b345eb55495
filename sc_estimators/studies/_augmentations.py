"""Augmentations at ordinary settings, in proportion to an image's size."""

from __future__ import annotations

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from PIL import Image
from torchvision.transforms import InterpolationMode, v2

from .._defaults import RANDOM_STATE
from .._progress import stage
from .._threads import torch_threads
from ._tensors import as_images, seeded

Transform = Callable[[torch.Tensor], Any]
_SMOOTH = InterpolationMode.BILINEAR
_MAKERS: dict[str, Callable[[int, int], Transform]] = {
    "crop": lambda height, width: v2.RandomCrop((height, width), [width // 8, height // 8]),
    "flip": lambda *_: v2.RandomHorizontalFlip(),
    "affine": lambda *_: v2.RandomAffine(0, (0.1, 0.1), (0.9, 1.1), 10, _SMOOTH),
    "rotation": lambda *_: v2.RandomRotation(15, _SMOOTH),
    "cutout": lambda height, width: v2.RandomErasing(1, (0.25, 0.25), (height / width,) * 2),
    "noise": lambda *_: v2.GaussianNoise(sigma=0.1),
}
AUGMENTATIONS = tuple(_MAKERS)


def augment(
    images: Any,
    transform: str | Transform,
    *,
    verbose: bool = False,
    random_state: Any = RANDOM_STATE,
) -> torch.Tensor:
    """A copy of the images, each transformed once, with a random draw of its own.

    Parameters
    ----------
    images : array-like of shape (n, height, width), or with 1 or 3 channels first or last
        Bytes, or floats from 0 to 1.
    transform : str or callable
        One of `AUGMENTATIONS`; or a function, such as a torchvision transform, from a float tensor
        of shape (channels, height, width) to a tensor, an array or a PIL image.
    verbose : bool
        Show a progress bar.
    random_state : int, RandomState or None
        Seeds torch's generator while the transform runs.

    Returns
    -------
    Tensor of shape (n, channels, height, width)
        Floats from 0 to 1.

    Examples
    --------
    >>> augment(torch.ones(5, 8, 8), "cutout").mean()
    tensor(0.7500)
    """
    change, images = resolve(transform), as_images(images)
    changed = []
    with seeded(random_state), torch_threads(1), stage("Augmenting", len(images), verbose) as step:
        for image in images:
            changed.append(change(image))
            step(1)
    if len(shapes := {tuple(image.shape) for image in changed}) > 1:
        raise ValueError(f"The transform must give images of one shape, got {sorted(shapes)[:3]}.")
    return torch.stack(changed)


def resolve(transform: Any) -> Callable[[torch.Tensor], torch.Tensor]:
    """The function of one image that a name or a user's function stands for."""
    if not callable(transform) and not (isinstance(transform, str) and transform in _MAKERS):
        raise ValueError(
            f"An augmentation is a function or one of {', '.join(_MAKERS)}; got {transform!r}."
        )

    def change(image: torch.Tensor) -> torch.Tensor:
        function = transform if callable(transform) else _named(transform, *image.shape[1:])
        changed = function(image.clone())  # It may work in place.
        if isinstance(changed, Image.Image):
            changed = v2.functional.pil_to_tensor(changed)
        elif isinstance(changed, np.ndarray):  # A flipped view has strides that torch refuses.
            changed = changed.copy()
        changed = torch.as_tensor(changed)
        # Interpolation and noise overshoot a little. Values far out are another scale.
        if changed.is_floating_point() and -0.5 < changed.min() <= changed.max() < 1.5:
            changed = changed.clamp(0, 1)
        return as_images(changed[None])[0]

    return change


@lru_cache(64)
def _named(name: str, height: int, width: int) -> Transform:
    return _MAKERS[name](height, width)
