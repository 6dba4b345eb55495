"""Batched embedding of image files."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from .._defaults import DEVICE, N_JOBS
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
# Each CPU thread holds a batch's activations. Larger ones cost more in page faults than they save.
_CPU_BATCH_SIZE, _CPU_BATCH_PIXELS = 16, 4 * 224**2
_BATCHES_PER_TURN = 8
_Loaded = tuple[dict[int, np.ndarray], dict[int, str]]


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
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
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
            for batch in self._embedded(load, len(paths), size):
                yield batch
                advance(len(batch.indices) + len(batch.failures))

    def size_for(self, paths: Sequence[Source]) -> int:
        """The input size that suits the model and these images."""
        side = typical_side(paths) or _MAX_PIXEL_SIDE
        if self.model == PIXELS:
            return min(side, _MAX_PIXEL_SIDE)
        return self._network.input_side(side)

    def _embedded(self, load: Callable[[slice], _Loaded], count: int, size: int) -> Iterator[Batch]:
        """A GPU is fed by threads that decode. On a CPU each thread also runs the network.

        torch's own threads meet after every operation, which wastes most of a busy machine.
        """
        if self.model == PIXELS or self._network.device != "cpu":
            yield from map(self._batch, thread_map(load, blocks(count, _BATCH_SIZE), self._threads))
            return
        pieces = blocks(count, min(max(_CPU_BATCH_PIXELS // size**2, 1), _CPU_BATCH_SIZE))
        for turn in blocks(len(pieces), _BATCHES_PER_TURN * self._threads):
            work = thread_map(lambda piece: self._batch(load(piece)), pieces[turn], self._threads)
            # The limit is the whole program's, so it must not last while the caller runs.
            with torch_threads(1):
                done = list(work)
            yield from done

    def _batch(self, loaded: _Loaded) -> Batch:
        images, failures = loaded
        if not images:
            return Batch([], np.empty((0, 0), np.float32), failures)
        stacked = np.stack(list(images.values()))
        if self.model == PIXELS:
            return Batch(list(images), stacked.reshape(len(images), -1) / np.float32(255), failures)
        return Batch(list(images), self._network(stacked), failures)
