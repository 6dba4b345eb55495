"""The few samples that the report shows, as thumbnails within the page."""

from __future__ import annotations

import heapq
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from sc_estimators.embedding import UNREADABLE, open_image

from .._database import project
from .._pictures import Reader, media_expressions, media_of
from .._report import printable
from ..runs import AnalysisResults
from ._plots import data_url
from ._rows import row_expressions

_SIDE = 160
_CLUSTERS, _GROUPS, _MEMBERS, _HARDEST = 6, 12, 10, 20


class Tile(NamedTuple):
    """`url` is None for a file that cannot be read."""

    url: str | None
    lines: list[str]
    hint: str
    is_marked: bool


class Gallery(NamedTuple):
    title: str
    text: str
    groups: list[tuple[str, list[Tile]]]


def galleries(results: AnalysisResults) -> list[Gallery]:
    """Those that have a picture to show."""
    tiles = _Tiles(results)
    found = [
        gallery(results, tiles) for gallery in (_largest_clusters, _near_copies, _leaks, _hardest)
    ]
    return [g for g in found if g and any(tile.url for _, group in g.groups for tile in group)]


class _Tiles:
    def __init__(self, results: AnalysisResults) -> None:
        self.items, self._reader, self._results = results.items(), Reader(), results
        self._columns = row_expressions(results) | media_expressions(results.config.place)
        self._has_support = results.noun == "clips"

    def rows(self, view: Any) -> list[dict[str, Any]]:
        return list(project(view, self._columns))

    def top(self, view: Any, count: int, **directions: int) -> list[dict[str, Any]]:
        """The first rows in the order of these roles."""
        keys = [(self._results.path(role), direction) for role, direction in directions.items()]
        return self.rows(view.sort_by(keys, create_index=False).limit(count))

    def of_ids(self, ids: Iterable[str]) -> list[Tile]:
        return list(map(self.tile, self.rows(self.items.select(list(ids), ordered=True))))

    def tile(self, row: dict[str, Any], *remarks: str, is_marked: bool = False) -> Tile:
        name = Path(row["filepath"]).name
        lines = [printable(line) for line in (row.get("label"), *remarks, name) if line is not None]
        return Tile(self._thumbnail(row), lines, ", ".join([*lines, row["id"]]), is_marked)

    def _thumbnail(self, row: dict[str, Any]) -> str | None:
        media = media_of(row, self._results.config.place, self._has_support)
        sources = media.sources(self._reader)
        source = sources[len(sources) // 2]
        try:
            image = source() if callable(source) else open_image(source, _SIDE)
            image.thumbnail((_SIDE, _SIDE))
        except UNREADABLE:
            return None
        image.save(file := io.BytesIO(), "JPEG", quality=85, comment=b"")
        return data_url(file.getvalue(), "jpeg")


def _largest_clusters(results: AnalysisResults, tiles: _Tiles) -> Gallery:
    leading = {results.path("dominating"): True, results.path("cluster_size"): {"$gt": 1}}
    groups = []
    for leader in tiles.top(tiles.items.match(leading), _CLUSTERS, cluster_size=-1, cluster=1):
        members = tiles.items.match({results.path("cluster"): leader["cluster"]})
        rows = tiles.top(members, _MEMBERS, dominating=-1, distance=1)
        title = f"Cluster {leader['cluster']}: {leader['cluster_size']:,} {results.noun}"
        groups.append((title, [tiles.tile(r, is_marked=bool(r.get("dominating"))) for r in rows]))
    text = f"Each starts with its dominating {results.config.place.singular}."
    return Gallery("The largest clusters", text, groups)


def _near_copies(results: AnalysisResults, tiles: _Tiles) -> Gallery:
    conflicts = set(results.conflict_ids)

    def rank(group: list[str]) -> tuple[bool, int]:
        return not conflicts.isdisjoint(group), len(group)

    groups = [
        (f"{len(ids):,} {results.noun}{', labels differ' * rank(ids)[0]}", shown)
        for ids in heapq.nlargest(_GROUPS, results.near_copy_groups, key=rank)
        if (shown := tiles.of_ids(ids[:_MEMBERS]))
    ]
    text = (
        f"Groups shown: {len(groups):,} of {len(results.near_copy_groups):,}. Those whose labels "
        "differ come first, and then the largest."
    )
    return Gallery("Near-copies", text, groups)


def _leaks(results: AnalysisResults, tiles: _Tiles) -> Gallery | None:
    if "leaked" not in results.config.fields:
        return None
    leaked = tiles.top(tiles.items.match({results.path("leaked"): True}), _GROUPS, train_distance=1)
    groups = [
        (f"{row['train_distance']:.3g} apart", tiles.of_ids([row["id"], row["nearest_train"]]))
        for row in leaked
    ]
    text = f"A test {results.config.place.singular}, and then its near-copy in training."
    return Gallery("Leaks", text, groups)


def _hardest(results: AnalysisResults, tiles: _Tiles) -> Gallery | None:
    if "loss" not in results.config.fields:
        return None
    rows = tiles.top(tiles.items.exists(results.path("loss")), _HARDEST, loss=-1)
    shown = [tiles.tile(r, f"or {r.get('confused_with')}?", f"loss {r['loss']:.2f}") for r in rows]
    text = "These are hard or mislabelled. Under each label is the likeliest other class."
    return Gallery("The highest losses", text, [("", shown)])
