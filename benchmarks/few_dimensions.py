"""The ε-graph in 2, 8 and 32 dimensions, against the fastest of the trees."""

import numpy as np
import scipy.sparse as sp
from scipy.spatial import cKDTree
from sklearn.neighbors import NearestNeighbors

from benchmarks import datasets
from benchmarks.timing import best_time, in_new_process, print_machine, print_row, time_and_memory
from sc_estimators import epsilon_graph

DEGREE = 10
SLOW_SECONDS = 20
"""A peer that would take longer is timed on a sample of queries, and scaled."""


def points(rows, dimensions):
    """Real structure: the leading principal components of the embeddings."""
    X = datasets.cifar10(datasets.RESNET)[0]
    directions = np.linalg.svd(X[::10] - X.mean(axis=0), full_matrices=False)[2][:dimensions]
    return (datasets.augmented(X, rows) @ directions.T).astype(float)


def from_pairs(X, eps):
    """SciPy at its best: the quickest tree to build, and each pair found once."""
    tree = cKDTree(X, balanced_tree=False, compact_nodes=False)
    i, j = tree.query_pairs(eps, output_type="ndarray").T
    entries = np.ones(2 * len(i), bool), (np.append(i, j), np.append(j, i))
    return sp.csr_matrix(entries, (len(X), len(X)))


def peers(X, eps):
    """Seconds for each peer, and whether they were scaled."""
    searches = {"`cKDTree`, threads": lambda q: cKDTree(X).query_ball_point(q, eps, workers=-1)}
    for algorithm in ("kd_tree", "ball_tree"):
        model = NearestNeighbors(radius=eps, algorithm=algorithm, n_jobs=-1)
        searches[f"`{algorithm}`"] = lambda q, model=model: model.fit(X).radius_neighbors_graph(q)
    times, queries = {}, 1000 if X.size < 10**7 else 200
    for name, search in searches.items():
        built, sampled = (best_time(lambda n=n, s=search: s(X[:n]), 1)[0] for n in (1, queries))
        times[name] = built + (sampled - built) * len(X) / queries, True
        if times[name][0] < SLOW_SECONDS:
            times[name] = best_time(lambda s=search: s(X), 2)[0], False
    if (quickest := min(times.values())[0]) < 5 * SLOW_SECONDS:  # It cannot take a sample.
        seconds, graph = best_time(lambda: from_pairs(X, eps), 3 if quickest < 5 else 1)
        assert abs(graph.nnz - epsilon_graph(X, eps).nnz) <= 2  # It joins a pair at exactly ε.
        times["`cKDTree.query_pairs`"] = seconds, False
    return times


def case(rows, dimensions):
    X = points(rows, dimensions)
    eps = datasets.eps_for_degree(X, DEGREE, queries=1000)
    epsilon_graph(X[:5000], eps)  # Loads the kernels.
    ours, memory, graph = time_and_memory(lambda: epsilon_graph(X, eps), 5 if rows < 10**6 else 2)
    name, (seconds, is_scaled) = min(peers(X, eps).items(), key=lambda item: item[1])
    cells = f"{graph.nnz / rows:.0f}", f"{ours:.3g} s", f"{memory:.2f} GiB", name
    return *cells, f"{'about ' * is_scaled}{seconds:.3g} s ({seconds / ours:.1f}×)"


def main():
    print_machine()
    names = "Columns", "Rows", "Mean degree", "Ours", "Memory", "Fastest tree", "Its time"
    print_row(*names, header=True)
    for dimensions in (2, 8, 32):
        for rows in (10**3, 10**4, 10**5, 10**6):
            print_row(dimensions, f"{rows:,}", *in_new_process(case, rows, dimensions))


if __name__ == "__main__":
    main()
