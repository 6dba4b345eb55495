"""Leaks, coverage, conflicts, saturation and the sampler, on real data.

Arguments name the parts to run: leaks, coverage, conflicts, saturation, sampler.
"""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import pairwise_distances_argmin_min
from sklearn.model_selection import cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from torch import nn

import sc_estimators as sc
from benchmarks import datasets
from benchmarks.timing import print_row
from sc_estimators.embedding import ImageEmbedder

# Side, format and quality.
COPIES = {
    "JPEG, quality 90": (32, "jpg", 90),
    "JPEG, quality 80": (32, "jpg", 80),
    "WebP, quality 80": (32, "webp", 80),
    "64 px": (64, "png", 0),
    "100 px and JPEG": (100, "jpg", 85),
    "28 px": (28, "png", 0),
    "24 px": (24, "png", 0),
}
HARSH_COPIES = {"JPEG, quality 50": (32, "jpg", 50), "16 px": (16, "png", 0)}


def splits():
    X, y = datasets.fashion_mnist(70_000)
    yield "Fashion-MNIST", X[:20_000], X[60_000:], y[:20_000], y[60_000:]
    for name, model in (("ResNet-18", datasets.RESNET), ("DINOv2", datasets.DINO)):
        (X, y), (T, t) = (datasets.cifar10(model, (split,)) for split in ("train", "test"))
        yield f"CIFAR-10, {name}", X, T, y, t


def leaks():
    """100 copies of each kind among the test images."""
    X, T = (datasets.cifar10(datasets.DINO, (split,))[0] for split in ("train", "test"))
    paths = sorted(Path(os.environ["SC_CIFAR10"], "cifar10-train").glob("*/[!.]*"))
    kinds, order = COPIES | HARSH_COPIES, np.random.default_rng(1).permutation(len(X))
    with tempfile.TemporaryDirectory() as folder:
        files = []
        for row, (side, suffix, quality) in zip(
            order, np.repeat([*kinds.values()], 100, 0), strict=False
        ):
            files.append(f"{folder}/{row}.{suffix}")
            Image.open(paths[row]).resize((int(side),) * 2).save(files[-1], quality=int(quality))
        planted = np.concatenate([b.vectors for b in ImageEmbedder(size=112).batches(files)])
    print_row("Training images", "`copy_eps`", "Clean flagged", "First seven", *kinds, header=True)
    for size in (2_000, 10_000, 20_000):
        clean = T[:: len(X) // size]
        found = sc.compare_splits(X[order[:size]], np.vstack([planted, clean]))
        shares = found.leaked[: len(planted)].reshape(len(kinds), -1).mean(axis=1)
        flagged = (
            f"{found.leaked[len(planted) :].mean():.2%}",
            f"{shares[: len(COPIES)].mean():.1%}",
        )
        print_row(f"{size:,}", f"{found.copy_eps:.2f}", *flagged, *(f"{s:.0%}" for s in shares))


def coverage():
    """Each class is withheld from training in turn, and no labels are given."""
    columns = "Uncovered, none withheld", "Withheld class, mean", "Least", "Most"
    print_row("Data", "Flagged as leaks", *columns, "Test covered", "Train covered", header=True)
    for name, X, T, y, t in splits():
        shares = [sc.compare_splits(X[y != c], T[t == c]).uncovered.mean() for c in np.unique(y)]
        found = sc.compare_splits(X, T, y, t)
        cells = found.uncovered.mean(), np.mean(shares), min(shares), max(shares)
        both = found.coverage[["test_covered", "train_covered"]].mean()
        print_row(name, f"{found.leaked.mean():.2%}", *(f"{s:.0%}" for s in (*cells, *both)))


def conflicts():
    """Of the first 1,000 rows of each ranking, those among 1,000 whose labels were changed."""
    peers = "10 nearest neighbours", "Logistic regression's loss"
    errors = "Errors among the hardest 5%", "Errors alone in a cluster", "Errors in a cluster of 3+"
    print_row("Data", "`find_conflicts`", "`rank_hard_samples`", *peers, *errors, header=True)
    for name, X, _, y, _ in splits():
        y, rng = np.unique(y, return_inverse=True)[1], np.random.default_rng(0)
        is_wrong = rng.permutation(len(y)) < 1000
        noisy = (y + is_wrong * rng.integers(1, 10, len(y))) % 10
        rankings = [sc.find_conflicts(X, noisy).index, sc.rank_hard_samples(X, noisy).index]
        linear = LogisticRegression(C=0.1 if name == "Fashion-MNIST" else 10, max_iter=300)
        for model in (KNeighborsClassifier(10), linear):
            chances = cross_val_predict(model, X, noisy, method="predict_proba")
            rankings.append(np.argsort(chances[np.arange(len(y)), noisy], kind="stable"))
        table = sc.rank_hard_samples(X, y)
        is_missed, sizes = (
            (cross_val_predict(linear, X, y) != y)[table.index],
            table["cluster_size"],
        )
        rates = is_missed[:1000], is_missed[sizes == 1], is_missed[sizes > 2]
        found = [is_wrong[ranking[:1000]] for ranking in rankings]
        print_row(name, *(f"{flags.mean():.0%}" for flags in (*found, *rates)))


def saturation():
    columns = "Estimated", "Held out", "Worst class's error", "Classes within their interval"
    print_row("Data", "ε", *columns, header=True)
    for name, X, T, y, t in splits():
        nearest = [pairwise_distances_argmin_min(T[t == c], X[y == c])[1] for c in np.unique(y)]
        automatic = sc.EpsilonClusterer().fit(X, y).eps_
        for factor in (0.85, 1, 1.15):
            found = sc.measure_saturation(X, y, factor * automatic)
            table, shown = found.per_class, np.array([np.mean(d >= found.eps) for d in nearest])
            figures = found.new_chance, shown.mean(), abs(table["new_chance"] - shown).max()
            within = ((table["low"] <= shown) & (shown <= table["high"])).sum()
            print_row(name, f"{factor} × auto", *(f"{f:.3f}" for f in figures), f"{within} of 10")


def steps_to(targets, X, y, T, t, sampler, has_losses, seed):
    """A 128-unit MLP, with Adam on batches of 64, is tested every 20 steps."""
    torch.manual_seed(seed)
    network = nn.Sequential(nn.Linear(X.shape[1], 128), nn.ReLU(), nn.Linear(128, 10))
    optimizer, reached = torch.optim.Adam(network.parameters(), fused=True), []
    for step, rows in enumerate(torch.utils.data.BatchSampler(sampler, 64, True), 1):
        optimizer.zero_grad()
        losses = nn.functional.cross_entropy(network(X[rows]), y[rows], reduction="none")
        losses.mean().backward()
        optimizer.step()
        if has_losses:
            sampler.update(rows, losses)
        if step % 20 == 0:
            accuracy = (network(T).argmax(1) == t).float().mean()
            reached += [step for target in targets[len(reached) :] if accuracy >= target]
            if len(reached) == len(targets):
                break
    return reached + [np.inf] * (len(targets) - len(reached))


def sampler():
    _, X, T, y, t = next(splits())
    rng, targets = np.random.default_rng(0), (0.78, 0.81, 0.83)
    sources = np.append(np.arange(5000), rng.integers(250, size=45_000))
    duplicated = X[sources] + rng.normal(0, 0.01, (len(sources), 784)).astype(np.float32)
    print_row("Data", "Sampler", *(f"Steps to {target:.0%}" for target in targets), header=True)
    for name, rows, labels in (("90% copies", duplicated, y[sources]), ("clean", X, y)):
        clusters = sc.EpsilonClusterer().fit(rows, labels)
        tensors = [
            torch.tensor(a) for a in (rows, labels.astype(int), T[:4000], t[:4000].astype(int))
        ]
        for label in ("uniform", "clusters", "clusters and losses"):
            found = []
            for seed in range(5):
                draws = sc.ClusterSampler(clusters, 64 * 3000, random_state=seed)
                if label == "uniform":
                    draws = torch.utils.data.RandomSampler(rows, num_samples=len(draws))
                found.append(steps_to(targets, *tensors, draws, "losses" in label, seed))
            print_row(name, label, *(f"{steps:,.0f}" for steps in np.median(found, axis=0)))


if __name__ == "__main__":
    parts = {f.__name__: f for f in (leaks, coverage, conflicts, saturation, sampler)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        print()
