"""The paper's data sets, from the user's folders or through torchvision."""

from __future__ import annotations

import gzip
import io
import tarfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path, PurePosixPath
from typing import Any, NamedTuple

import numpy as np
from scipy.io import loadmat
from torchvision import datasets

from ...embedding import UNREADABLE, open_image

CIFAR, MNIST, FASHION, SVHN = "cifar10", "mnist", "fashion-mnist", "svhn"
TITLES = {CIFAR: "CIFAR-10", MNIST: "MNIST", FASHION: "Fashion-MNIST", SVHN: "SVHN"}
CIFAR_CLASSES = (
    *("airplane", "automobile", "bird", "cat", "deer"),
    *("dog", "frog", "horse", "ship", "truck"),
)
_TORCHVISION = {
    CIFAR: datasets.CIFAR10,
    MNIST: datasets.MNIST,
    FASHION: datasets.FashionMNIST,
    SVHN: datasets.SVHN,
}
_IDX_HEADERS = {"images-idx3": 16, "labels-idx1": 8}
_IDX_SIDE, _CLASSES = 28, 10


class MissingDataError(ValueError):
    """A data set is not at hand."""


class Images(NamedTuple):
    """Bytes of shape (n, height, width) or (n, height, width, 3), and classes from 0 to 9."""

    pixels: np.ndarray
    y: np.ndarray

    def take(self, rows: np.ndarray) -> Images:
        return Images(self.pixels[rows], self.y[rows])


def load(name: str, split: str, folders: Sequence[Path], downloads: Path | None) -> Images:
    """The "train" or "test" split, from the first folder that has it, or else from a download."""
    for folder in folders:
        for path, read in _places(name, split, folder):
            if path.exists():
                return _checked(read, path)
        try:
            return _from_torchvision(name, split, folder, download=False)
        except RuntimeError:  # It is not there.
            continue
    subject = f"{TITLES[name]}'s {split} split"
    if downloads is None:
        raise MissingDataError(f"{subject} is in none of the data folders.")
    try:
        return _from_torchvision(name, split, downloads, download=True)
    except (OSError, RuntimeError) as error:
        raise MissingDataError(f"{subject} could not be downloaded: {error}") from error


def _places(name: str, split: str, folder: Path) -> Iterator[tuple[Path, Callable[[Path], Images]]]:
    """Where a split may lie, and how to read it there."""
    # The two MNISTs' files have the same names, so a folder's name must tell them apart.
    title = (folder.parent if folder.name == "raw" else folder).name  # As torchvision has them.
    is_own = name not in (MNIST, FASHION) or (name == FASHION) == ("fashion" in title.lower())
    for root in [folder / name, folder][: 1 + is_own]:
        yield root / f"{name}-{split}", _from_folder
        for archive in sorted(root.glob(f"{name}-{split}*.tar.gz")):
            yield archive, _from_archive
        if name == SVHN:
            yield root / f"{split}_32x32.mat", _from_matlab
        elif name != CIFAR:
            for suffix in (".gz", ""):
                prefix = "t10k" if split == "test" else split
                yield root / f"{prefix}-images-idx3-ubyte{suffix}", _from_idx


def _checked(read: Callable[[Path], Images], path: Path) -> Images:
    try:
        images = read(path)
    except (*UNREADABLE, tarfile.TarError, KeyError) as error:
        raise ValueError(f"Cannot read {path}: {error}") from error
    if len(images.y) != len(images.pixels) or set(images.y.tolist()) != set(range(_CLASSES)):
        raise ValueError(f"{path} must hold a label for each image, and {_CLASSES} classes.")
    return images


def _from_files(files: dict[PurePosixPath, Any]) -> Images:
    """Images in a folder for each class. Sorted, the classes are in their usual order."""
    names = sorted(name for name in files if _is_image(name))
    if not names:
        raise ValueError("it holds no images")
    pixels = np.stack([np.asarray(open_image(files[name])) for name in names])
    return Images(pixels, np.unique([name.parent.name for name in names], return_inverse=True)[1])


def _is_image(name: PurePosixPath) -> bool:
    return name.suffix.lower() in datasets.folder.IMG_EXTENSIONS and not name.name.startswith(".")


def _from_folder(folder: Path) -> Images:
    return _from_files({PurePosixPath(*file.parts[-2:]): file for file in folder.glob("*/*")})


def _from_archive(path: Path) -> Images:
    with tarfile.open(path) as archive:
        members = ((member, archive.extractfile(member)) for member in archive if member.isfile())
        return _from_files({PurePosixPath(m.name): io.BytesIO(f.read()) for m, f in members if f})


def _from_idx(path: Path) -> Images:
    def read(kind: str) -> np.ndarray:
        data = path.with_name(path.name.replace("images-idx3", kind)).read_bytes()
        data = gzip.decompress(data) if path.suffix == ".gz" else data
        return np.frombuffer(data, np.uint8, offset=_IDX_HEADERS[kind])

    pixels, labels = map(read, _IDX_HEADERS)
    return Images(pixels.reshape(-1, _IDX_SIDE, _IDX_SIDE), labels.astype(np.int64))


def _from_matlab(path: Path) -> Images:
    file = loadmat(path)
    return Images(file["X"].transpose(3, 0, 1, 2), file["y"].ravel().astype(np.int64) % _CLASSES)


def _from_torchvision(name: str, split: str, root: Path, download: bool) -> Images:
    if name == SVHN:
        found = datasets.SVHN(root, split, download=download)
        return Images(found.data.transpose(0, 2, 3, 1), found.labels)
    found = _TORCHVISION[name](root, train=split == "train", download=download)
    return Images(np.asarray(found.data), np.asarray(found.targets))
