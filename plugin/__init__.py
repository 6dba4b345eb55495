"""Sample complexity for FiftyOne datasets.

FiftyOne also runs this file as the plugin's entry, often and under a made-up name. So it stays
thin, and imports the package by its real name.
"""

from __future__ import annotations

from importlib import import_module
from typing import Any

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


def register(plugin: Any) -> None:
    """FiftyOne's hook for adding operators."""
    for operator in import_module("fiftyone_sample_complexity.operators").OPERATORS:
        plugin.register(operator)
    plugin.register(import_module("fiftyone_sample_complexity.panel").SampleComplexityPanel)
