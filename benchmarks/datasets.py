"""Real data for the benchmarks, as (vectors, labels). Embeddings are cached in `.cache/`.

SC_CIFAR10 names a folder with `cifar10-test/<class>/*` and `cifar10-train/<class>/*` images.
SC_FASHION_MNIST names a folder with the IDX files; the default is where Debian's
`dataset-fashion-mnist` puts them.
"""

import gzip
import os
from pathlib import Path

import numpy as np
from sklearn.datasets import load_digits

from sc_estimators.embedding import ImageEmbedder

CACHE = Path(__file__).parent / ".cache"
RESNET = "resnet18.tv_in1k"


def cifar10(model, splits=("test", "train")):
    parts = [_cifar10_split(model, split) for split in splits]
    return tuple(np.concatenate(column) for column in zip(*parts, strict=True))


def _cifar10_split(model, split):
    cached = CACHE / f"cifar10-{split}-{model}.npz"
    if not cached.exists():
        if "SC_CIFAR10" not in os.environ:
            raise SystemExit(__doc__)
        paths = sorted(Path(os.environ["SC_CIFAR10"], f"cifar10-{split}").glob("*/[!.]*"))
        embedder = ImageEmbedder(model, size=128 if model == RESNET else None, verbose=True)
        X = np.concatenate([batch.vectors for batch in embedder.batches(list(map(str, paths)))])
        CACHE.mkdir(exist_ok=True)
        np.savez(cached, X=X, y=[path.parent.name for path in paths])
    with np.load(cached) as file:
        return file["X"], file["y"]


def fashion_mnist(rows=30_000):
    folder = Path(os.environ.get("SC_FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))

    def read(name, header):
        return np.frombuffer(gzip.decompress((folder / name).read_bytes()), np.uint8, offset=header)

    X = read("train-images-idx3-ubyte.gz", 16).reshape(-1, 784)[:rows]
    return X / np.float32(255), read("train-labels-idx1-ubyte.gz", 8)[:rows]


def digits():
    return load_digits(return_X_y=True)


def noise(rows=30_000, dimensions=512):
    rng = np.random.default_rng(0)
    return rng.standard_normal((rows, dimensions), np.float32), rng.integers(10, size=rows)
