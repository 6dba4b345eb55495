"""Sample complexity for FiftyOne datasets.

FiftyOne also runs this file as the plugin's entry, often and under a made-up name. So it stays
thin, and imports the package by its real name.
"""

from __future__ import annotations

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from importlib.util import find_spec, spec_from_file_location
from pathlib import Path
from typing import Any

PLUGIN_NAME = "@sc/sample-complexity"
_HOMES = {
    "AnalysisResults": "runs",
    "analyze": "_analysis",
    "change_eps": "_radius",
    "check_budget": "_coreset",
    "cluster_view": "_views",
    "compare_runs": "_comparing",
    "compare_splits": "_splits",
    "compare_variants": "_variants",
    "compute_map": "_mapping",
    "confusion_view": "_views",
    "delete_run": "_listing",
    "export_csv": "export",
    "export_report": "export",
    "find_conflicts": "_review",
    "list_runs": "_listing",
    "load_folder": "_folders",
    "make_splits": "_splits",
    "measure_saturation": "_saturation",
    "probe_capacity": "_capacity",
    "rank_hard_samples": "_review",
    "score_overlap": "_overlap",
    "select_coreset": "_coreset",
    "sweep_eps": "_radius",
    "update_run": "_updating",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"fiftyone_sample_complexity.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__


class _CopyFinder:
    """Finds both packages in a copy of the repository, such as `fiftyone plugins download` makes.

    On `sys.path`, the copy would also offer `tests` and `plugin`. And unlike a module put in
    `sys.modules` by hand, one that is found here is locked against the App's other threads.
    """

    def __init__(self, root: Path) -> None:
        self._entries = {
            "fiftyone_sample_complexity": root / "plugin" / "__init__.py",
            "sc_estimators": root / "sc_estimators" / "__init__.py",
        }

    def is_needed(self) -> bool:
        """Whether this is a whole copy, and the package is not installed."""
        installed = find_spec("fiftyone_sample_complexity")
        is_installed = installed is not None and installed.has_location
        return not is_installed and all(path.is_file() for path in self._entries.values())

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        return spec_from_file_location(name, self._entries[name]) if name in self._entries else None


def register(plugin: Any) -> None:
    """FiftyOne's hook for adding operators."""
    if (finder := _CopyFinder(Path(__file__).resolve().parents[1])).is_needed():
        # First, since `pip uninstall` leaves numba's cache in folders that pass for a package.
        sys.meta_path.insert(0, finder)
    try:
        operators = import_module("fiftyone_sample_complexity.operators").OPERATORS
        panel = import_module("fiftyone_sample_complexity.panel").SampleComplexityPanel
    except ModuleNotFoundError as error:
        error.add_note(f"Run: fiftyone plugins requirements {plugin.name} --install")
        raise
    for operator in (*operators, panel):
        plugin.register(operator)
