"""Models from FiftyOne's zoo, and the user's own, behind the interface of our embedder."""

from __future__ import annotations

import hashlib
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from functools import cached_property
from itertools import islice
from typing import Any

import fiftyone.core.utils as fou
import fiftyone.zoo as foz
import numpy as np
from fiftyone.core.models import Model

from sc_estimators._progress import stage
from sc_estimators._threads import thread_count, thread_map, torch_threads
from sc_estimators._validation import as_numpy
from sc_estimators.embedding import (
    DEFAULT_MODEL,
    PIXELS,
    UNREADABLE,
    ImageEmbedder,
    Source,
    open_image,
)
from sc_estimators.embedding._embedder import Batch

_BATCH_SIZE = 16  # The images are held at full size.
_FINGERPRINT = "#"


def model_name(model: Any) -> str | None:
    """What stored vectors know their model by.

    An object is known by its answers to two fixed images, which any change to its weights, its
    layer or its preprocessing alters.
    """
    if model is None or isinstance(model, str):
        return model
    noise = np.random.default_rng(0).integers(256, size=(2, 192, 256, 3), dtype=np.uint8)
    coarse = noise[1, :5, :3].repeat(64, axis=0).repeat(64, axis=1)
    digest = hashlib.sha256(_embed(_checked(model), [noise[0], coarse]).tobytes()).hexdigest()
    return f"{type(model).__name__}{_FINGERPRINT}{digest[:12]}"


def can_load(name: str) -> bool:
    """Whether a `model_name` is enough to get the model back."""
    return _FINGERPRINT not in name


def zoo_models() -> list[str]:
    """The names of the zoo's models that give vectors."""
    return foz.list_zoo_models(tags="embeddings")


def check_model_name(name: str) -> None:
    """Raise if no model goes by this name, without loading any."""
    if name not in (DEFAULT_MODEL, PIXELS) and not _is_in_zoo(name):
        from sc_estimators.embedding._networks import is_network  # It imports torch.

        if not is_network(name):
            raise ValueError(
                f"Unknown model {name!r}. Use {DEFAULT_MODEL!r}, {PIXELS!r}, a name from the "
                "FiftyOne zoo or from timm.list_models(pretrained=True), or 'torchvision/<name>'."
            )


def embedder_for(model: Any, **settings: Any) -> Any:
    """An `ImageEmbedder`, or its like for a model of FiftyOne's."""
    if not isinstance(model, str):
        return _ZooEmbedder(model, **settings)
    return (_ZooEmbedder if _is_in_zoo(model) else ImageEmbedder)(model, **settings)


def _is_in_zoo(name: str) -> bool:
    is_ours = name in (DEFAULT_MODEL, PIXELS)
    return not is_ours and name.partition("@")[0] in foz.list_zoo_models()


class _ZooEmbedder:
    """The model resizes images in its own way, and its vectors are left as they are."""

    size = None

    def __init__(self, model: Any, device: str, n_jobs: int | None, verbose: bool) -> None:
        self._given, self._device = model, device
        self._threads, self._verbose = thread_count(n_jobs), verbose

    @cached_property
    def _model(self) -> Any:
        if not isinstance(self._given, str):
            return self._given
        try:
            options = {} if self._device == "auto" else {"device": self._device}
            return _checked(foz.load_zoo_model(self._given, **options))
        except Exception as error:  # Downloads and missing packages raise all kinds.
            raise ValueError(f"Could not load the zoo model {self._given!r}: {error}") from error

    def size_for(self, sources: Sequence[Source]) -> None:
        return None

    def batches(self, sources: Sequence[Source]) -> Iterator[Batch]:
        def load(source: Source) -> np.ndarray | str:
            try:
                return np.array(source() if callable(source) else open_image(source))
            except UNREADABLE as error:
                return str(error)

        # Images are at their full size, so they are read ahead singly, and not by the batch.
        loaded = enumerate(thread_map(load, sources, min(self._threads, 4)))
        with stage("Embedding images", len(sources), self._verbose) as advance:
            while batch := dict(islice(loaded, _BATCH_SIZE)):
                failures = {row: cause for row, cause in batch.items() if isinstance(cause, str)}
                images = {row: image for row, image in batch.items() if not isinstance(image, str)}
                with torch_threads(self._threads):
                    vectors = _embed(self._model, list(images.values()))
                yield Batch(list(images), vectors, failures)
                advance(len(images) + len(failures))


def _checked(model: Any) -> Any:
    if not isinstance(model, Model):
        raise ValueError(f"model must be a name or a FiftyOne Model, got a {type(model).__name__}.")
    if not model.has_embeddings:
        raise ValueError(f"This {type(model).__name__} gives no embeddings.")
    if model.media_type != "image":
        raise ValueError(
            "Only models of images can be used here. Fill a field with compute_embeddings, and "
            "name it as the embeddings."
        )
    return model


def _embed(model: Any, images: list[np.ndarray]) -> np.ndarray:
    if not images:
        return np.empty((0, 0), np.float32)
    with ExitStack() as stack:
        if getattr(model, "mode", "") is None:  # It can take videos too, and waits to be told.
            stack.enter_context(fou.SetAttributes(model, mode="image"))
        stack.enter_context(model)
        if model.ragged_batches:
            vectors = np.stack([as_numpy(model.embed(image)) for image in images])
        else:
            vectors = as_numpy(model.embed_all(images))
    return np.asarray(vectors, np.float32).reshape(len(images), -1)
