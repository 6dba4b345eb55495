"""The paper's four tables. Its figures are quoted here, and stand in brackets beside ours."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
import pandas as pd
from sklearn.preprocessing import normalize

from .. import Variant, drop_classes, merge_classes
from ._datasets import CIFAR, CIFAR_CLASSES, MNIST
from ._lab import ATTACKED, CNN, NORMAL, PIXELS, Lab, accuracy, first_of_each
from ._section import Section, beside, in_paper_units, orderings


def _quoted(columns: str, **rows: Sequence[float]) -> pd.DataFrame:
    named = {name.replace("_", " "): row for name, row in rows.items()}
    return pd.DataFrame.from_dict(named, orient="index", columns=columns.split())


_TABLE_1 = {PIXELS: {MNIST: 0.536, CIFAR: 0.825}, CNN: {MNIST: 0.641, CIFAR: 0.889}}
_GAUSSIAN_SIMILARITY = 0.308
_TABLE_2 = _quoted(
    "lower_bound max_clique tree_nodes tree_leaves",
    normal=(493.2, 60.4, 4993, 2497),
    crop=(636.1, 18.3, 5251, 2626),
    flip=(492.7, 60.4, 4995, 2498),
    affine=(564.3, 28.6, 5063, 2532),
    rotation=(579.6, 28.2, 5135, 2575),
    cutout=(730.0, 15.6, 5303, 2652),
)
_TABLE_3 = _quoted(
    "tree_nodes tree_leaves forest_accuracy mlp_accuracy",
    merge_5=(67, 34, 90.2, 93.8),
    keep_5=(23, 12, 95.3, 96.6),
    merge_5_similar=(65, 33, 92.7, 95.3),
    keep_5_similar=(27, 14, 95.1, 96.1),
)
_TABLE_4 = _quoted(
    "tree_nodes forest_accuracy loss loss_dispersity",
    normal=(99, 92.15, 0.296, 0.592),
    PGD=(1835, 47.05, 37.791, 6.889),
)
_PIXEL_EPS, _TEN = 12.0, (10,)
# Of each pair, the first is the one that is kept.
SIMILAR_PAIRS = [
    (CIFAR_CLASSES.index(kept), CIFAR_CLASSES.index(other))
    for kept, other in (
        *(("airplane", "ship"), ("truck", "automobile"), ("bird", "frog")),
        *(("dog", "cat"), ("deer", "horse")),
    )
]


def table_1(lab: Lab) -> Section:
    """Table 1: cosine similarity"""
    rng, y = np.random.default_rng(0), np.arange(10_000) % 2
    cells, (benches, notes) = {}, lab.at_hand(MNIST, CIFAR)
    for mean in ((1, 0), (1, 1)):
        X = rng.normal(size=(len(y), 2)) + np.outer(2 * y - 1, mean)
        cell = f"{_similarity(Variant(X, y)):.3f} ({_GAUSSIAN_SIMILARITY})"
        cells[f"Unit Gaussians at ±{mean}"] = {"Original": cell}
    for bench in benches:
        cells[bench.title] = {
            title: f"{_similarity(bench.variant(NORMAL, space)):.3f} ({row[bench.name]})"
            for title, (space, row) in zip(("Original", CNN), _TABLE_1.items(), strict=True)
        }
    table = pd.DataFrame.from_dict(cells, orient="index").rename_axis("Data")
    return ["The mean cosine similarity of two samples of one class.", table, *notes]


def _similarity(variant: Variant) -> float:
    """The squared sum of n unit vectors is n, plus the products of all pairs."""
    units = pd.DataFrame(normalize(variant.X.astype(float))).groupby(variant.y)
    sizes = units.size()
    return float((((units.sum() ** 2).sum(axis=1) - sizes) / (sizes * (sizes - 1))).mean())


def table_2(lab: Lab) -> Section:
    """Table 2: augmentations, on CIFAR-10's pixels"""
    variants = lab[CIFAR].variants(PIXELS)
    found = lab.compare(variants, eps=_PIXEL_EPS, critic=None, forest_sizes=(), mlp_widths=())
    table = in_paper_units(found)
    rising = _TABLE_2["lower_bound"].drop("flip").sort_values().index
    pairs = [(second, first) for first, second in pairwise(rising)]
    return [
        f"{lab[CIFAR].per_class:,} images a class, at ε = {_PIXEL_EPS:g}. Clusters, their lower "
        "bound and the clique number are means of the classes. The paper's Clusters is the size "
        "of an independent set, so it stands beside our lower bound.",
        beside(table, _TABLE_2, ["clusters", *_TABLE_2]),
        orderings([table], _TABLE_2.drop(columns="tree_leaves"), pairs),
        found.plot().figure_,
    ]


def combinations(
    variant: Variant, similar: Sequence[tuple[int, int]], count: int
) -> dict[str, Variant]:
    """The paper's four ways from ten classes to five, each with `count` rows a class."""
    halves = first_of_each(variant, count // 2)
    whole = first_of_each(variant, count // 2 * 2)
    made = (
        merge_classes(halves.X, halves.y, np.arange(10).reshape(5, 2).tolist()),
        drop_classes(whole.X, whole.y, range(5, 10)),
        merge_classes(halves.X, halves.y, similar),
        drop_classes(whole.X, whole.y, [other for _, other in similar]),
    )
    return dict(zip(_TABLE_3.index, made, strict=True))


def table_3(lab: Lab) -> Section:
    """Table 3: merged and dropped classes of CIFAR-10"""
    bench = lab[CIFAR]
    variants = combinations(bench.variant(NORMAL, CNN), SIMILAR_PAIRS, bench.per_class)
    runs = _seeded_runs(lab, variants)
    merge, keep, merge_similar, keep_similar = variants
    pairs = (merge, keep), (merge_similar, keep_similar), (merge, merge_similar)
    return [
        f"CNN features of {bench.per_class:,} images in each of five classes, as the mean of "
        f"{len(runs)} seeds. The forest has ten trees and the MLP ten hidden units. Their accuracy "
        "is on a held-out fifth.",
        beside(_mean(runs), _TABLE_3, ["clusters", *_TABLE_3, "dispersity"]),
        orderings(runs, _TABLE_3.drop(columns="tree_leaves"), [*pairs, (keep, keep_similar)]),
    ]


def table_4(lab: Lab) -> Section:
    """Table 4: adversarial examples on CIFAR-10"""
    bench = lab[CIFAR]
    variants = bench.variants(CNN, (NORMAL, ATTACKED), bench.few)
    runs = _seeded_runs(lab, variants)
    before, after = map(accuracy, variants.values())
    return [
        f"CNN features of {bench.few:,} images a class, as the mean of {len(runs)} seeds. "
        f"{lab.size.attack_steps} steps of PGD within {bench.radius * 255:g}/255 take the network "
        f"from {before:.1%} to {after:.1%}. The paper's Overlap is a cross-entropy, so it stands "
        "beside our loss.",
        beside(_mean(runs), _TABLE_4, ["clusters", *_TABLE_4, "overlap"]),
        orderings(runs, _TABLE_4, [(ATTACKED, NORMAL)]),
    ]


def _seeded_runs(lab: Lab, variants: dict[str, Variant]) -> list[pd.DataFrame]:
    """A table for each seed, which draws the held-out rows and the models anew."""
    settings = {"forest_sizes": _TEN, "mlp_widths": _TEN, "critic": "linear"}
    seeds = range(lab.size.seeds)
    return [in_paper_units(lab.compare(variants, random_state=s, **settings)) for s in seeds]


def _mean(runs: list[pd.DataFrame]) -> pd.DataFrame:
    return pd.concat(runs).groupby(level=0, sort=False).mean()
