"""The images, networks and vectors that the experiments share, cached on disk."""

from __future__ import annotations

import tomllib
from collections.abc import Callable, Sequence
from functools import cached_property
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

import joblib
import numpy as np
import pandas as pd

from .. import (
    AUGMENTATIONS,
    Classifier,
    Variant,
    VariantComparison,
    augment,
    compare_variants,
    embed,
    pgd,
    train_lenet,
    train_resnet,
)
from .._attack import RADIUS, STEPS
from .._networks import RESNET_SIDE, TRAINING_STEPS
from ._datasets import FASHION, MNIST, TITLES, Images, MissingDataError, load

Value = TypeVar("Value")
NORMAL, ATTACKED, PIXELS, CNN = "normal", "PGD", "pixels", "CNN"
AUGMENTED = (NORMAL, *AUGMENTATIONS)
_GREY = (MNIST, FASHION)
_GREY_RADIUS = 0.1


class Size(NamedTuple):
    """How much is measured. `per_class` and `few` count a class's test images."""

    per_class: int = 1000
    few: int = 250
    head_images: int = 10_000
    side: int = RESNET_SIDE
    training_steps: int = TRAINING_STEPS
    attack_steps: int = STEPS
    seeds: int = 5
    grids: tuple[tuple[str, tuple[int, ...]], ...] = ()


QUICK = Size(12, 6, 200, 32, 60, 2, 1, (("forest_sizes", (1, 8)), ("mlp_widths", (16,))))


def _compute(key: Any, compute: Callable[[], Any]) -> Any:
    return compute()


class Lab:
    """Gives each data set's `Bench`. `options` go to `compare_variants`."""

    def __init__(self, size: Size, folders: Sequence[Path], cache: Path, **options: Any) -> None:
        self.size, self.folders, self.options = size, folders, options
        self.downloads = None if folders else cache / "downloads"
        self._cached = joblib.Memory(cache, verbose=0).cache(_compute, ignore=["compute"])
        self._benches: dict[str, Bench | MissingDataError] = {}

    def cached(self, key: Any, compute: Callable[[], Value]) -> Value:
        """What `compute` gave under this key, at this size and in this release, if it has run."""
        return self._cached((_release(), self.size, key), compute)

    def __getitem__(self, name: str) -> Bench:
        if name not in self._benches:
            try:
                self._benches[name] = Bench(self, name)
            except MissingDataError as error:
                self._benches[name] = error
        if isinstance(bench := self._benches[name], MissingDataError):
            raise bench
        return bench

    def at_hand(self, *names: str) -> tuple[list[Bench], list[str]]:
        """The benches of those data sets that are not missing, and a sentence for each other."""
        benches, notes = [], []
        for name in names:
            try:
                benches.append(self[name])
            except MissingDataError as error:
                notes.append(f"Not measured: {error}")
        return benches, notes

    def compare(self, variants: dict[str, Variant], **settings: Any) -> VariantComparison:
        """`compare_variants`, once for the same vectors and settings."""
        settings = dict(self.size.grids) | settings
        return self.cached(
            (variants, settings), lambda: compare_variants(variants, **settings, **self.options)
        )


class Bench:
    """One data set: a stratified sample of its test images, and a network that has seen none."""

    def __init__(self, lab: Lab, name: str) -> None:
        self.lab, self.name, self.title = lab, name, TITLES[name]
        self._verbose = lab.options["verbose"]
        test = _shuffled(load(name, "test", lab.folders, lab.downloads))
        self.per_class = lab.size.per_class // (2 if name in _GREY else 1)
        try:
            self.train = _shuffled(load(name, "train", lab.folders, lab.downloads))
            self.trained_on = "training images"
        except MissingDataError:
            self.per_class = min(self.per_class, np.bincount(test.y).mean().astype(int) // 2)
            self.train = test.take(_turns(test.y) >= self.per_class)
            self.trained_on = "other test images, for want of the training split"
        self.per_class = min(self.per_class, np.bincount(test.y).min())
        self.test = test.take(_turns(test.y) < self.per_class)
        self.few = min(lab.size.few, self.per_class // 2)
        if name not in _GREY:
            self.train = self.train.take(np.arange(len(self.train.y)) < lab.size.head_images)
        self.radius = _GREY_RADIUS if name in _GREY else RADIUS
        self._digest = name, joblib.hash((self.train, self.test))

    @cached_property
    def network(self) -> Classifier:
        size, device = self.lab.size, self.lab.options["device"]
        options: dict[str, Any] = {"steps": size.training_steps, "device": device}
        if self.name not in _GREY:
            options["size"] = size.side
        train = train_lenet if self.name in _GREY else train_resnet
        key = self._digest, device
        return self.lab.cached(key, lambda: train(*self.train, verbose=self._verbose, **options))

    def variant(self, change: str, space: str, per_class: int | None = None) -> Variant:
        """The test images after an augmentation or the attack, which takes only `few` a class."""

        def attack() -> Any:
            options = {"steps": self.lab.size.attack_steps, "verbose": self._verbose}
            return pgd(*images, self.network, radius=self.radius, **options)

        def compute() -> Variant:
            pixels: Any = images.pixels
            if change == ATTACKED:
                pixels = self.lab.cached((self._digest, change), attack)
            elif change != NORMAL:
                pixels = augment(pixels, change, verbose=self._verbose)
            network = self.network if space == CNN else None
            return embed(pixels, images.y, network, verbose=self._verbose)

        images = self.test
        if change == ATTACKED:
            images = images.take(_turns(images.y) < self.few)
        found = (
            self.lab.cached((self._digest, change, space), compute) if space == CNN else compute()
        )
        return found if per_class is None else first_of_each(found, per_class)

    def variants(
        self, space: str, changes: Sequence[str] = AUGMENTED, per_class: int | None = None
    ) -> dict[str, Variant]:
        return {change: self.variant(change, space, per_class) for change in changes}

    def describe(self) -> str:
        """What the network is, and how good."""
        network = "LeNet-5" if self.name in _GREY else "A linear head on ResNet-34"
        return (
            f"{network}, trained on {len(self.train.y):,} of {self.title}'s {self.trained_on}, "
            f"is right on {accuracy(self.variant(NORMAL, CNN)):.1%} of the {len(self.test.y):,} "
            "that are measured."
        )


def accuracy(variant: Variant) -> float:
    """Of the network that gave the logits."""
    return float(np.mean(variant.logits.to_numpy().argmax(axis=1) == variant.y))


def first_of_each(variant: Variant, count: int) -> Variant:
    """The first rows of each class. A bench's rows are shuffled, so these are a random sample."""
    return variant.take(np.flatnonzero(_turns(variant.y) < count))


def _turns(y: np.ndarray) -> np.ndarray:
    return pd.Series(y).groupby(y).cumcount().to_numpy()


def _shuffled(images: Images) -> Images:
    return images.take(np.random.default_rng(0).permutation(len(images.y)))


def _release() -> str:
    try:
        return version("fiftyone-sample-complexity")
    except PackageNotFoundError:  # A copy of the repository, as in FiftyOne's plugins folder.
        project = Path(__file__).parents[3] / "pyproject.toml"
        return tomllib.loads(project.read_text("utf-8"))["project"]["version"]
