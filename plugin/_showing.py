"""A run's saved views and sidebar group in the App.

The run's record names each before it is made, so that a stop at any point leaves none unowned.
"""

from __future__ import annotations

from collections.abc import Container
from typing import TYPE_CHECKING

import fiftyone as fo
from fiftyone.core.utils import to_slug

from ._database import drop_saved_view, view_definition
from ._fields import mark_of, numbered
from ._places import across_slices

if TYPE_CHECKING:
    from .runs import AnalysisConfig

# By name: the field's role, its value, and what such items are.
_VIEWS = {
    "dominating": ("dominating", True, "stand for the rest"),
    "redundant": ("dominating", False, "a dominating one stands for"),
    "leaked": ("leaked", True, "are for testing, and have a near-copy in training"),
    "uncovered": ("uncovered", True, "are for testing, and unlike any in training"),
}
# A view whose description the user has changed is theirs.
_SIGNATURE = "Deleted with its sample complexity run."
_GROUP = "sample complexity"


def show(dataset: fo.Dataset, key: str, config: AnalysisConfig, written: Container[str]) -> None:
    """Save the views of the roles just `written`, and put the run's fields in their group."""
    _delete_views(
        dataset, config, [n for n, (role, *_) in _VIEWS.items() if role not in config.fields]
    )
    names = dict(config.saved_views or {})
    due = [kind for kind, (role, *_) in _VIEWS.items() if role in written]
    taken = set(map(to_slug, dataset.list_saved_views()))
    for kind in due:
        if not _is_ours(dataset, names.get(kind)):
            candidates = numbered(f"{key[:60]}: {kind}", " ")
            names[kind] = next(name for name in candidates if to_slug(name) not in taken)
    config.saved_views = names
    groups = [group.name for group in dataset.app_config.sidebar_groups or ()]
    # The App lists a label's attributes under the label.
    paths = [p for p in config.fields.values() if not config.place.field and mark_of(dataset, p)]
    if paths and config.sidebar_group not in groups:
        candidates = numbered(f"{_GROUP}: {key}", " ")
        config.sidebar_group = next(name for name in candidates if name not in groups)
    dataset.update_run_config(key, config)

    for kind in due:
        role, value, meaning = _VIEWS[kind]
        samples = across_slices(dataset, config.slices).view()
        view = config.place.narrow(samples, config.fields[role], value)
        description = f"The {config.place.noun} that {meaning}. {_SIGNATURE}"
        if _is_ours(dataset, names[kind]):
            if view_definition(dataset.load_saved_view(names[kind])) == view_definition(view):
                continue
            drop_saved_view(dataset, names[kind])
        dataset.save_view(names[kind], view, description)
    _fill_group(dataset, config.sidebar_group, paths)


def hide(dataset: fo.Dataset, config: AnalysisConfig) -> None:
    """Undo `show`, once the run's fields have gone."""
    _delete_views(dataset, config, list(_VIEWS))
    _fill_group(dataset, config.sidebar_group, [])


def _is_ours(dataset: fo.Dataset, name: str | None) -> bool:
    if name is None or not dataset.has_saved_view(name):
        return False
    return (dataset.get_saved_view_info(name)["description"] or "").endswith(_SIGNATURE)


def _delete_views(dataset: fo.Dataset, config: AnalysisConfig, kinds: list[str]) -> None:
    for kind in kinds:
        if _is_ours(dataset, name := (config.saved_views or {}).pop(kind, None)):
            drop_saved_view(dataset, str(name))


def _fill_group(dataset: fo.Dataset, name: str | None, paths: list[str]) -> None:
    """Add the paths that no group has yet. A group of ours that is left empty goes."""
    if name is None:
        return
    # The App fills these as it does by default, so the rest of the sidebar stays as it was.
    usual = ["tags", "metadata", "labels", "frame labels", "primitives"]
    if not dataset.get_frame_field_schema():
        usual.remove("frame labels")
    blank = [fo.SidebarGroupDocument(name=title) for title in usual]
    groups = list(dataset.app_config.sidebar_groups or blank)
    if name not in [group.name for group in groups]:
        groups.append(fo.SidebarGroupDocument(name=name))
    placed = {path for group in groups for path in group.paths}
    ours = next(group for group in groups if group.name == name)
    if ours.paths and placed.issuperset(paths):
        return
    ours.paths = [*ours.paths, *(path for path in paths if path not in placed)]
    groups = [group for group in groups if group is not ours or group.paths]
    is_blank = all(group in blank for group in groups) and len(groups) >= len(blank) - 1
    dataset.app_config.sidebar_groups = None if is_blank else groups
    dataset.save()
