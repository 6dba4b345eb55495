"""How good the clusters are: the paper's Table 2, and what the automatic radii do."""

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedKFold

from benchmarks import datasets
from benchmarks.timing import print_row
from sc_estimators import EpsilonClusterer


def table_2():
    means = EpsilonClusterer(12).fit(*datasets.cifar10("pixels", ["test"])).summary().mean()
    print(
        "CIFAR-10's test pixels / 255 at ε = 12, mean of the classes:", means.to_string(), sep="\n"
    )


def automatic_eps(name, X, y):
    """Five folds: a linear model trained on the dominating rows, and on all."""
    folds = []
    for train, test in StratifiedKFold(5, shuffle=True, random_state=0).split(X, y):
        kept = train[EpsilonClusterer().fit(X[train], y[train]).dominating_indices_]
        whole, part = (
            LogisticRegression(max_iter=2000).fit(X[rows], y[rows]).score(X[test], y[test])
            for rows in (train, kept)
        )
        folds.append((1 - len(kept) / len(train), whole, part))
    dropped, whole, part = np.mean(folds, axis=0)
    copies = EpsilonClusterer().fit(X, y).n_near_copies_ / len(X)

    source = np.arange(0, len(X), max(len(X) // 2000, 1)).repeat(5)
    noise = np.random.default_rng(0).normal(0, 0.02 * X.std(), (len(source), X.shape[1]))
    labels = EpsilonClusterer().fit_predict(X[source] + noise, y[source]).reshape(-1, 5)
    alone = (labels == labels[:, :1]).all(axis=1) & (np.bincount(labels.ravel())[labels[:, 0]] == 5)
    accuracies = f"{whole:.2%}", f"{part:.2%}"
    print_row(name, f"{dropped:.1%}", *accuracies, f"{copies:.2%}", f"{alone.mean():.1%}")


def main():
    table_2()
    print()
    columns = (
        "Dropped",
        "Accuracy, all",
        "Accuracy, dominating",
        "Near-copies",
        "Five copies joined",
    )
    print_row("Data", *columns, header=True)
    X, y = datasets.digits()
    automatic_eps("Digits", X / 16, y)
    automatic_eps("CIFAR-10, ResNet-18", *datasets.cifar10(datasets.RESNET))
    automatic_eps("CIFAR-10, DINOv2", *datasets.cifar10(datasets.DINO))
    automatic_eps("Fashion-MNIST pixels", *datasets.fashion_mnist())


if __name__ == "__main__":
    main()
