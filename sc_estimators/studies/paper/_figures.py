"""The paper's Figures 2 to 5. It plots their values without listing them, so its findings stand."""

from __future__ import annotations

import pandas as pd

from .. import VariantComparison, tsne
from ._datasets import CIFAR, FASHION, MNIST, SVHN
from ._lab import CNN, PIXELS, Lab
from ._section import Section, agreement, beside, in_paper_units

CAPACITY = ("tree_nodes", "forest_size", "mlp_width")
_ACCURACY = ("forest_accuracy", "mlp_accuracy")


def _results(found: VariantComparison, columns: tuple[str, ...]) -> Section:
    """The variants, and in a last row how each column ranks with their clusters."""
    table = beside(in_paper_units(found), pd.DataFrame(), ["clusters", "lower_bound", *columns])
    table.loc["Rank correlation with clusters"] = pd.Series(agreement(found, columns))
    return [table, found.plot().figure_]


def figure_2(lab: Lab) -> Section:
    """Figure 2: accuracy against capacity, on CIFAR-10's CNN features"""
    bench = lab[CIFAR]
    found = lab.compare(bench.variants(CNN))
    return [
        "The paper finds that augmentations with more clusters need a larger model for the same "
        f"accuracy. {bench.describe()} ε = {found.eps:.3g}.",
        *_results(found, (*CAPACITY, *_ACCURACY)),
    ]


def figure_3(lab: Lab) -> Section:
    """Figure 3: the same after t-SNE"""
    bench = lab[CIFAR]
    section: Section = ["The paper finds the same in two dimensions as in Figure 2."]
    for space in (PIXELS, CNN):
        variants = bench.variants(space, per_class=bench.few)
        mapped = lab.cached(variants, lambda: tsne(variants, verbose=lab.options["verbose"]))  # noqa: B023
        found = lab.compare(mapped, critic=None)
        section.append(f"From {space}, {bench.few:,} images a class, at ε = {found.eps:.3g}:")
        section += _results(found, (*CAPACITY, *_ACCURACY))
    return section


def figure_4(lab: Lab) -> Section:
    """Figure 4: overlap and dispersity, on CIFAR-10's CNN features"""
    found = lab.compare(lab[CIFAR].variants(CNN))
    return [
        "The paper finds that both rise with the clusters. The critic is the network itself. The "
        "paper leaves out crops and flips, on which its network trained. Ours trained on none.",
        _results(found, ("overlap", "loss", "cluster_dispersity"))[0],
    ]


def figure_5(lab: Lab) -> Section:
    """Figure 5: MNIST, SVHN and Fashion-MNIST"""
    section: Section = ["The paper finds clusters, nodes, overlap and dispersity almost aligned."]
    benches, notes = lab.at_hand(MNIST, SVHN, FASHION)
    for bench in benches or [lab[MNIST]]:
        found = lab.compare(bench.variants(CNN), forest_sizes=(), mlp_widths=())
        section.append(f"{bench.describe()} ε = {found.eps:.3g}.")
        section += _results(found, ("tree_nodes", "overlap", "loss", "loss_dispersity"))
    return section + notes
