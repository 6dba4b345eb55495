"""Decode image files as a viewer shows them."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from typing import BinaryIO

import numpy as np
from PIL import Image, ImageOps

from .._resources import check_room
from .._threads import blocks

# Pillow reports a damaged file with any of these, depending on the format.
UNREADABLE = (OSError, ValueError, SyntaxError, EOFError, Image.DecompressionBombError)
_SIZE_SAMPLE = 200
_LARGE_PIXELS, _STRIP_PIXELS = 2**25, 2**20
_one_large_image = threading.Lock()  # Or memory would grow with the threads.

# A file's path; or a function that gives an RGB image, such as a crop or a video's frame. It is
# called from several threads, and raises one of UNREADABLE if there is no such image.
Source = str | Callable[[], Image.Image]
_Box = tuple[int, int, int, int]


def load_image(source: Source, size: int) -> np.ndarray:
    """The whole image as (size, size, 3) uint8.

    It is squeezed rather than cropped: two images that differ only near an edge still differ.
    """
    with nullcontext(source()) if callable(source) else _opened(source, 2 * size) as image:
        return np.asarray(image.resize((size, size), Image.Resampling.BICUBIC))


def open_image(path: str | BinaryIO, enough: int | None = None) -> Image.Image:
    """A file in RGB, upright, on white where transparent; at full size, or with sides `enough`."""
    with _opened(path, enough) as image:
        return image


@contextmanager
def _opened(path: str | BinaryIO, enough: int | None) -> Iterator[Image.Image]:
    with Image.open(path) as file:
        if enough is not None:
            file.draft("RGB", (enough, enough))
        pixels = file.width * file.height
        with _one_large_image if pixels > _LARGE_PIXELS else nullcontext():
            # Pillow holds four bytes a pixel, and turning or converting makes one more image.
            subject = f"An image of {file.width:,} × {file.height:,} pixels"
            check_room(8 * pixels, subject, "Scale it down.")
            ImageOps.exif_transpose(file, in_place=True)
            yield _in_rgb(file)


def _in_rgb(image: Image.Image) -> Image.Image:
    if image.mode[0] in "IF":
        image = _in_8_bits(image)
    if not image.has_transparency_data:
        return image.convert("RGB")
    flat = Image.new("RGB", image.size)
    for box in _strips(image):
        strip = image.crop(box).convert("RGBA")
        flat.paste(Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip), box)
    return flat


def _in_8_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips deep images at 255."""

    def levels(box: _Box) -> np.ndarray:
        return np.nan_to_num(np.asarray(image.crop(box), np.float64), posinf=0).clip(0)

    peak, grey = max(levels(box).max() for box in _strips(image)), Image.new("L", image.size)
    # 32-bit files do not say what white is: take the first usual level that holds them.
    whites = {"F": (1, 255), "I": (255, 65535)}.get(image.mode, (65535,))
    white = next((w for w in whites if peak < 1.5 * w), peak)
    for box in _strips(image):
        strip = np.rint(np.minimum(levels(box) / white, 1) * 255).astype(np.uint8)
        grey.paste(Image.fromarray(strip), box)
    return grey


def _strips(image: Image.Image) -> list[_Box]:
    spans = blocks(image.height, max(_STRIP_PIXELS // image.width, 1))
    return [(0, span.start, image.width, span.stop) for span in spans]


def typical_side(sources: Sequence[Source]) -> int | None:
    """The median longer side of a sample of the images, or None if none of them opens."""
    sides = []
    for source in sorted(sources, key=str)[:: max(len(sources) // _SIZE_SAMPLE, 1)]:
        with suppress(*UNREADABLE), source() if callable(source) else Image.open(source) as image:
            sides.append(max(image.size))
    return int(np.median(sides)) if sides else None
