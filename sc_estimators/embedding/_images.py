"""Decode image files as a viewer shows them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

# Pillow reports a damaged file with any of these, depending on the format.
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)
_SIZE_SAMPLE = 200

# A file's path; or a function that gives an RGB image, such as a crop or a video's frame. It is
# called from several threads, and raises one of UNREADABLE if there is no such image.
Source = str | Callable[[], Image.Image]


def load_image(source: Source, size: int) -> np.ndarray:
    """The whole image as (size, size, 3) uint8.

    It is squeezed rather than cropped: two images that differ only near an edge still differ.
    """
    image = source() if callable(source) else open_image(source, 2 * size)
    return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def open_image(path: str | BinaryIO, enough: int | None = None) -> Image.Image:
    """A file in RGB, upright, on white where transparent; at full size, or with sides `enough`."""
    with Image.open(path) as file:
        if enough is not None:
            file.draft("RGB", (enough, enough))
        image = ImageOps.exif_transpose(file)
    if image.mode[0] in "IF":  # Pillow's own conversion clips deep images at 255.
        levels = np.nan_to_num(np.asarray(image, np.float64), posinf=0).clip(0)
        # 32-bit files do not say what white is: take the first usual level that holds them.
        whites = {"F": (1, 255), "I": (255, 65535)}.get(image.mode, (65535,))
        white = next((w for w in whites if levels.max() < 1.5 * w), levels.max())
        image = Image.fromarray(np.rint(np.minimum(levels / white, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def typical_side(sources: Sequence[Source]) -> int | None:
    """The median longer side of a sample of the images, or None if none of them opens."""
    sides = []
    for source in sorted(sources, key=str)[:: max(len(sources) // _SIZE_SAMPLE, 1)]:
        with suppress(*UNREADABLE), source() if callable(source) else Image.open(source) as image:
            sides.append(max(image.size))
    return int(np.median(sides)) if sides else None
