"""A row for each sample, streamed from the database."""

from __future__ import annotations

import csv
import os
import re
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from types import NoneType
from typing import Any

from sc_estimators._progress import stage

from .._database import project, root_dataset
from .._places import across_slices
from ..runs import AnalysisResults
from ._files import check_destination, current, new_file
from ._rows import row_expressions

# What a spreadsheet would evaluate, in full-width forms too. A negative number is harmless.
_FORMULA = re.compile(r"(?!-[0-9.]+\Z)(?:[\t\r\n]|\s*[-=+@\uff0d\uff1d\uff0b\uff20])")
_BATCH = 1000


def export_csv(
    results: AnalysisResults,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    verbose: bool = False,
) -> Path:
    """Write each sample's ID, file, label and results, and return the file's absolute path.

    A sample that was left out has the reason instead of results. Text that a spreadsheet
    would take for a formula gets a leading apostrophe.

    Parameters
    ----------
    results : AnalysisResults
        From `analyze`, or `dataset.load_run_results(key)`. The run is exported as it is now.
    path : str or Path
    overwrite : bool
        Replace a file that exists, which otherwise is an error.
    verbose : bool
        Show a progress bar.
    """
    target, results = check_destination(path, overwrite), current(results)
    columns, left_out, config = row_expressions(results), results.left_out, results.config
    whole = across_slices(root_dataset(results.samples), config.slices)
    items = config.place.generate(whole) if left_out else results.items()
    groups = {i: number for number, group in enumerate(results.near_copy_groups) for i in group}
    # Without a byte-order mark, Excel reads UTF-8 as the local code page.
    with (
        new_file(target, overwrite, "utf-8-sig") as file,
        stage("Writing the table", results.n_samples + len(left_out), verbose) as advance,
    ):
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow([*columns, "near_copy_group", "left_out"])
        rows = project(items, columns)
        while batch := list(islice(rows, _BATCH)):
            batch = [r for r in batch if r.get("cluster") is not None or r["id"] in left_out]
            cells = {name: [row.get(name) for row in batch] for name in columns}
            notes = ([known.get(row["id"]) for row in batch] for known in (groups, left_out))
            writer.writerows(zip(*map(_cells, (*cells.values(), *notes)), strict=True))
            advance(len(batch))
    return target


def _cells(column: list[Any]) -> Iterable[Any]:
    """`_cell` of each value. Most columns need none, which is faster to tell for all at once."""
    kinds = set(map(type, column))
    is_text = kinds == {str} and not any(map(_FORMULA.match, column))
    return column if is_text or kinds <= {int, float, bool, NoneType} else map(_cell, column)


def _cell(value: Any) -> Any:
    if value is None or isinstance(value, int | float):
        return value
    text = str(value)
    return f"'{text}" if _FORMULA.match(text) else text
