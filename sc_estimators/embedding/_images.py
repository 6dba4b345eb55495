"""Decode image files as a viewer shows them."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

# Pillow reports a damaged file with any of these, depending on the format.
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)
_SIZE_SAMPLE = 200


def load_image(path: str, size: int) -> np.ndarray:
    """The whole image, upright, on white where transparent, as (size, size, 3) uint8.

    It is squeezed rather than cropped: two images that differ only near an edge still differ.
    """
    with Image.open(path) as file:
        file.draft("RGB", (2 * size, 2 * size))
        image = ImageOps.exif_transpose(file)
    if image.mode[0] in "IF":  # Pillow's own conversion clips deep images at 255.
        levels = np.nan_to_num(np.asarray(image, np.float64), posinf=0).clip(0)
        # 32-bit files do not say what white is: take the first usual level that holds them.
        whites = {"F": (1, 255), "I": (255, 65535)}.get(image.mode, (65535,))
        white = next((w for w in whites if levels.max() < 1.5 * w), levels.max())
        image = Image.fromarray(np.rint(np.minimum(levels / white, 1) * 255).astype(np.uint8))
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return np.asarray(image.convert("RGB").resize((size, size), Image.Resampling.BICUBIC))


def typical_side(paths: Sequence[str]) -> int | None:
    """The median longer side of a sample of the images, or None if none of them opens."""
    sides = []
    for path in sorted(paths)[:: max(len(paths) // _SIZE_SAMPLE, 1)]:
        with suppress(*UNREADABLE), Image.open(path) as image:
            sides.append(max(image.size))
    return int(np.median(sides)) if sides else None
