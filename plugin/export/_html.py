"""The report: one page that holds its own pictures, and runs no script."""

from __future__ import annotations

import os
from importlib.resources import files
from pathlib import Path
from typing import Any

import jinja2
import numpy as np
import pandas as pd

from sc_estimators._progress import stage

from .._database import root_dataset
from .._report import destination, findings, notes, printable
from ..runs import AnalysisResults
from ._files import check_destination, current, new_file

_MAX_PAIRS = 15
_CLASS_COLUMNS = {
    "clusters": "Dominating",
    "lower_bound": "Lower bound",
    "near_copies": "Near-copies",
    "overlap": "Overlap",
    "overlaps_with": "With",
    "dispersity": "Dispersity",
}


def export_report(
    results: AnalysisResults,
    path: str | os.PathLike[str],
    *,
    thumbnails: bool = True,
    overwrite: bool = False,
    verbose: bool = False,
) -> Path:
    """Write a run's findings, tables and plots as one HTML file, and return its absolute path.

    Parameters
    ----------
    results, path, overwrite, verbose
        As in `export_csv`.
    thumbnails : bool
        Show the largest clusters, near-copies and the hardest samples as small images.
    """
    from ._galleries import galleries  # These load the estimators, which a CSV does not need.
    from ._plots import plots

    target, results = check_destination(path, overwrite), current(results)
    dataset = root_dataset(results.samples)
    with stage("Drawing the report", 2, verbose) as advance:
        drawn = plots(results)
        advance(1)
        shown = galleries(results) if thumbnails else []
    source = files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    template = jinja2.Template(
        source, autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    page = template.stream(
        dataset=printable(dataset.name),
        time=dataset.get_run_info(results.key).timestamp,
        results=results,
        findings=findings(results),
        notes=notes(results),
        destination=destination(results),
        plots=drawn,
        galleries=shown,
        pairs=_pairs(results),
        classes=_classes(results),
    )
    with new_file(target, overwrite, "utf-8") as file:
        file.writelines(page)
    return target


def _classes(results: AnalysisResults) -> dict[str, list[str]]:
    """Every class, those that overlap most first, as columns of text."""
    table = results.per_class
    order = np.argsort([-(value or 0) for value in table.get("overlap", [])], kind="stable")
    rows = order if len(order) else range(len(table["class"]))
    names = ["(no label)" if name is None else printable(name) for name in table["class"]]
    columns = {"Class": names}
    for name, title in {"samples": results.noun.capitalize(), **_CLASS_COLUMNS}.items():
        if name in table:
            columns[title] = [_text(v, is_name=name == "overlaps_with") for v in table[name]]
    return {title: [column[row] for row in rows] for title, column in columns.items()}


def _pairs(results: AnalysisResults) -> dict[str, list[str]] | None:
    """The pairs of classes that overlap most."""
    if results.overlap is None:
        return None
    first, second = np.triu_indices(len(results.classes), 1)
    overlaps = np.array(results.overlap, float)[first, second]
    top = [p for p in np.argsort(-overlaps)[:_MAX_PAIRS] if overlaps[p] >= 0]
    columns = {
        "Class": [printable(results.classes[first[p]]) for p in top],
        "With": [printable(results.classes[second[p]]) for p in top],
        "Overlap": [_text(overlaps[p]) for p in top],
    }
    if errors := results.overlap_stderr:
        columns["Standard error"] = [_text(errors[first[p]][second[p]]) for p in top]
    return columns if top else None


def _text(value: Any, is_name: bool = False) -> str:
    if pd.isna(value):
        return "–"
    if is_name:
        return printable(value)
    return f"{value:.2f}" if isinstance(value, float) else f"{value:,}"
