"""Images as the studies hold them, and torch's random numbers and gradients."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch

from .._resources import check_room
from .._validation import as_numpy, draw_seed

_CHANNELS = (1, 3)
_FEWER = "Use fewer or smaller images."


def as_images(images: Any) -> torch.Tensor:
    """Float32 from 0 to 1, of shape (n, channels, height, width).

    Takes bytes or such floats, with the channels first, last or left out.
    """
    try:
        pixels = np.asarray(as_numpy(images))
    except ValueError as error:
        raise ValueError("The images must all have one size. Resize them first.") from error
    if pixels.ndim == 3:
        pixels = pixels[:, None]
    elif pixels.ndim == 4 and pixels.shape[1] not in _CHANNELS:
        pixels = pixels.transpose(0, 3, 1, 2)
    if pixels.ndim != 4 or pixels.shape[1] not in _CHANNELS or not pixels.size:
        raise ValueError(
            "The images must be of shape (n, height, width), or have 1 or 3 channels before or "
            f"after those two; got {np.shape(images)}."
        )
    white = 1 if pixels.dtype.kind in "fb" else 255
    if not 0 <= pixels.min() <= pixels.max() <= white:
        raise ValueError(
            f"Pixels of type {pixels.dtype} must lie from 0 to {white}, but run from "
            f"{pixels.min():g} to {pixels.max():g}. Scale them, and normalise inside the model."
        )
    check_room(4 * pixels.size * (pixels.dtype != np.float32), "The images, as float32,", _FEWER)
    floats = np.require(pixels, np.float32, ["C", "W"])
    return torch.from_numpy(floats if white == 1 else np.divide(floats, white, out=floats))


@contextmanager
def seeded(random_state: Any) -> Iterator[None]:
    """Seed torch's generator on the CPU, and restore the caller's afterwards."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(draw_seed(random_state))
        yield


@contextmanager
def with_gradients() -> Iterator[None]:
    """Record gradients, whatever the caller has set."""
    with torch.inference_mode(False), torch.enable_grad():
        yield
