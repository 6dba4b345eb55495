"""Write a run so that stopping at any point loses nothing of the user's, and a rerun mends it.

The record, with the IDs that are about to be tagged, is stored before any sample changes, and
is marked finished only after the last one. All of it happens while the dataset is `locked`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import compress
from typing import Any

from pymongo.errors import PyMongoError

from sc_estimators._progress import stage
from sc_estimators._threads import blocks

from ._database import (
    add_run,
    dataset_of,
    forget_results,
    replace_results,
    rewrite_run,
    root_dataset,
    run_stages,
    stages_of,
    with_samples,
)
from ._fields import ADDED_FIELDS, RESULT_FIELDS, declare, mark_of, numbered
from ._locking import is_still_locked, locked
from ._mirroring import mirror
from ._showing import show
from ._store import Store
from .runs import (
    AnalysisConfig,
    AnalysisResults,
    drop_unused_fields,
    our_runs,
    refresh,
    remove_tags,
)

_BATCH = 10_000
# What a further measure may change in a run that is still the same one.
_ADDED_TO = ("fields", "saved_views", "sidebar_group", "pending_tags")


def write_run(
    samples: Any,
    results: AnalysisResults,
    ids: Sequence[str],
    columns: dict[str, list[Any]],
    verbose: bool,
) -> None:
    """Replace whatever is under the results' key. `columns` holds values for `ids`, by role.

    The dataset must have been `locked` since the key was chosen.
    """
    dataset, key, config = dataset_of(samples), results.key, results.config
    store, stages = Store(dataset, config.place), stages_of(samples)
    dominating = list(compress(ids, columns["dominating"])) if config.tag else []
    earlier, tagged = our_runs(dataset).get(key), set()
    if earlier is not None:
        stages += run_stages(dataset, key)
        config.saved_views, config.sidebar_group = earlier.saved_views, earlier.sidebar_group
        if earlier.pending_tags:
            config.pending_tags = earlier.pending_tags
        stored = dataset.load_run_results(key, cache=False, load_view=False)
        if earlier.input_digest == config.input_digest:
            results.inherit(stored)
        earlier.finished = False
        dataset.update_run_config(key, earlier)
        is_same_tag = (earlier.tag, earlier.place.prefix) == (config.tag, config.place.prefix)
        tagged = remove_tags(dataset, stored, but_for=dominating if is_same_tag else ())
        drop_unused_fields(dataset, earlier, key, heir=config)  # While a record still names them.
    same = _clear_others(store, config, ids, columns)

    users = set() if config.tag is None else store.find("tags", config.tag) - tagged
    results.user_tagged_ids = sorted(users)
    results.tagged_ids = [item for item in dominating if item not in users]
    with _storing(dataset, key):
        (add_run if earlier is None else rewrite_run)(samples, results)
    _finish(store, results, ids, columns, same, set(results.tagged_ids) - tagged, verbose)
    for place in {config.place, (earlier or config).place}:
        mirror(dataset, place, stages, vectors=config.model is not None)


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
    with unchanged(results, verbose):
        return _amend(results, record, ids, columns or {}, verbose)


@contextmanager
def unchanged(results: AnalysisResults, verbose: bool) -> Iterator[None]:
    """Lock a run's dataset. Raise if it no longer holds this run."""
    with locked(dataset := root_dataset(results.samples), verbose):
        refresh(dataset)
        now = our_runs(dataset).get(key := results.key)
        if now is None or _essentials(now) != _essentials(results.config):
            raise ValueError(
                f"The run {key!r} was replaced or deleted while it was being measured."
            )
        yield


def _essentials(config: AnalysisConfig) -> dict[str, Any]:
    return {name: value for name, value in config.serialize().items() if name not in _ADDED_TO}


def _amend(
    results: AnalysisResults,
    record: dict[str, Any],
    ids: Sequence[str],
    columns: dict[str, list[Any]],
    verbose: bool,
) -> AnalysisResults:
    dataset, key, config = root_dataset(results.samples), results.key, results.config
    store, samples = Store(dataset, config.place), results.samples
    # Another measure may have been added.
    results = dataset.load_run_results(key, cache=False, load_view=samples is dataset)
    if samples is not dataset:
        with_samples(results, samples)
    for role in columns:
        _claim_field(store, results, role)
    for name, value in record.items():
        setattr(results, name, value)
    if columns:
        results.config.finished = False
        dataset.update_run_config(key, results.config)
    with _storing(dataset, key):
        replace_results(dataset, results)
    if columns:
        same = _clear_others(store, results.config, ids, columns)
        _finish(store, results, ids, columns, same, set(), verbose)
        mirror(dataset, config.place, stages_of(samples) + run_stages(dataset, key))
    return results


@contextmanager
def _storing(dataset: Any, key: str) -> Iterator[None]:
    """If a record cannot be stored, this process must not go on as if it had been."""
    try:
        yield
    except BaseException:
        forget_results(dataset, key)
        with suppress(PyMongoError):  # The reload has done its work before it notes the time.
            dataset.reload()
        raise


def _check_alone(dataset: Any, key: str) -> None:
    """After a lost lock, what was just written may lie over another run's values."""
    if is_still_locked(dataset):
        return
    dataset.reload()
    if (other := our_runs(dataset).get(key)) is not None:
        other.finished = False
        dataset.update_run_config(key, other)
    raise RuntimeError(
        f"This process stood still while it wrote the run {key!r}, and another took its turn. "
        "Analyze again."
    )


def _claim_field(store: Store, results: AnalysisResults, role: str) -> None:
    """Make sure that the run has a field for this role which it may write."""
    dataset, key, fields = store.dataset, results.key, results.config.fields
    if role in fields and not (
        dataset.has_field(fields[role]) and not mark_of(dataset, fields[role])
    ):
        return
    if role in RESULT_FIELDS:
        raise ValueError(f"The run {key!r} cannot write its field {fields[role]!r}: it is in use.")
    taken = {name for run in our_runs(dataset).values() for name in run.fields.values()}
    names = numbered(f"{store.place.prefix}{key}_{role}")
    fields[role] = next(n for n in names if n not in taken and not store.in_use([n]))


def _clear_others(
    store: Store, config: AnalysisConfig, ids: Sequence[str], columns: dict[str, list[Any]]
) -> set[str]:
    """Empty these roles' fields on all items but `ids`. Return those that need no new values."""
    named = {config.fields[role]: column for role, column in columns.items()}
    ours = {name: column for name, column in named.items() if mark_of(store.dataset, name)}
    same, others = store.compare(ids, ours)
    store.clear(ours, others)
    return same if len(ours) == len(named) else set()


def _finish(
    store: Store,
    results: AnalysisResults,
    ids: Sequence[str],
    columns: dict[str, list[Any]],
    same: set[str],
    to_tag: set[str],
    verbose: bool,
) -> None:
    dataset, config = store.dataset, results.config
    declare(dataset, {config.fields[r]: (RESULT_FIELDS | ADDED_FIELDS)[r] for r in columns})
    with stage("Writing results", len(ids), verbose) as advance:
        for batch in blocks(len(ids), _BATCH):
            rows = [n for n in range(len(ids))[batch] if ids[n] not in same or ids[n] in to_tag]
            values = {config.fields[r]: [cells[n] for n in rows] for r, cells in columns.items()}
            store.write([ids[n] for n in rows], values, config.tag, to_tag)
            advance(batch.stop - batch.start)
            _check_alone(dataset, results.key)
    show(dataset, results.key, config, columns)
    config.finished = True
    dataset.update_run_config(results.key, config)
