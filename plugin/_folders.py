"""A folder of images as a dataset."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import fiftyone as fo
import fiftyone.core.utils as fou

from ._labels import USUAL_LABEL_FIELD

_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_SOURCE = "sample_complexity_folder"


def load_folder(folder: str | os.PathLike[str]) -> fo.Dataset:
    """A persistent dataset of the images under `folder`, labelled by their subfolders.

    If all subfolders are named like splits (train, val, test), they become tags, and their own
    subfolders the labels. Images outside any class get no label. Hidden files are passed over.
    The dataset is named after the folder. Loading the folder again adds its new images to it.
    """
    root = Path(folder).expanduser().resolve()
    if not root.is_dir():
        raise ValueError(f"There is no folder {str(root)!r}.")
    paths = sorted(_images(root, frozenset()))
    if not paths:
        raise ValueError(f"There are no images under {str(root)!r}.")
    for path in paths:
        if any("\ud800" <= character <= "\udfff" for character in str(path)):
            raise ValueError(f"The name {str(path)!a} is not valid UTF-8. Rename the file.")
    # An archive often unpacks to one folder that holds the classes.
    top = Path(os.path.commonpath([path.parent for path in paths]))
    if top != root and all(path.parent == top for path in paths):
        top = top.parent

    # "train" may be a class too, so splits are only splits among their own kind.
    firsts = {path.relative_to(top).parts[0].lower() for path in paths if path.parent != top}
    has_splits = firsts <= _SPLITS

    dataset = _dataset_for(root)
    known = set(dataset.values("filepath"))
    new = [_sample(path, top, has_splits) for path in paths if str(path) not in known]
    if new:
        dataset.add_samples(new, progress=False)
    return dataset


def folder_of(dataset: fo.Dataset) -> Path | None:
    """The folder that `load_folder` made this dataset from, if it did."""
    return Path(dataset.info[_SOURCE]) if _SOURCE in dataset.info else None


def _images(folder: Path, above: frozenset[Path]) -> Iterator[Path]:
    real = folder.resolve()
    if real in above:  # A link back up the tree.
        return
    for entry in os.scandir(folder):
        if entry.name.startswith(".") or entry.name in ("__MACOSX", "@eaDir"):
            continue
        path = folder / entry.name
        if entry.is_dir():
            yield from _images(path, above | {real})
        elif path.suffix.lower() in _SUFFIXES:
            yield path


def _sample(path: Path, top: Path, has_splits: bool) -> fo.Sample:
    folders = list(path.relative_to(top).parts[:-1])
    tags = [folders.pop(0)] if folders and has_splits else []
    label = {USUAL_LABEL_FIELD: fo.Classification(label=folders[0])} if folders else {}
    return fo.Sample(str(path), tags=tags, media_type="image", **label)


def _dataset_for(root: Path) -> fo.Dataset:
    """The dataset made from `root` before, or a new one under a name that nobody has."""
    for existing in fo.list_datasets(glob_patt=f"{_base_name(root)}*"):
        dataset = fo.load_dataset(existing)
        if folder_of(dataset) == root:
            return dataset
    taken = set(map(fou.to_slug, fo.list_datasets()))
    names = (f"{_base_name(root)}-{n}" if n > 1 else _base_name(root) for n in count(1))
    dataset = fo.Dataset(next(name for name in names if name not in taken), persistent=True)
    dataset.info = {_SOURCE: str(root)}
    return dataset


def _base_name(root: Path) -> str:
    """FiftyOne tells datasets apart by their URL names, which hold only ASCII."""
    return "-".join(re.findall("[a-z0-9]+", root.name.lower()))[:80].rstrip("-") or "images"
