"""Real data for the benchmarks, as (vectors, labels). Embeddings are cached in `.cache/`.

SC_CIFAR10 names a folder with `cifar10-test/<class>/*` and `cifar10-train/<class>/*` images,
and `cifar10-cnn-confusion.csv`: a header, and a row of a CNN's counts for each true class.
SC_FASHION_MNIST names a folder `fashion-mnist` with the IDX files; the default is where Debian's
`dataset-fashion-mnist` puts them. SC_MNIST names a folder with those of MNIST's test images.
"""

import os
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.datasets import load_digits
from sklearn.metrics import pairwise_distances_chunked

from sc_estimators.embedding import ImageEmbedder

CACHE = Path(__file__).parent / ".cache"
RESNET, RESNET_34, DINO = "resnet18.tv_in1k", "resnet34.tv_in1k", "dinov2-small"


def cifar10(model, splits=("test", "train")):
    parts = [_cifar10_split(model, split) for split in splits]
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def _cifar10_split(model, split):
    cached = CACHE / f"cifar10-{split}-{model}.npz"
    if not cached.exists():
        if "SC_CIFAR10" not in os.environ:
            raise SystemExit(__doc__)
        paths = sorted(Path(os.environ["SC_CIFAR10"], f"cifar10-{split}").glob("*/[!.]*"))
        embedder = ImageEmbedder(
            model, size=128 if model in (RESNET, RESNET_34) else None, verbose=True
        )
        X = np.concatenate([batch.vectors for batch in embedder.batches(list(map(str, paths)))])
        CACHE.mkdir(exist_ok=True)
        np.savez(cached, X=X, y=[path.parent.name for path in paths])
    with np.load(cached) as file:
        return file["X"], file["y"]


def cifar10_confusion():
    """A CNN's confusion counts on the test images, with the classes in sorted order."""
    if "SC_CIFAR10" not in os.environ:
        raise SystemExit(__doc__)
    return pd.read_csv(Path(os.environ["SC_CIFAR10"], "cifar10-cnn-confusion.csv"), index_col=0)


def stretched(X, y, rows, seed=0):
    """More rows than there are: each new one lies between two real ones of its class."""
    rng = np.random.default_rng(seed)
    first = rng.integers(len(X), size=rows - len(X))
    order = np.argsort(y, kind="stable")
    starts, stops = (np.searchsorted(y[order], y[first], side) for side in ("left", "right"))
    mixed = (X[first] + X[order[rng.integers(starts, stops)]]) / 2
    mixed += rng.standard_normal(mixed.shape, np.float32) * X.std(axis=0) / 2
    return np.vstack([X, mixed]), np.concatenate([y, y[first]])


def fashion_mnist(rows=30_000):
    folder = Path(os.environ.get("SC_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
    splits = (_paper_data("fashion-mnist", split, folder) for split in ("train", "test"))
    X, y = map(np.concatenate, zip(*splits, strict=True))
    return X.reshape(-1, 784)[:rows] / np.float32(255), y[:rows]


def moved_mnist(rows):
    """MNIST's test digits, shuffled, as 400 central pixels; past 10,000, moved at random."""
    from sc_estimators.studies import augment

    if "SC_MNIST" not in os.environ:
        raise SystemExit(__doc__)
    pixels, y = _paper_data("mnist", "test", Path(os.environ["SC_MNIST"]))
    order = np.random.default_rng(0).permutation(max(rows, len(y)))[:rows] % len(y)
    images = pixels[order] / np.float32(255)
    if rows > len(y):
        images = augment(images, "affine").numpy()[:, 0]
    return images[:, 4:-4, 4:-4].reshape(rows, -1), y[order].astype(str)


def _paper_data(name, split, folder):
    from sc_estimators.studies.paper._datasets import load  # It imports torch.

    return load(name, split, [folder], None)


def digits():
    return load_digits(return_X_y=True)


def noise(rows=30_000, dimensions=512):
    rng = np.random.default_rng(0)
    return rng.standard_normal((rows, dimensions), np.float32), rng.integers(10, size=rows)


def augmented(X, rows, seed=0):
    """Many unit rows that are spread like X's: each is a real one, moved toward other real ones.

    The moves keep the spectrum of X, on which the search's speed depends. Isotropic noise would
    not. About 30 rows come from each real one at a million, as from augmented views of an image.
    """
    rng, out = np.random.default_rng(seed), np.empty((rows, X.shape[1]), np.float32)
    for part in np.array_split(out, rows // 4096 + 1):
        own, toward, away = X[rng.integers(len(X), size=(3, len(part)))]
        part[:] = own + rng.uniform(0.2, 0.7, (len(part), 1)).astype(np.float32) * (toward - away)
        part /= np.linalg.norm(part, axis=1, keepdims=True)
    return out


def eps_for_degree(X, degree, queries=3000):
    """The radius at which evenly spaced rows have so many neighbours on average."""
    sample, nearest = X[:: max(len(X) // queries, 1)], np.empty(0)
    rank = int((degree + 1) * len(sample))  # Each query finds itself too.
    for distances in pairwise_distances_chunked(X, sample, working_memory=256):
        limit = nearest.max() if len(nearest) > rank else np.inf
        nearest = np.append(nearest, distances[distances < limit])
        nearest = np.partition(nearest, min(rank, len(nearest) - 1))[: rank + 1]
    return float(nearest.max())
