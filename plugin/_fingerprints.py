"""Eight bytes for each sample, by which an update knows the ones that are as a run left them."""

from __future__ import annotations

import base64
from collections.abc import Sequence
from hashlib import blake2b
from itertools import repeat
from typing import Any

import numpy as np

from sc_estimators.neighbors import Points, row_hashes

from ._inputs import Inputs


def fingerprints(inputs: Inputs, clusters: Sequence[Any]) -> str:
    """A hash of each sample's ID, label, vector and cluster number, as the record stores them."""
    return base64.b64encode(_hashes(inputs, clusters).data).decode()


def is_unchanged(inputs: Inputs, clusters: Sequence[Any], stored: str) -> np.ndarray:
    """Whether each sample, with this cluster number, is among the `stored` fingerprints."""
    return np.isin(_hashes(inputs, clusters), np.frombuffer(base64.b64decode(stored), "<u8"))


def _hashes(inputs: Inputs, clusters: Sequence[Any]) -> np.ndarray:
    vectors = row_hashes(Points.of(inputs.X), 1).tolist()
    labels = repeat(None) if inputs.labels is None else inputs.labels.tolist()
    rows = zip(inputs.ids.tolist(), labels, vectors, clusters, strict=False)
    digests = b"".join(blake2b(ascii(row).encode(), digest_size=8).digest() for row in rows)
    return np.frombuffer(digests, "<u8")
