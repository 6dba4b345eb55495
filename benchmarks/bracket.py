"""How wide the bracket is, (clusters - lower bound) / clusters, as the graph gets denser.

Each class is fitted alone, at the ε that gives it the mean degree. Counts are the first class's.
"""

from functools import partial

import networkx as nx
import numpy as np
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import pairwise_distances

from benchmarks import datasets
from benchmarks.timing import print_machine, print_row, time_and_memory
from sc_estimators import EpsilonClusterer

DEGREES = (10, 50, 300)


class Complement(nx.Graph):
    """What `greedy_color` reads of a graph's complement, which would take gigabytes to store."""

    def __init__(self, distances, eps):
        super().__init__()
        self.far = distances >= eps
        self.add_nodes_from(range(len(distances)))

    def __getitem__(self, node):
        return np.flatnonzero(self.far[node]).tolist()

    def degree(self, node):
        return self.far[node].sum()


def rivals(distances, eps):
    """Clusters from networkx's greedy colouring, and from scikit-learn's complete linkage."""
    colours = nx.greedy_color(Complement(distances, eps))
    linkage = AgglomerativeClustering(
        None, metric="precomputed", linkage="complete", distance_threshold=eps
    )
    return max(colours.values()) + 1, linkage.fit(distances).n_clusters_


def radii(distances):
    """The ε for each of `DEGREES`, midway between two distances so that rounding cannot matter."""
    ranks = len(distances) * (np.array(DEGREES) + 1)
    least = np.sort(np.partition(distances, ranks[-1], axis=None)[: ranks[-1] + 1])
    return (least[ranks - 1] + least[ranks]) / 2


def measure(name, X, y):
    fits, counts = {degree: [] for degree in DEGREES}, {}
    for label in np.unique(y):
        rows = X[y == label]
        distances = pairwise_distances(rows.astype(np.float64))
        for degree, eps in zip(DEGREES, radii(distances), strict=True):
            seconds, memory, model = time_and_memory(partial(EpsilonClusterer(eps).fit, rows))
            fits[degree].append((model.n_clusters_, model.lower_bound_, seconds, memory))
            if degree not in counts:
                counts[degree] = model.n_clusters_, model.lower_bound_, *rivals(distances, eps)
    for degree in DEGREES:
        clusters, bounds, seconds, memory = np.transpose(fits[degree])
        widths = 1 - bounds / clusters
        figures = [f"{width:.2%}" for width in (widths[0], widths.mean(), widths.max())]
        figures += [f"{np.median(seconds):.2f} s", f"{1024 * memory.max():.0f} MiB"]
        print_row(name, degree, *(f"{count:,}" for count in counts[degree]), *figures)


def main():
    print_machine()
    EpsilonClusterer(1.0).fit(np.random.default_rng(0).random((3000, 16)))  # Load the kernels.
    counts = "Clusters", "Lower bound", "networkx", "Complete linkage"
    print_row(
        "Data", "Mean degree", *counts, "Width", "Mean", "Worst", "Fit", "Memory", header=True
    )
    measure("CIFAR-10, ResNet-18", *datasets.cifar10(datasets.RESNET))
    measure("CIFAR-10, DINOv2", *datasets.cifar10(datasets.DINO))
    measure("Fashion-MNIST pixels", *datasets.fashion_mnist(70_000))
    for dimensions in (2, 8):
        X = np.random.default_rng(0).random((5000, dimensions))
        measure(f"Uniform, {dimensions}-D", X, np.zeros(len(X)))


if __name__ == "__main__":
    main()
