"""The scorer's and the probe's speed and memory, beside plain scikit-learn."""

import time
import warnings

import numpy as np
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from benchmarks import datasets
from benchmarks.timing import best_time, in_new_process, print_machine, print_row, time_and_memory
from sc_estimators import CapacityProbe, JSOverlapScorer, report_progress


def report(job, rows, ours, quality, peer_name, peer, peer_quality):
    times = f"{ours:.3g} s", quality, peer_name, f"{peer:.3g} s", peer_quality
    print_row(job, f"{rows:,}", *times, f"{peer / ours:.1f}×")


def critics(X, y):
    folds = StratifiedKFold(shuffle=True, random_state=0)
    mlp = MLPClassifier(early_stopping=True, random_state=0)
    for critic, name, model in [
        ("linear", "Logistic regression", LogisticRegression(max_iter=1000)),
        ("linear", "The same, C = 10", LogisticRegression(C=10, max_iter=1000)),
        ("auto", "MLP", make_pipeline(StandardScaler(), mlp)),
    ]:

        def peer(n_jobs, model=model):
            options = {"cv": folds, "method": "predict_proba", "n_jobs": n_jobs}
            seconds, chances = best_time(lambda: cross_val_predict(model, X, y, **options), 2)
            return seconds, f"{log_loss(y, chances):.4f}"

        seconds, s = best_time(lambda critic=critic: JSOverlapScorer(critic).fit(X, y))
        ours = seconds, f"{s.sample_loss_.mean():.4f}"
        report(f"Critic `{critic}`", len(X), *ours, name, *min(map(peer, (None, -1))))


def timed_fit(probe, X, y):
    """The seconds up to the end of the curves but for growing the tree, and those of the fit."""
    marks = {}
    with report_progress(lambda name, _: marks.setdefault(name, []).append(time.perf_counter())):
        whole, _ = best_time(lambda: probe.fit(X, y), 1)
    end, tree = time.perf_counter(), marks["Growing a tree"]
    if len(probe.forest_sizes):  # It shares the tree's first step, which ranks the columns.
        tree = tree[1:]
    return whole - (end - marks["Measuring the learning curve"][0]) - np.ptp(tree), whole, probe


def curves(X, y):
    """A curve's time is a fit's, less the tree and the learning curve, which the peer lacks."""
    defaults, scaled = CapacityProbe(), StandardScaler().fit_transform(X)
    for job, off, grid, features, make, n_jobs in [
        (
            "Forest curve",
            "mlp_widths",
            defaults.forest_sizes,
            X,
            lambda size: RandomForestClassifier(size, n_jobs=-1, random_state=0),
            (None,),
        ),
        (
            "MLP curve",
            "forest_sizes",
            defaults.mlp_widths,
            scaled,
            lambda width: MLPClassifier((width,), early_stopping=True, random_state=0),
            (None, -1),
        ),
    ]:
        seconds, whole, p = min(timed_fit(CapacityProbe(**{off: []}), X, y) for _ in range(2))
        train, test = p.train_indices_, p.test_indices_

        def score(model, X=features, train=train, test=test):
            warnings.simplefilter("ignore", ConvergenceWarning)
            return model.fit(X[train], y[train]).score(X[test], y[test])

        tasks = [delayed(score)(make(capacity)) for capacity in grid]
        peer, scores = min(best_time(lambda n=n, t=tasks: Parallel(n)(t), 1) for n in n_jobs)
        ours, theirs = (f"{np.mean(a):.1%}, {max(a):.1%}" for a in (p.curves_["accuracy"], scores))
        report(job, len(X), seconds, ours, "A loop", peer, theirs)
        report("With the tree and the learning curve", len(X), whole, "", "The same", peer, "")


def tree():
    X, y = datasets.cifar10("pixels", ["test"])
    seconds, p = best_time(lambda: CapacityProbe(forest_sizes=[], mlp_widths=[]).fit(X, y), 2)
    peer, t = best_time(lambda: DecisionTreeClassifier(criterion="entropy").fit(X, y), 1)
    nodes = f"{p.tree_nodes_:,} nodes", f"{t.tree_.node_count:,} nodes"
    report("Tree, on pixels", len(X), seconds, nodes[0], "Entropy tree", peer, nodes[1])


def many_classes(estimator):
    """Seconds, and GiB at the peak beyond the input, which includes importing torch."""
    rng = np.random.default_rng(0)
    X = rng.standard_normal((100, 1000, 512), np.float32)
    X += 0.2 * rng.standard_normal((1000, 512), np.float32)
    X, y = X.reshape(-1, 512), np.arange(10**5) % 1000
    seconds, memory, _ = time_and_memory(lambda: estimator.fit(X, y))
    return f"{seconds:.0f} s", f"{memory:.2f} GiB"


def main():
    print_machine()
    X, names = datasets.cifar10(datasets.RESNET)
    y = np.unique(names, return_inverse=True)[1]
    print_row(
        "Job", "Rows", "Ours", "Quality", "Peer", "Its time", "Its quality", "Ratio", header=True
    )
    for job in (critics, curves):
        job(X[::30].copy(), y[::30])
        job(*datasets.stretched(X, y, 50_000))
    tree()
    print()
    print_row("100,000 × 512, 1,000 classes", "Time", "Memory", header=True)
    for estimator in (JSOverlapScorer("linear"), JSOverlapScorer(), CapacityProbe()):
        print_row(f"`{estimator}`", *in_new_process(many_classes, estimator))


if __name__ == "__main__":
    main()
