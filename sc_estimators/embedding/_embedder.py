"""Batched embedding of image files."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._device import check_device, torch_device
from .._progress import stage
from .._threads import blocks, thread_count, thread_map, torch_threads
from ._images import UNREADABLE, Source, load_image, typical_side

if TYPE_CHECKING:
    from ._networks import Network

DEFAULT_MODEL = "dinov2-small"
PIXELS = "pixels"
_MAX_PIXEL_SIDE = 64
_BATCH_SIZE = 32


class Batch(NamedTuple):
    """Vectors for some of the paths, and the cause for each one that could not be read.

    If none could, `vectors` has shape (0, 0).
    """

    indices: list[int]
    vectors: np.ndarray
    failures: dict[int, str]


class ImageEmbedder:
    """Turn image files into float32 vectors.

    Parameters
    ----------
    model : str
        "dinov2-small", a timm model's name, "torchvision/<name>", or "pixels". Networks give
        unit vectors; "pixels" gives RGB values over 255, at 64 px a side at most.
    size : int, optional
        The side to which images are resized. By default the first call picks it from the
        model and the images. Vectors compare only at one size.
    device : {"auto", "cpu", "cuda"}
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show a progress bar.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        *,
        size: int | None = None,
        device: str = "auto",
        n_jobs: int | None = -1,
        verbose: bool = False,
    ) -> None:
        check_device(device)
        if size is not None and size < 1:
            raise ValueError(f"size must be a positive number of pixels, got {size!r}.")
        self.model = model
        self.size = size
        self._device = device
        self._threads = thread_count(n_jobs)
        self._verbose = verbose

    @cached_property
    def _network(self) -> Network:
        from ._networks import Network  # torch and timm take seconds to import.

        return Network(self.model, torch_device(self._device))

    def batches(self, paths: Sequence[Source]) -> Iterator[Batch]:
        """Embed `paths` in order. A file that cannot be read is reported, and the rest go on."""
        if not len(paths):
            return
        size = self.size = self.size or self.size_for(paths)

        def load(block: slice) -> tuple[dict[int, np.ndarray], dict[int, str]]:
            images, failures = {}, {}
            for index in range(block.start, block.stop):
                try:
                    images[index] = load_image(paths[index], size)
                except UNREADABLE as error:
                    failures[index] = str(error)
            return images, failures

        with stage("Embedding images", len(paths), self._verbose) as advance:
            loaded = thread_map(load, blocks(len(paths), _BATCH_SIZE), self._threads)
            for images, failures in loaded:
                yield Batch(list(images), self._vectors(list(images.values())), failures)
                advance(len(images) + len(failures))

    def size_for(self, paths: Sequence[Source]) -> int:
        """The input size that suits the model and these images."""
        side = typical_side(paths) or _MAX_PIXEL_SIDE
        if self.model == PIXELS:
            return min(side, _MAX_PIXEL_SIDE)
        return self._network.input_side(side)

    def _vectors(self, images: list[np.ndarray]) -> np.ndarray:
        if not images:
            return np.empty((0, 0), np.float32)
        if self.model == PIXELS:
            return np.stack(images).reshape(len(images), -1) / np.float32(255)
        with torch_threads(self._threads):
            return self._network(np.stack(images))
