"""Vectors of augmented pictures, which exist only in memory."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numpy as np
from PIL import Image
from torchvision.transforms.v2.functional import pil_to_tensor, to_pil_image

from sc_estimators import report_progress
from sc_estimators._progress import stage
from sc_estimators._threads import blocks, thread_count, thread_map, torch_threads
from sc_estimators._validation import draw_seed
from sc_estimators.embedding import UNREADABLE, Source, open_image
from sc_estimators.studies import Variant
from sc_estimators.studies._tensors import seeded

from ._database import dataset_of
from ._embedding import outcomes, pictures
from ._fields import mark_of
from ._inputs import Inputs
from ._items import EMBEDDABLE, place_of
from ._models import embedder_for
from ._pictures import Reader

ORIGINAL = "original"
_ITEMS_AT_ONCE, _ZOO_SIDE = 64, 512


def embed_augmented(
    inputs: Inputs,
    rows: np.ndarray,
    transforms: dict[str, Any],
    model: Any,
    is_runs: bool,
    random_state: Any,
    settings: dict[str, Any],
) -> tuple[dict[str, Variant], list[str]]:
    """These rows as they are and after each transform, and any notes.

    `is_runs` says that `inputs.X` came from `model`, so that the originals may need no embedding.
    """
    samples = inputs.samples
    if samples.media_type not in (*EMBEDDABLE, "mixed"):
        raise ValueError(f"Samples of type {samples.media_type!r} have no images to augment.")
    found, reader = pictures(samples, place_of(samples)), Reader()
    rows = np.array(sorted(rows, key=lambda row: found[inputs.ids[row]][:2]))
    sources = {row: found[inputs.ids[row]].sources(reader) for row in rows}
    embedder = embedder_for(model, **settings)
    if is_runs and (field := inputs.vectors.field_name):
        embedder.size = (mark_of(dataset_of(samples), field) or {}).get("size")
    embedder.size = embedder.size or embedder.size_for([own[0] for own in sources.values()])
    # A zoo model saw the run's images at full size, so shrinking would pass for an augmentation.
    changes = (
        transforms if is_runs and embedder.size else {ORIGINAL: lambda image: image} | transforms
    )
    seeds = np.random.default_rng(draw_seed(random_state)).integers(2**31, size=len(rows))

    def load(row: int) -> list[Image.Image]:
        with suppress(*UNREADABLE):
            return [_shrunk(source, embedder.size) for source in sources[row]]
        return []

    vectors: dict[str, dict[int, Any]] = {name: {} for name in changes}
    with stage("Embedding augmented images", len(rows), settings["verbose"]) as advance:
        for block in blocks(len(rows), _ITEMS_AT_ONCE):
            loaded = list(thread_map(load, rows[block], thread_count(settings["n_jobs"])))
            for name, change in changes.items():
                items = [
                    (row, [_changed(image, change, seed) for image in images])
                    for row, images, seed in zip(rows[block], loaded, seeds[block], strict=True)
                ]
                with report_progress(lambda *_: None):
                    vectors[name].update(outcomes(embedder, items))
            advance(len(loaded))
    kept = [row for row in rows if all(np.ndim(own.get(row, "")) for own in vectors.values())]
    if not kept:
        raise ValueError(f"No image could be read, such as {found[inputs.ids[rows[0]]].path}.")
    y = None if inputs.labels is None else inputs.labels[kept]
    variants = {name: Variant(np.stack([own[r] for r in kept]), y) for name, own in vectors.items()}
    variants = {ORIGINAL: Variant(inputs.X[kept], y)} | variants
    lost = len(rows) - len(kept)
    return variants, [f"Left out, as their images cannot be read: {lost:,}."] * bool(lost)


def _shrunk(source: Source, side: int | None) -> Image.Image:
    """No larger than the model sees it, or noise would be averaged away on the way there."""
    image = source() if callable(source) else open_image(source, 2 * (side or _ZOO_SIDE))
    if side is None:  # A zoo model crops or squeezes in its own way, so the shape must stay.
        image.thumbnail((_ZOO_SIDE, _ZOO_SIDE), Image.Resampling.BICUBIC)
        return image
    return image.resize((min(image.width, side), min(image.height, side)), Image.Resampling.BICUBIC)


def _changed(image: Image.Image, change: Callable[[Any], Any], seed: int) -> Source:
    """The frames of a video share a seed, so all are cropped or turned alike."""
    with seeded(int(seed)), torch_threads(1):
        changed = to_pil_image((change(pil_to_tensor(image) / 255) * 255).round().byte())
    return lambda: changed.convert("RGB")
