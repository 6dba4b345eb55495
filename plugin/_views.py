"""The samples behind a cluster, a cell of the heatmap, or a part of the map."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import fiftyone as fo

from .runs import AnalysisResults


def cluster_view(results: AnalysisResults, ids: str | Iterable[str]) -> fo.DatasetView:
    """The clusters of these samples, each with its dominating sample first."""
    items, path = results.items(), results.path("cluster")
    ids = [ids] if isinstance(ids, str) else list(ids)
    clusters = items.select(ids).distinct(path)
    if not clusters and items.has_field("sample_id"):  # The run is of these samples' parts.
        clusters = items.select_by("sample_id", ids).distinct(path)
    if not clusters:
        raise ValueError(f"The run {results.key!r} did not measure any of these samples.")
    return _by_cluster(results, items.match({path: {"$in": clusters}}))


def size_view(results: AnalysisResults, least: int, most: int) -> fo.DatasetView:
    """The clusters of these sizes, each with its dominating sample first."""
    sizes = {results.path("cluster_size"): {"$gte": least, "$lte": most}}
    return _by_cluster(results, results.items().match(sizes))


def class_view(results: AnalysisResults, name: Any) -> fo.DatasetView:
    """A class, cluster by cluster. None stands for no label."""
    items = results.items()
    if clustered_by(results):
        items = items.match({results.label_path(): name})
    return _by_cluster(results, items)


def clustered_by(results: AnalysisResults) -> str | None:
    """The label field whose classes a run clustered apart, if it did."""
    return results.config.label_field if results.config.options.get("per_class", True) else None


def confusion_view(results: AnalysisResults, first: Any, second: Any) -> fo.DatasetView:
    """The samples of either class whose likeliest other class is the other, by falling loss."""
    items, confused = results.items(), results.path("confused_with")
    for name in (first, second):
        if name not in results.classes:
            raise ValueError(f"The run {results.key!r} has no class {name!r}.")
    label = results.label_path()
    either = [{label: a, confused: str(b)} for a, b in ((first, second), (second, first))]
    return _sorted(results, items.match({"$or": either}), {"loss": -1})


def map_view(results: AnalysisResults, points: Iterable[int]) -> fo.DatasetView:
    """The samples at these points of the map."""
    return results.items().match({results.path("map_point"): {"$in": sorted(points)}})


def _by_cluster(results: AnalysisResults, view: fo.DatasetView) -> fo.DatasetView:
    return _sorted(
        results, view, {"cluster_size": -1, "cluster": 1, "dominating": -1, "distance": 1}
    )


def _sorted(
    results: AnalysisResults, view: fo.DatasetView, order: dict[str, int]
) -> fo.DatasetView:
    keys = [(results.path(role), direction) for role, direction in order.items()]
    # The grid loads a page at a time, and MongoDB may order ties anew for each.
    return view.sort_by([*keys, ("id", 1)], create_index=False)
