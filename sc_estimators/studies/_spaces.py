"""Feature spaces: pixels, a network's features, and a t-SNE map of either."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from torch import nn

from .._defaults import RANDOM_STATE
from .._layout import lay_out
from .._validation import check_vectors, draw_seed
from ._networks import Classifier, outputs
from ._tensors import as_images
from ._variant import Variant, check_variants


def embed(
    images: Any, y: Any = None, network: nn.Module | None = None, *, verbose: bool = False
) -> Variant:
    """Images as vectors, with their labels.

    Parameters
    ----------
    images : array-like
        As in `augment`.
    y : array-like of shape (n,), optional
    network : torch.nn.Module, optional
        By default the vectors are the pixels, from 0 to 1. A `Classifier` gives its features, and
        its logits too. Any other module gives its output, as it is.
    verbose : bool
        Show a progress bar.
    """
    images = as_images(images)
    if network is None:
        return Variant(images.flatten(1).numpy(), y)
    if not isinstance(network, Classifier):
        return Variant(outputs(network, images, verbose).numpy(), y)
    features = outputs(network.body, images, verbose)
    logits = pd.DataFrame(outputs(network.head, features).numpy(), columns=network.classes)
    return Variant(features.numpy(), y, logits)


def tsne(
    variants: Mapping[str, Any], *, verbose: bool = False, random_state: Any = RANDOM_STATE
) -> dict[str, Variant]:
    """The variants in two dimensions, without their logits.

    They are laid out together: separate maps have no common scale, so no common ε.
    """
    named = check_variants(variants)
    parts = [check_vectors(variant.X) for variant in named.values()]
    positions = lay_out(np.concatenate(parts), draw_seed(random_state), verbose)[0]
    pieces = np.split(positions, np.cumsum(list(map(len, parts)))[:-1])
    return {name: Variant(X, named[name].y) for name, X in zip(named, pieces, strict=True)}
