"""The operator that makes a dataset of a folder on the server's disk."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, ClassVar

from fiftyone.operators import types

from .._folders import load_folder
from ._base import Operator
from ._forms import flag
from ._running import run_visibly, success


class LoadFolder(Operator):
    """Calls `load_folder`, and opens its dataset."""

    naming = (
        "load_folder",
        "Load a folder of images",
        "Make a dataset whose labels are the subfolders, or add a folder's new images to its own",
        "folder_open",
    )
    settings: ClassVar = {"execute_as_generator": True}

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        hint = "A path on the machine that serves the App"
        folder = inputs.str("folder", required=True, label="Folder", description=hint)
        flag(folder, ctx.params.get("folder"), _check_folder)

    def execute(self, ctx: Any) -> Iterator[Any]:
        dataset = yield from run_visibly(ctx, lambda: load_folder(ctx.params["folder"]))
        yield success(ctx, f"The dataset {dataset.name} has {len(dataset):,} images.")
        is_open = dataset.name == ctx.dataset_name
        yield ctx.ops.reload_dataset() if is_open else ctx.ops.open_dataset(dataset.name)


def _check_folder(path: str) -> None:
    with suppress(OSError, RuntimeError):  # Half-typed, "~an" is the home of nobody.
        if Path(path).expanduser().is_dir():
            return
    raise ValueError("There is no such folder.")
