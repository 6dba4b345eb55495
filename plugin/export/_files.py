"""Write a file whole or not at all, and over another only when asked."""

from __future__ import annotations

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TextIO

from .._database import root_dataset
from .._listing import load_run
from ..runs import AnalysisResults, refresh


def check_destination(path: str | os.PathLike[str], overwrite: bool) -> Path:
    """The absolute path, if a file may be written there."""
    target = Path(path).expanduser().resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"{str(target)!r} is a folder or a device. Name a file.")
    if target.exists() and not overwrite:
        raise ValueError(f"{str(target)!r} exists. Name another file, or ask to overwrite it.")
    if not target.parent.is_dir():
        raise ValueError(f"There is no folder {str(target.parent)!r}.")
    if not os.access(target.parent, os.W_OK):
        raise ValueError(f"The folder {str(target.parent)!r} cannot be written to.")
    return target


@contextmanager
def new_file(target: Path, overwrite: bool, encoding: str) -> Iterator[TextIO]:
    """A file that takes the name `target` once the block has ended well."""
    draft = target.with_name(f".sample-complexity-{secrets.token_hex(8)}")
    try:
        with draft.open("x", encoding=encoding, errors="backslashreplace", newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())  # Some file systems say only now that they are full.
        if not overwrite:
            target.touch(exist_ok=False)  # It may have appeared in the meantime.
        elif target.exists():
            draft.chmod(target.stat().st_mode)
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def current(results: Any) -> AnalysisResults:
    """The run as it is stored now, which is what its samples' fields go with."""
    if not isinstance(results, AnalysisResults):
        raise TypeError(
            "Expected a run's results, from analyze or dataset.load_run_results(key), got "
            f"{type(results).__name__}."
        )
    refresh(dataset := root_dataset(results.samples))
    results = load_run(dataset, results.key)
    if not results.finished:
        raise ValueError(f"The run {results.key!r} is unfinished. Run it again, and then export.")
    return results
