"""Write a run so that stopping at any point loses nothing of the user's, and a rerun mends it.

The record, with the IDs that are about to be tagged, is stored before any sample changes, and
is marked finished only after the last one.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

from sc_estimators._progress import stage
from sc_estimators._threads import blocks

from ._database import (
    clear_fields,
    dataset_of,
    find_ids,
    replace_results,
    root_dataset,
    view_definition,
    write_fields,
)
from ._fields import ADDED_FIELDS, RESULT_FIELDS, declare, mark_of, numbered
from .runs import (
    AnalysisConfig,
    AnalysisResults,
    drop_unused_fields,
    our_runs,
    refresh,
    remove_tags,
)

_BATCH = 10_000
_MAX_VIEW_CHARACTERS = 8_000_000  # A record holds its view, and MongoDB allows it 16 MB.


def write_run(
    samples: Any,
    results: AnalysisResults,
    ids: Sequence[str],
    columns: dict[str, list[Any]],
    verbose: bool,
) -> None:
    """Replace whatever is under the results' key. `columns` holds values for `ids`, by role."""
    dataset, key, config = dataset_of(samples), results.key, results.config
    earlier = our_runs(dataset).get(key)
    if earlier is not None:
        stored = dataset.load_run_results(key, cache=False, load_view=False)
        if earlier.input_digest == config.input_digest:
            results.inherit(stored)
        earlier.finished = False
        dataset.update_run_config(key, earlier)
        remove_tags(dataset, stored)
    _clear_others(dataset, config, columns, ids)

    users = find_ids(dataset, {"tags": config.tag})
    results.user_tagged_ids = sorted(users)
    dominating = (i for i, flag in zip(ids, columns["dominating"], strict=True) if flag)
    results.tagged_ids = [sample_id for sample_id in dominating if sample_id not in users]
    holder = samples if len(view_definition(samples)) < _MAX_VIEW_CHARACTERS else dataset
    holder.register_run(key, config, results=results, overwrite=True, cleanup=False)
    if earlier is not None:
        drop_unused_fields(dataset, earlier, but_for=None)
    _finish(dataset, results, ids, columns, set(results.tagged_ids), verbose)


def amend_run(
    results: AnalysisResults,
    record: dict[str, Any],
    ids: Sequence[str] = (),
    columns: dict[str, list[Any]] | None = None,
    verbose: bool = False,
) -> AnalysisResults:
    """Replace these attributes of a run's results and these of its fields, and nothing else.

    The fields lose their values on every sample but `ids`.
    """
    dataset, key, config = root_dataset(results.samples), results.key, results.config
    refresh(dataset)
    now = our_runs(dataset).get(key)
    if now is None or now.serialize() != config.serialize():
        raise ValueError(f"The run {key!r} was replaced or deleted while it was being measured.")
    results = dataset.load_run_results(key, cache=False)  # Another measure may have been added.
    for role in columns or ():
        _claim_field(dataset, results, role)
    for name, value in record.items():
        setattr(results, name, value)
    if columns:
        results.config.finished = False
        dataset.update_run_config(key, results.config)
    replace_results(dataset, results)
    if columns:
        _clear_others(dataset, results.config, columns, ids)
        _finish(dataset, results, ids, columns, set(), verbose)
    return results


def _claim_field(dataset: Any, results: AnalysisResults, role: str) -> None:
    """Make sure that the run has a field for this role which it may write."""
    key, fields = results.key, results.config.fields
    if role in fields and not (
        dataset.has_field(fields[role]) and not mark_of(dataset, fields[role])
    ):
        return
    if role in RESULT_FIELDS:
        raise ValueError(f"The run {key!r} cannot write its field {fields[role]!r}: it is in use.")
    taken = {name for run in our_runs(dataset).values() for name in run.fields.values()}
    names = numbered(f"{key}_{role}")
    fields[role] = next(n for n in names if n not in taken and not dataset.has_field(n))


def _clear_others(
    dataset: Any, config: AnalysisConfig, roles: Iterable[str], ids: Sequence[str]
) -> None:
    names = [config.fields[role] for role in roles]
    clear_fields(dataset, [name for name in names if mark_of(dataset, name)], ids)


def _finish(
    dataset: Any,
    results: AnalysisResults,
    ids: Sequence[str],
    columns: dict[str, list[Any]],
    to_tag: set[str],
    verbose: bool,
) -> None:
    config = results.config
    for role in columns:
        declare(dataset, config.fields[role], *(RESULT_FIELDS | ADDED_FIELDS)[role])
    with stage("Writing results", len(ids), verbose) as advance:
        for batch in blocks(len(ids), _BATCH):
            values = {config.fields[role]: column[batch] for role, column in columns.items()}
            write_fields(dataset, ids[batch], values, config.tag, to_tag)
            advance(batch.stop - batch.start)
    config.finished = True
    dataset.update_run_config(results.key, config)
