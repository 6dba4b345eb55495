"""The operators that write a run's report and its table to the server's disk."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from fiftyone.operators import types

from .._listing import load_run, meant_run
from .._report import printable
from ..export import check_destination, export_csv, export_report
from ..runs import AnalysisResults
from ._forms import ask_which_run, flag
from ._measure import Measure
from ._running import run_visibly, success


class _Export(Measure):
    """A subclass gives its files' `suffix`, and its call."""

    suffix: str

    def write(self, ctx: Any, results: AnalysisResults, path: Path, overwrite: bool) -> Path:
        raise NotImplementedError

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        ask_which_run(ctx, inputs, "All its samples are covered")
        path = inputs.str(
            "path",
            default=str(Path.home() / f"{ctx.dataset.slug}-sample-complexity{self.suffix}"),
            required=True,
            label="File",
            description="A path on the machine that serves the App",
        )
        label = "Overwrite the file if it exists"
        inputs.bool("overwrite", default=False, label=label, view=types.CheckboxView())
        flag(path, ctx.params.get("path"), lambda _: self._destination(ctx))

    def _destination(self, ctx: Any) -> tuple[Path, bool]:
        overwrite = ctx.params.get("overwrite") is True
        path = check_destination(ctx.params["path"], overwrite)
        if path.suffix.lower() != self.suffix:  # A slip must not cost a file of another kind.
            raise ValueError(f"The file's name must end in {self.suffix}.")
        return path, overwrite

    def execute(self, ctx: Any) -> Iterator[Any]:
        def work() -> Path:
            results = load_run(ctx.dataset, meant_run(ctx.dataset, ctx.params.get("run")))
            return self.write(ctx, results, *self._destination(ctx))

        message = f"Wrote {printable((yield from run_visibly(ctx, work)))}"
        if ctx.delegated:
            ctx.set_progress(1.0, message)
        else:
            yield success(ctx, message)


class ExportReport(_Export):
    """Calls `export_report`."""

    naming = (
        "export_report",
        "Export a sample complexity report",
        "Write a run's findings, tables and plots as one HTML file",
        "summarize",
    )
    suffix = ".html"

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        super().ask(ctx, inputs)
        label = "Include thumbnails of some samples"
        inputs.bool("thumbnails", default=True, label=label, view=types.CheckboxView())

    def write(self, ctx: Any, results: AnalysisResults, path: Path, overwrite: bool) -> Path:
        thumbnails = ctx.params.get("thumbnails") is not False
        return export_report(results, path, thumbnails=thumbnails, overwrite=overwrite)


class ExportTable(_Export):
    """Calls `export_csv`."""

    naming = (
        "export_csv",
        "Export sample complexity results as CSV",
        "Write each sample's file, label, cluster and scores",
        "table_view",
    )
    suffix = ".csv"

    def write(self, ctx: Any, results: AnalysisResults, path: Path, overwrite: bool) -> Path:
        return export_csv(results, path, overwrite=overwrite)
