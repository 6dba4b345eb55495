"""The paper's central claim: data with more clusters needs a model of more capacity."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
import pandas as pd

from ... import JSOverlapScorer
from .. import Variant
from ._datasets import CIFAR, FASHION, MNIST
from ._figures import CAPACITY
from ._lab import ATTACKED, AUGMENTED, CNN, NORMAL, PIXELS, Lab
from ._section import Section, agreement
from ._tables import SIMILAR_PAIRS, combinations


def claim(lab: Lab) -> Section:
    """The central claim: clusters against needed capacity"""
    rows, (benches, notes) = {}, lab.at_hand(CIFAR, MNIST, FASHION)
    for bench in benches or [lab[CIFAR]]:
        is_cifar = bench.name == CIFAR
        similar = SIMILAR_PAIRS if is_cifar else _most_alike(bench.variant(NORMAL, CNN))
        for space in (PIXELS, CNN):
            variants = bench.variants(space, (*AUGMENTED, ATTACKED), bench.few)
            variants |= combinations(bench.variant(NORMAL, space), similar, 2 * bench.few)
            found = lab.compare(variants, critic=None)
            alone = replace(found, table=found.table.loc[list(AUGMENTED)])
            rows[f"{bench.title}, {space}"] = {
                "Samples": 10 * bench.few,
                **agreement(found, CAPACITY),
                "Nodes, augmentations alone": agreement(alone, ["tree_nodes"])["tree_nodes"],
            }
    return [
        "Spearman's correlation of clusters with each measure of capacity, and its 95% interval, "
        f"over {len(variants)} variants of equal size: the normal images, each augmentation, PGD, "
        "and the four combinations of Table 3. The paper gives no such figure.",
        pd.DataFrame.from_dict(rows, orient="index").rename_axis("Data"),
        *notes,
    ]


def _most_alike(variant: Variant) -> list[tuple[int, int]]:
    """All classes in pairs, those that overlap most first."""
    overlap = JSOverlapScorer("precomputed").fit(variant.logits, variant.y).overlap_
    left, pairs = np.nan_to_num(overlap) - 2 * np.eye(len(overlap)), []
    for _ in range(len(overlap) // 2):
        first, second = divmod(int(left.argmax()), len(left))
        left[[first, second]] = left[:, [first, second]] = -1
        pairs.append((first, second))
    return pairs
