"""Run experiments, and write their report."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from pathlib import Path

import pandas as pd

from ..._defaults import DEVICE, N_JOBS
from ..._threads import thread_count, torch_threads
from ...plots._axes import off_screen
from .._comparison import estimators
from ._claim import claim
from ._datasets import MissingDataError
from ._figures import figure_2, figure_3, figure_4, figure_5
from ._lab import QUICK, Lab, Size
from ._section import Section, markdown
from ._synthetic import figure_1, tradeoff
from ._tables import table_1, table_2, table_3, table_4

# The first line of each one's docstring is its title.
EXPERIMENTS: dict[str, Callable[[Lab], Section]] = {
    experiment.__name__.replace("_", ""): experiment
    for experiment in (
        *(figure_1, table_1, table_2, figure_2, figure_3, figure_4, table_3, figure_5, table_4),
        *(claim, tradeoff),
    )
}
_MARKER = ".sample-complexity"
_OPENING = (
    "# Mei et al. (AAAI 2022), reproduced\n\nIn a table of results, a single figure in brackets is "
    "the paper's. Clusters and their lower bound are means of the classes."
)
_QUICK_WARNING = "**This is the quick size. It checks that everything runs, and measures nothing.**"


def reproduce(
    names: str | Iterable[str] = (),
    *,
    out: str | os.PathLike[str] = "reproduction",
    data: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] = (),
    quick: bool = False,
    device: str = DEVICE,
    n_jobs: int | None = N_JOBS,
    verbose: bool = True,
) -> Path:
    """Run the paper's experiments, and return the path of a report in Markdown.

    Parameters
    ----------
    names : str or list of str
        Keys of `EXPERIMENTS`; by default all. One whose data is missing says so in the report.
    out : path
        A folder that is new, empty, or from an earlier call. What is slow is cached in it, so a
        run that was interrupted goes on from where it stopped.
    data : path or list of paths
        Folders that hold the data sets. Without any, torchvision downloads them.
    quick : bool
        Use a few images, to check that everything runs.
    device, n_jobs, verbose
        As in `EpsilonClusterer`.
    """
    chosen = [names] if isinstance(names, str) else list(names) or list(EXPERIMENTS)
    if unknown := [name for name in chosen if name not in EXPERIMENTS]:
        raise ValueError(f"There is no experiment {unknown[0]!r}. Use: {', '.join(EXPERIMENTS)}.")
    given = [data] if isinstance(data, str | os.PathLike) else data
    folders = [Path(folder).expanduser().resolve() for folder in given]
    if missing := [folder for folder in folders if not folder.is_dir()]:
        raise ValueError(f"The data folder {missing[0]} does not exist.")
    estimators(device=device, n_jobs=n_jobs)
    out = _claim_folder(Path(out).expanduser())
    options = {"device": device, "n_jobs": n_jobs, "verbose": verbose}
    lab = Lab(QUICK if quick else Size(), folders, out / "cache", **options)

    stem = "-".join(["report", *(["quick"] * quick), *(chosen if names else [])])
    report, parts, causes = out / f"{stem}.md", [_OPENING, *[_QUICK_WARNING] * quick], []
    for name in chosen:
        title = str(EXPERIMENTS[name].__doc__)
        if verbose:
            print(title, flush=True)
        try:
            with off_screen(), torch_threads(thread_count(n_jobs)):
                section = EXPERIMENTS[name](lab)
        except MissingDataError as error:
            causes.append(str(error))
            section = [f"Not measured: {error}"]
        parts += [f"## {title}", *_written(section, out, name + "-quick" * quick)]
        report.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    if len(causes) == len(chosen):
        raise MissingDataError(f"Nothing was measured. {causes[0]}")
    return report


def _claim_folder(out: Path) -> Path:
    """Files are replaced only in a folder that holds nothing but ours."""
    if out.exists() and any(out.iterdir()) and not (out / _MARKER).exists():
        raise ValueError(
            f"{out} holds other files, which the report might replace. Name a new one."
        )
    out.mkdir(parents=True, exist_ok=True)
    (out / _MARKER).touch()
    return out


def _written(section: Section, out: Path, stem: str) -> list[str]:
    """A section's parts as Markdown, with its figures saved beside the report."""
    texts, figures = [], 0
    for part in section:
        if isinstance(part, pd.DataFrame):
            texts.append(markdown(part))
        elif isinstance(part, str):
            texts.append(part)
        else:
            figures += 1
            part.savefig(out / f"{stem}-{figures}.png", dpi=100)
            texts.append(f"![A plot of this table]({stem}-{figures}.png)")
    return texts
