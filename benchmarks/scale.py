"""Time and peak memory at scale: many rows, dense graphs, sweeps, added rows, and a Dask cluster.

Name the parts to run, or none for all: rows, dense, sweeps, growth, cluster.
"""

import os
import signal
import sys
import tempfile
import threading
from pathlib import Path

import joblib
import numpy as np
from scipy.spatial.distance import cdist
from sklearn.neighbors import NearestNeighbors

from benchmarks import datasets
from benchmarks.timing import best_time, in_new_process, print_machine, print_row, time_and_memory
from sc_estimators import EpsilonClusterer

QUERIES, CHECKED = 4000, 100


def embeddings(rows):
    return datasets.augmented(datasets.cifar10(datasets.RESNET)[0], rows)


def scikit_learn_seconds(X, eps):
    """Its time for the graph alone, scaled from a sample of queries."""
    search, queries = NearestNeighbors(radius=eps, n_jobs=-1).fit(X), X[:: len(X) // QUERIES]
    repeats = 2 if len(X) < 10**6 else 1
    return (
        best_time(lambda: search.radius_neighbors_graph(queries), repeats)[0]
        * len(X)
        / len(queries)
    )


def check(c, X):
    """On sampled rows, brute force gives the same degrees, cliques and certificate."""
    step = max(len(c.independent_indices_) // (CHECKED // 2), 1)
    rows = np.append(np.arange(0, len(X), 2 * len(X) // CHECKED), c.independent_indices_[::step])
    parts = np.array_split(np.arange(len(X)), len(X) // 20_000 + 1)
    close = np.hstack([cdist(X[rows], X[part]) < c.eps_ for part in parts])
    assert np.array_equal(close.sum(axis=1) - 1, c.degrees_[rows])
    assert close[c.labels_[rows, None] == c.labels_].all()
    is_independent = np.isin(rows, c.independent_indices_)
    assert (close[is_independent][:, c.independent_indices_].sum(axis=1) == 1).all()


def fit(X, eps, **options):
    """Seconds, and the cells that describe a checked fit."""
    EpsilonClusterer(eps, **options).fit(X[:5000])  # Loads the kernels.
    repeats = 3 if len(X) <= 10**5 else 1
    seconds, memory, c = time_and_memory(lambda: EpsilonClusterer(eps, **options).fit(X), repeats)
    check(c, X)
    bracket = f"{c.lower_bound_:,} to {c.n_clusters_:,}"
    return seconds, (f"{c.degrees_.mean():,.1f}", bracket, f"{seconds:.3g} s", f"{memory:.2f} GiB")


def many_rows(count, is_mapped):
    X = embeddings(count)
    eps = datasets.eps_for_degree(X, 2)
    peer = scikit_learn_seconds(X, eps)
    with tempfile.TemporaryDirectory() as folder:
        options, name = {}, f"{count:,}"
        if is_mapped:
            np.save(path := Path(folder, "X.npy"), X.astype(np.float16))
            X, options = np.load(path, mmap_mode="r"), {"max_memory": "512 MiB"}
            X.view(np.uint8).max()  # The file's own pages are input, not working memory.
            name += ', a float16 map, `"512 MiB"`'
        seconds, cells = fit(X, eps, **options)
    return name, *cells, f"{peer:,.{int(peer < 100)}f} s ({peer / seconds:.0f}×)"


def rows():
    print_row("Rows", "Mean degree", "Bracket", "Time", "Memory", "scikit-learn", header=True)
    for count, is_mapped in ((10**4, False), (10**5, False), (10**6, False), (10**6, True)):
        print_row(*in_new_process(many_rows, count, is_mapped))


def dense_case(name):
    X = embeddings(180_000 if "2-D" in name else 200_000)
    peer = scikit_learn_seconds(X, datasets.eps_for_degree(X, 2))
    if "2-D" in name:
        X, eps = np.random.default_rng(0).random((len(X), 2)), 0.145
    elif "half" in name:
        eps = float(np.median(cdist(X[:1000], X[1000:2000])))
    else:  # These unit rows all lie within 1.8 of each other.
        eps = 1.8 if "just" in name else 5.0
    seconds, cells = fit(X, eps)
    return f"{len(X):,} {name}", *cells, f"{peer:.0f} s ({peer / seconds:.1f}×)"


def dense():
    names = "× 512, all well within ε", "× 512, all just within ε", "× 512, half of all pairs"
    print_row("Rows", "Mean degree", "Bracket", "Time", "Memory", "Sparse case", header=True)
    for name in (*names, "2-D points"):
        print_row(*in_new_process(dense_case, name))


def sweep_case(count, has_labels, lowest, highest):
    X, y = datasets.cifar10(datasets.RESNET)
    X, y = X[:: len(X) // count], y[:: len(X) // count] if has_labels else None
    radii = np.linspace(*(datasets.eps_for_degree(X, degree) for degree in (lowest, highest)), 20)
    single, c = best_time(lambda: EpsilonClusterer(radii[-1]).fit(X, y))
    seconds, memory, table = time_and_memory(lambda: c.sweep(X, y, radii), 3)
    name = f"{count:,}{', by class' * has_labels}"
    degrees = "{:.2g} to {:.3g}".format(*table["mean_degree"].iloc[[0, -1]])
    excess = f"{table['clusters'].iloc[-1] / c.n_clusters_ - 1:.1%}"
    times = f"{single:.3g} s", f"{seconds:.3g} s ({seconds / single:.1f} fits)"
    return name, degrees, *times, f"{memory:.2f} GiB", excess


def sweeps():
    print_row("Rows", "Mean degrees", "One fit", "20 values", "Memory", "Excess", header=True)
    cases = [(3000, False, 0.1, 50), (30_000, False, 0.1, 5), (30_000, False, 0.1, 50)]
    for case in (*cases, (30_000, False, 20, 50), (30_000, True, 0.1, 50)):
        print_row(*in_new_process(sweep_case, *case))


def growth():
    X = embeddings(200_000)
    eps = datasets.eps_for_degree(X, 2)
    EpsilonClusterer(eps).fit(X[:70_000]).partial_fit(X[-9000:])  # Loads the kernels.
    whole, refit = best_time(lambda: EpsilonClusterer(eps).fit(X), 1)
    print_row(
        "Added", "`partial_fit`", "Memory", "Bracket", "A new fit", "Its bracket", header=True
    )
    for added in (2000, 20_000):
        c = EpsilonClusterer(eps).fit(X[:-added])
        seconds, memory, _ = time_and_memory(lambda c=c, added=added: c.partial_fit(X[-added:]))
        check(c, X)
        ours, theirs = (f"{m.lower_bound_:,} to {m.n_clusters_:,}" for m in (c, refit))
        cells = f"{seconds:.3g} s", f"{memory:.2f} GiB", ours, f"{whole:.3g} s", theirs
        print_row(f"{added:,} of {len(X):,}", *cells)


def cluster():
    from distributed import Client, LocalCluster

    X = embeddings(300_000)
    eps = datasets.eps_for_degree(X, 2)
    print_row("300,000 × 512", "Time", "Memory here", "Same result", header=True)

    def run(name, X, expected=None):
        seconds, memory, c = time_and_memory(lambda: EpsilonClusterer(eps).fit(X))
        names = "labels_", "degrees_", "dominating_indices_", "independent_indices_", "copy_labels_"
        same = all(np.array_equal(getattr(c, n), getattr(expected or c, n)) for n in names)
        print_row(name, f"{seconds:.3g} s", f"{memory:.2f} GiB", "yes" if same else "NO")
        return c

    expected = run("One process, two threads", X)
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with (
        tempfile.TemporaryDirectory() as folder,
        LocalCluster(host="127.0.0.1", silence_logs=50, **options) as workers,
        Client(workers) as client,
        joblib.parallel_config(backend="dask"),
    ):
        np.save(path := Path(folder, "X.npy"), X)
        mapped = np.load(path, mmap_mode="r")
        mapped.max()
        EpsilonClusterer(eps).fit(mapped[:70_000])  # The workers load the kernels.
        run("Two workers, a shared memory map", mapped, expected)
        run("Two workers, an array", X, expected)
        pid = min(client.run(os.getpid).values())
        threading.Timer(5, os.kill, (pid, signal.SIGKILL)).start()
        run("The same, one killed after 5 s", X, expected)
        assert pid not in client.run(os.getpid).values()


def main():
    print_machine()
    for part in (rows, dense, sweeps, growth, cluster):
        if part.__name__ in sys.argv or len(sys.argv) == 1:
            part()
            print()


if __name__ == "__main__":
    main()
