"""The exact ε-graph against scikit-learn and faiss, on 30,000 rows.

With --without-vnni, run under the variables that docs/benchmarks.md lists, so that no library
uses AVX-512.
"""

import sys
from functools import partial

import faiss
from sklearn.neighbors import radius_neighbors_graph

from benchmarks import datasets
from benchmarks.timing import best_time, print_machine, print_row
from sc_estimators import _device, epsilon_graph


def faiss_edges(X, eps):
    index = faiss.IndexFlatL2(X.shape[1])
    index.add(X)
    return len(index.range_search(X, eps**2)[1]) - len(X)


def main():
    assert not ("--without-vnni" in sys.argv and _device.has_vnni()), __doc__
    print_machine()
    sets = {
        "CIFAR-10, ResNet-18": datasets.cifar10(datasets.RESNET)[0],
        "CIFAR-10, DINOv2": datasets.cifar10(datasets.DINO)[0],
        "Fashion-MNIST pixels": datasets.fashion_mnist()[0],
        "Isotropic noise": datasets.noise()[0],
    }
    print_row("Data", "Mean degree", "Ours", "scikit-learn", "faiss", header=True)
    for name, X in sets.items():
        for degree in (0.2, 30):
            eps = datasets.eps_for_degree(X, degree)
            ours, graph = best_time(partial(epsilon_graph, X, eps))
            theirs, other = best_time(partial(radius_neighbors_graph, X, eps, n_jobs=-1))
            flat, edges = best_time(partial(faiss_edges, X, eps))
            # The peers round differently, so a pair at ε may fall either way.
            assert (graph != other.astype(bool)).nnz <= 2 + 1e-5 * graph.nnz
            assert abs(edges - graph.nnz) <= 4 + 1e-3 * graph.nnz
            peers = (f"{seconds:.3g} s ({seconds / ours:.1f}×)" for seconds in (theirs, flat))
            print_row(
                f"{name}, {X.shape[1]}-d", f"{graph.nnz / len(X):.2g}", f"{ours:.3g} s", *peers
            )


if __name__ == "__main__":
    main()
