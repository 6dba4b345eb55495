"""Models trained on a budget: selected, against stratified random, apricot and Brain.

Arguments name the parts to run: mlp, harder, unlabelled, cnn, speed, memory. The first makes
temporary datasets in your FiftyOne database. apricot comes with the extra `benchmarks`.
"""

import logging
import sys
import warnings
from functools import cache

import numpy as np
import torch
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from torch import nn

from benchmarks import datasets, peers
from benchmarks.timing import best_time, in_new_process, print_machine, print_row, time_and_memory
from sc_estimators import CoresetSelector, EpsilonClusterer

SEEDS, SHARES = range(5), (0.01, 0.05, 0.1, 0.2)
FASHION, CIFAR = "Fashion-MNIST", "CIFAR-10, ResNet-18"


@cache
def data(name, model=datasets.RESNET):
    """A pool of 20,000 rows, and the 10,000 test rows."""
    if name == FASHION:
        X, y = datasets.fashion_mnist(70_000)
        return X[:20_000], y[:20_000].astype(int), X[60_000:], y[60_000:].astype(int)
    (X, y), (T, t) = (datasets.cifar10(model, (split,)) for split in ("train", "test"))
    return X, np.unique(y, return_inverse=True)[1], T, np.unique(t, return_inverse=True)[1]


def by_class(choose):
    """From a way to choose some of one class's rows, a stratified method."""

    def method(X, y, shares, seed):
        classes = [np.flatnonzero(y == label) for label in np.unique(y)]
        counts = [[round(share * len(rows)) for share in shares] for rows in classes]
        found = [
            [rows[chosen] for chosen in choose(X[rows], own, seed)]
            for rows, own in zip(classes, counts, strict=True)
        ]
        return list(map(np.concatenate, zip(*found, strict=True)))

    return method


def selected(X, y, shares, seed):
    ranking = CoresetSelector(random_state=seed).fit(X, y).ranking_
    return [ranking[: round(share * len(X))] for share in shares]


@by_class
def random(X, counts, seed):
    return [np.random.default_rng(seed).permutation(len(X))[:count] for count in counts]


@by_class
def dominating(X, counts, seed):
    return [EpsilonClusterer(n_clusters=count).fit(X).dominating_indices_ for count in counts]


@by_class
def apricot(X, counts, seed):
    ranking = peers.facility_location(X, max(counts))
    return [ranking[:count] for count in counts]


@by_class
def brain(X, counts, seed):
    import fiftyone as fo
    import fiftyone.brain as fob

    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    fo.config.show_progress_bars = False
    dataset = fo.Dataset()
    ids = dataset.add_samples(fo.Sample(f"/{row}.jpg") for row in range(len(X)))
    index, found = fob.compute_similarity(dataset, embeddings=X), []
    for count in counts:
        index.find_unique(count)
        found.append(np.flatnonzero(np.isin(ids, index.unique_ids)))
    dataset.delete()
    return found


def trained(model):
    """The test accuracy of a scikit-learn model. Embeddings are standardised, pixels are not."""

    def accuracy(name, rows, y, seed):
        X, _, T, t = data(name)
        pipeline = make_pipeline(None if name == FASHION else StandardScaler(), model(seed))
        return pipeline.fit(X[rows], y[rows]).score(T, t)

    return accuracy


mlp_accuracy = trained(lambda seed: MLPClassifier(128, random_state=seed))
linear_accuracy = trained(lambda seed: LogisticRegression(max_iter=300))


def cnn_accuracy(name, rows, y, seed):
    """Two convolutions and two dense layers, from scratch on the images: 600 steps of 64."""
    X, _, T, t = data(name) if name == FASHION else data(name, "pixels")
    shape = (-1, 28, 28, 1) if name == FASHION else (-1, 32, 32, 3)
    x, test = (torch.tensor(a).view(shape).permute(0, 3, 1, 2) * 4 - 2 for a in (X[rows], T))
    torch.manual_seed(seed)
    blocks = [(nn.LazyConv2d(width, 3), nn.MaxPool2d(2), nn.ReLU()) for width in (16, 32)]
    head = nn.Flatten(), nn.LazyLinear(64), nn.ReLU(), nn.Linear(64, 10)
    network, labels = nn.Sequential(*blocks[0], *blocks[1], *head), torch.tensor(y[rows])
    optimizer = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 0.005, 600)
    for batch in torch.randint(len(x), (600, 64)):
        optimizer.zero_grad()
        nn.functional.cross_entropy(network(x[batch]), labels[batch]).backward()
        optimizer.step()
        schedule.step()
    with torch.no_grad():
        return (
            torch.cat([network(part).argmax(1) for part in test.split(500)]).numpy() == t
        ).mean()


def table(title, methods, accuracy, shares=SHARES, wrong=0.0, use_labels=True):
    print(f"\n{title}\n")
    print_row("Data", "Method", *(f"{share:.0%}" for share in shares), header=True)
    for name in (FASHION, CIFAR):
        X, y = data(name)[:2]
        rng = np.random.default_rng(0)
        y = (y + (rng.random(len(y)) < wrong) * rng.integers(1, 10, len(y))) % 10
        for label, method in methods.items():
            scores, sets = [], None
            for seed in SEEDS:
                if sets is None or method in (selected, random):  # The others have no seed.
                    sets = method(X, y * use_labels, shares, seed)
                scores.append([accuracy(name, rows, y, seed) for rows in sets])
            print_row(name, label, *(f"{100 * mean:.1f}" for mean in np.mean(scores, axis=0)))


PAIR = {"stratified random": random, "`CoresetSelector`": selected}


def mlp():
    others = {"dominating samples": dominating, "apricot": apricot, "`find_unique`": brain}
    table("An MLP", PAIR | others, mlp_accuracy)


def harder():
    table("An MLP at half", PAIR, mlp_accuracy, (0.5,))
    table("An MLP, with 20% wrong labels", PAIR, mlp_accuracy, wrong=0.2)
    table("Logistic regression", PAIR, linear_accuracy, (*SHARES, 0.5))


def unlabelled():
    methods = {"random": random, "`CoresetSelector`": selected}
    table("An MLP, on rows chosen without labels", methods, mlp_accuracy, use_labels=False)


def cnn():
    table("A small CNN", PAIR, cnn_accuracy)


def speed():
    print_machine()
    print_row("Data", "Labels", "`CoresetSelector`", "apricot", "Ratio", header=True)
    for name in (FASHION, CIFAR):
        X, y = data(name)[:2]
        for labels in (y, 0 * y):
            ours, peer = (
                best_time(lambda f=f, X=X, y=labels: f(X, y, [0.1], 0), 2)[0]
                for f in (selected, apricot)
            )
            cells = f"{ours:.2f} s", f"{peer:.1f} s", f"{peer / ours:.1f}×"
            print_row(name, "yes" if labels.any() else "no", *cells)


def _large(use_labels):
    X, y = datasets.cifar10(datasets.RESNET)
    rows = datasets.augmented(X, 500_000)
    means = np.array([X[y == label].mean(axis=0) for label in np.unique(y)])
    labels = (rows @ means.T - (means**2).sum(axis=1) / 2).argmax(axis=1) if use_labels else None
    return time_and_memory(lambda: CoresetSelector(0.1).fit(rows, labels))[:2]


def memory():
    print_row("10% of 500,000 × 512", "Time", "Memory beyond the input", header=True)
    for use_labels in (True, False):
        seconds, gibibytes = in_new_process(_large, use_labels)
        print_row(
            "10 classes" if use_labels else "no labels", f"{seconds:.0f} s", f"{gibibytes:.2f} GiB"
        )


if __name__ == "__main__":
    warnings.simplefilter("ignore", ConvergenceWarning)
    parts = {part.__name__: part for part in (mlp, harder, unlabelled, cnn, speed, memory)}
    for name in sys.argv[1:] or parts:
        parts[name]()
