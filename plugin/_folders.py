"""A folder of images as a dataset."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from pathlib import Path

import fiftyone as fo
import fiftyone.core.utils as fou

from ._fields import numbered
from ._labels import USUAL_LABEL_FIELD

_SUFFIXES = {
    *(".avif", ".bmp", ".gif", ".heic", ".heif", ".jfif", ".jp2", ".jpe", ".jpeg", ".jpg"),
    *(".pbm", ".pgm", ".png", ".ppm", ".tif", ".tiff", ".webp"),
}
_SPLITS = {"train", "training", "val", "valid", "validation", "test", "testing"}
_SOURCE = "sample_complexity_folder"


def load_folder(folder: str | os.PathLike[str]) -> fo.Dataset:
    """A persistent dataset of the images under `folder`, labelled by their subfolders.

    Subfolders named like splits (train, val, test) become tags, and their own subfolders the
    labels. Images outside any class get no label. Hidden files are passed over.
    The dataset is named after the folder. Loading the folder again adds the images that it lacks.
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
    depth, has_splits = _layout({path.parent.relative_to(root).parts for path in paths})

    def sample(path: Path) -> fo.Sample:
        folders = list(path.parent.relative_to(root).parts[depth:])
        tags = [folders.pop(0)] if folders and has_splits else []
        is_class = folders and folders[0] != "images"  # That is where detection sets keep theirs.
        label = {USUAL_LABEL_FIELD: fo.Classification(label=folders[0])} if is_class else {}
        return fo.Sample(str(path), tags=tags, media_type="image", **label)

    if (dataset := dataset_from(root)) is None:
        dataset = _new_dataset(root)
    known = set(dataset.values("filepath"))
    new = [sample(path) for path in paths if str(path) not in known]
    if new:
        dataset.add_samples(new, progress=False)
    return dataset


def folder_of(dataset: fo.Dataset) -> Path | None:
    """The folder that `load_folder` made this dataset from, if it did."""
    return Path(dataset.info[_SOURCE]) if _SOURCE in dataset.info else None


def dataset_from(root: Path) -> fo.Dataset | None:
    """The dataset that `load_folder` made from this absolute path, if it did."""
    datasets = map(fo.load_dataset, fo.list_datasets(tags=_SOURCE))
    return next((dataset for dataset in datasets if folder_of(dataset) == root), None)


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


def _layout(folders: set[tuple[str, ...]]) -> tuple[int, bool]:
    """How many folders only wrap the rest, as an archive's does, and whether splits come next."""
    depth = 0
    while True:
        names = {parts[depth] for parts in folders if len(parts) > depth}
        parents = {parts[depth] for parts in folders if len(parts) > depth + 1}
        splits = {
            name for name in names if _SPLITS.intersection(re.findall("[a-z]+", name.lower()))
        }
        # "train" and "test tube" can be classes too, but not ones that hold classes.
        if splits and (splits == names or (len(splits) > 1 and splits & parents)):
            return depth, True
        if len(names) != 1 or not parents or any(len(parts) == depth + 1 for parts in folders):
            return depth, False
        depth += 1


def _new_dataset(root: Path) -> fo.Dataset:
    """A dataset for `root`, under a name that nobody has."""
    taken = set(map(fou.to_slug, fo.list_datasets()))
    names = numbered(_base_name(root), "-")
    dataset = fo.Dataset(next(name for name in names if name not in taken), persistent=True)
    dataset.info, dataset.tags = {_SOURCE: str(root)}, [_SOURCE]
    return dataset


def _base_name(root: Path) -> str:
    """FiftyOne tells datasets apart by their URL names, which hold only ASCII."""
    return "-".join(re.findall("[a-z0-9]+", root.name.lower()))[:80].rstrip("-") or "images"
