"""Every feature through each interface, beside what a user would run instead.

It makes temporary datasets in your FiftyOne database, and needs `sample-complexity install` and
the extra `benchmarks`. SC_MNIST is as in `datasets.py`.
"""

import argparse
import logging
import os
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import fiftyone as fo
import fiftyone.brain as fob
import fiftyone.operators as foo
import numpy as np
from sklearn.base import clone

import fiftyone_sample_complexity as fosc
import sc_estimators as sc
from benchmarks import datasets, peers
from benchmarks.fiftyone_io import add_vectors, temporary_dataset
from benchmarks.timing import best_time, print_machine, print_row
from sc_estimators import studies

SMALL, LARGE = 1000, 100_000
QUIET = {"verbose": False}


class Feature(NamedTuple):
    """`peer` holds steps whose times add up. `name` is the SDK's function and the operator's.

    A call skips the samples that hold its results already, so `undo` comes before each that writes.
    """

    title: str
    peer_name: str
    peer: tuple[Callable, ...]
    estimator: Callable | None = None
    name: str | None = None
    arguments: dict | None = None
    params: dict | None = None
    undo: Callable | None = None


def clearing(*roles):
    def clear(dataset):
        dataset.reload()
        fields = dataset.get_run_info("sc").config.fields
        dataset.clear_sample_fields([fields[role] for role in roles if role in fields])

    return clear


def features(X, y):
    """The rows that have the tag "train" come first."""
    fitted, cut, new = sc.EpsilonClusterer().fit(X, y), len(X) * 4 // 5, len(X) // 100
    eps, whole = fitted.eps_, sc.EpsilonClusterer().fit(X)
    grid, merge = fitted.sweep(X, y).index.tolist(), ["4", "9"]
    earlier = np.where(np.arange(len(X)) < new, -1, fitted.labels_)
    dbscan, by_class = (
        partial(peers.dbscan, X, whole.eps_),
        partial(peers.dbscan_by_class, X, y, eps),
    )
    losses, loop = partial(peers.held_out_losses, X, y), partial(peers.capacity, X, y)
    copies = sc.epsilon_graph(X, whole.copy_eps_)
    graph = partial(peers.graph, X, whole.eps_)
    merged = studies.merge_classes(X, y, [merge])
    return [
        Feature(
            "The graph",
            "`radius_neighbors_graph`",
            (graph,),
            partial(sc.epsilon_graph, X, whole.eps_),
        ),
        Feature(
            "A fit at a given ε",
            "DBSCAN",
            (dbscan,),
            lambda: sc.EpsilonClusterer(whole.eps_).fit(X),
        ),
        Feature(
            "A fit that finds its ε", "DBSCAN, given ours", (dbscan,), lambda: clone(whole).fit(X)
        ),
        Feature(
            "Another ε, by class",
            "DBSCAN",
            (by_class,),
            lambda: sc.EpsilonClusterer(eps).fit(X, y),
            "change_eps",
            {"eps": eps},
            undo=partial(fosc.change_eps, eps=0.9 * eps, **QUIET),
        ),
        Feature(
            "Updating 1%",
            "DBSCAN again",
            (by_class,),
            lambda: sc.EpsilonClusterer(eps).refit(X, y, earlier, check=False),
        ),
        Feature(
            "Many ε",
            "DBSCAN on one graph",
            (partial(peers.sweep, X, y, grid),),
            lambda: fitted.sweep(X, y),
            "sweep_eps",
        ),
        Feature(
            "Overlap",
            "An MLP, 5 folds",
            (losses,),
            lambda: sc.JSOverlapScorer().fit(X, y),
            "score_overlap",
            undo=clearing("class_overlap", "loss", "confused_with"),
        ),
        Feature(
            "Capacity",
            "A loop over both grids",
            (loop,),
            lambda: sc.CapacityProbe().fit(X, y),
            "probe_capacity",
        ),
        Feature(
            "A budget of 10%",
            "apricot",
            (partial(peers.coreset, X, y),),
            lambda: sc.CoresetSelector().fit(X, y),
            "select_coreset",
            undo=clearing("rank"),
        ),
        Feature(
            "Accuracy by budget",
            "`learning_curve`",
            (partial(peers.budget_curve, X, y),),
            lambda: sc.check_budget(X, y),
            "check_budget",
        ),
        Feature(
            "Comparing splits",
            "Nearest neighbours",
            (partial(peers.nearest_both_ways, X[:cut], X[cut:]),),
            lambda: sc.compare_splits(X[:cut], X[cut:], y[:cut], y[cut:]),
            "compare_splits",
            undo=clearing("leaked", "uncovered", "nearest_train", "train_distance"),
        ),
        Feature(
            "Making splits",
            "The graph, `StratifiedGroupKFold`",
            (graph, partial(peers.group_folds, X, y, copies)),
            lambda: sc.make_splits(X, y),
            "make_splits",
            {"shares": {"a": 4, "b": 1}},
            {"shares": "a: 4, b: 1"},
            undo=lambda dataset: dataset.untag_samples(["a", "b"]),
        ),
        Feature(
            "Label conflicts",
            "10 nearest neighbours",
            (partial(peers.ten_nearest, X),),
            lambda: sc.find_conflicts(X, y),
            "find_conflicts",
            undo=clearing("conflict", "conflicts_with"),
        ),
        Feature(
            "Hard samples",
            "DBSCAN, an MLP's losses",
            (by_class, losses),
            lambda: sc.rank_hard_samples(X, y),
            "rank_hard_samples",
            undo=clearing("hardness"),
        ),
        Feature(
            "Saturation",
            "DBSCAN on subsets",
            (partial(peers.saturation, X, y, eps),),
            lambda: sc.measure_saturation(X, y),
            "measure_saturation",
        ),
        Feature(
            "The map",
            "t-SNE",
            (partial(peers.layout, X),),
            None,
            "compute_map",
            undo=clearing("map_point"),
        ),
        Feature(
            "A class merge",
            "Those three, twice",
            (by_class, losses, loop) * 2,
            lambda: studies.compare_variants({"as is": (X, y), "merged": merged}),
            "compare_variants",
            {"merge": [merge]},
            {"merge": merge, "augmentations": []},
        ),
        Feature(
            "A sampler's epoch",
            "`WeightedRandomSampler`",
            (partial(peers.weighted_epoch, fitted.labels_),),
            lambda: list(sc.ClusterSampler(fitted)),
        ),
    ]


def on_own_thread(function):
    """A thread that has run torch keeps its OpenMP pool, which halves the next thread's speed.

    Operators work on a thread of their own, and in the App's server no other holds a pool.
    """
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


def operator(name, dataset, params):
    def run():
        context = {"dataset": dataset, "params": params}
        result = foo.execute_operator(f"@sc/sample-complexity/{name}", context)
        result.raise_exceptions()

    return run


def process(*command, **environment):
    options = {"check": True, "capture_output": True, "env": os.environ | environment}
    return lambda: subprocess.run(list(map(str, command)), **options)


def python(program, **environment):
    return process(sys.executable, "-c", program, **environment)


def command(*arguments):
    return process(Path(sys.executable).with_name("sample-complexity"), *arguments)


def cell(seconds, peer):
    return f"{seconds:.3g} s ({peer / seconds:.1f}×)"


class Table:
    """Small inputs take the best of three calls, and large ones one call."""

    def __init__(self, rows):
        self.repeats = 3 if rows < 10 * SMALL else 1
        self.peer = cache(self.time)
        print(f"\n{rows:,} rows\n")
        columns = "Peer", "Its time", "Estimator", "SDK", "Operator", "Command"
        print_row("Feature", *columns, header=True)

    def time(self, function, before=None):
        def once():
            if before is not None:
                before()
            return best_time(function, 1)[0]

        # On one thread, so that a small job does not pay for starting OpenMP's pool each time.
        return on_own_thread(lambda: min(once() for _ in range(self.repeats)))

    def row(self, title, peer_name, peer, extras, calls, before=None):
        """`extras` are what the peer also spends behind each interface."""
        cells = [
            cell(self.time(call, step), peer + extra) if call else ""
            for call, extra, step in zip(calls, extras, [None, *[before] * 3], strict=True)
        ]
        print_row(title, peer_name, f"{peer:.3g} s", *cells)


def main_job(table, dataset, X, folder):
    """The features that have a command too. Brain's distance is cosine, after centring."""
    eps, start = (
        sc.EpsilonClusterer(metric="cosine").fit(X - X.mean(axis=0)).eps_,
        python("import fiftyone.brain as b, fiftyone as f; f.list_datasets()"),
    )
    extras = 0, 0, 0, table.peer(start)
    brain = table.time(lambda: fob.compute_near_duplicates(dataset, eps, embeddings="vectors"))
    calls = (
        None,
        partial(fosc.analyze, dataset, None, "vectors", **QUIET),
        operator("analyze", dataset, {"embeddings": "vectors", "label_field": "$none"}),
        command("analyze", dataset.name, "--embeddings", "vectors", "--no-labels", "--no-app"),
    )

    def delete_run():
        dataset.reload()
        dataset.delete_runs()

    title = "The main job, unlabelled"
    table.row(title, "Brain's near-duplicates", brain, extras, calls, delete_run)

    def delete_some():
        dataset.reload()
        dataset.delete_samples(dataset.take(len(X) // 1000))

    calls = (
        None,
        partial(fosc.update_run, dataset, **QUIET),
        operator("update_run", dataset, {"run": "sc"}),
        command("update", dataset.name),
    )
    table.row("Updating that run", "Brain again", brain, extras, calls, delete_some)

    dataset.reload()
    path, results = Path(folder, "run.csv"), dataset.load_run_results("sc", cache=False)
    fields = ["id", "filepath", *results.config.fields.values()]
    export = {"dataset_type": fo.types.CSVDataset, "labels_path": str(path), "fields": fields}
    calls = (
        None,
        partial(fosc.export_csv, results, path, **QUIET),
        operator("export_csv", dataset, {"run": "sc", "path": str(path)}),
        command("export", dataset.name, "--csv", path),
    )
    remove = partial(path.unlink, missing_ok=True)
    peer = table.time(lambda: dataset.export(**export), remove)
    table.row("A CSV", "FiftyOne's export", peer, extras, calls, remove)
    dataset.delete_run("sc")


def measure(X, y, wanted):
    table = Table(len(X))
    with temporary_dataset() as dataset, tempfile.TemporaryDirectory() as folder:
        dataset.persistent = True
        add_vectors(dataset, X, y)
        dataset[: len(X) * 4 // 5].tag_samples("train")
        dataset.match_tags("train", bool=False).tag_samples("test")
        read = table.time(lambda: np.stack(dataset.values(["ground_truth.label", "vectors"])[1]))
        write = table.time(lambda: dataset.set_values("peer", X[:, 0].tolist()))
        on_own_thread(partial(fosc.analyze, dataset, embeddings="vectors", **QUIET))
        for feature in on_own_thread(partial(features, X, y)):
            if wanted and feature.title not in wanted:
                continue
            calls, arguments = [feature.estimator, None, None, None], feature.arguments or {}
            if name := feature.name:
                calls[1] = partial(getattr(fosc, name), dataset, **arguments, **QUIET)
                calls[2] = operator(name, dataset, {"run": "sc", **(feature.params or arguments)})
            extra = read + write * bool(feature.undo)
            peer = sum(map(table.peer, feature.peer))
            undo = feature.undo and partial(feature.undo, dataset)
            table.row(feature.title, feature.peer_name, peer, (0, extra, extra, 0), calls, undo)
        dataset.delete_run("sc")
        if not wanted or "main" in wanted:
            main_job(table, dataset, X, folder)
    print(f"\nThe peer's `values` takes {read:.3g} s, and one `set_values` {write:.3g} s.")


def starting():
    """Whole processes, on 1,000 of scikit-learn's digits."""
    data = "import sklearn.datasets as d; X = d.load_digits().data[:1000]; "
    ours, peer = "from sc_estimators import EpsilonClusterer", "from sklearn.cluster import DBSCAN"
    fits = f"{data}{ours}; EpsilonClusterer().fit(X)", f"{data}{peer}; DBSCAN(18).fit(X)"
    print_row("A new process", "DBSCAN's", "Ours", header=True)
    with tempfile.TemporaryDirectory() as empty:
        for title, programs, environment in (
            ("Import", (ours, peer), {}),
            ("Import and fit", fits, {}),
            ("The same, compiling the kernels", fits, {"NUMBA_CACHE_DIR": empty}),
        ):
            repeats = 1 if environment else 3
            our, their = (best_time(python(p, **environment), repeats)[0] for p in programs)
            print_row(title, f"{their:.3g} s", cell(our, their))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="*", default=[SMALL, LARGE])
    parser.add_argument("--only", nargs="+", metavar="TITLE", help='features, or "main"')
    given = parser.parse_args()
    fo.config.show_progress_bars = False
    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    warnings.simplefilter("ignore")
    os.environ["PYTHONWARNINGS"] = "ignore"
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.
    print_machine()
    for rows in given.rows:
        measure(*on_own_thread(partial(datasets.moved_mnist, rows)), given.only)
    if not given.only:
        print()
        starting()
