"""Search pairs of blocks on other machines, through a joblib back end such as Dask's.

A job carries all that it needs, so the scheduler can run it again when a worker dies. joblib would
scatter an array among the workers, and lose it with them; it leaves a tuple in the job.
"""

from __future__ import annotations

import math
import mmap
import warnings
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
from joblib import Parallel, delayed

from .._resources import Resources
from .._threads import serial_blas
from .._validation import as_floats
from ._cascade import Block, Plan, search_blocks
from ._edges import Edges
from ._frame import Points
from ._hashes import row_hashes

Job = tuple[Block, Block, int]
_JOBS_PER_WORKER, _MOST_ROWS = 4, 2**17
_COPIES_IN_TRANSIT, _ENTRY_BYTES = 3, 16


class _NotSharedError(Exception):
    """A worker lacks the file behind a memory map, or has other rows in it."""


class _FileRows(NamedTuple):
    """Rows of a memory map, which a worker reads for itself. `digest` sums up their values."""

    path: str
    layout: dict[str, Any]
    rows: np.ndarray
    digest: int

    def read(self) -> Points:
        try:
            values = np.ndarray(buffer=np.memmap(self.path, mode="r"), **self.layout)
        except (OSError, TypeError, ValueError) as error:
            raise _NotSharedError from error
        points = Points(values, self.rows).copy()
        if _digest(points, 1) != self.digest:
            raise _NotSharedError
        return points


def worker_count(cluster: Any) -> int:
    """How many jobs the cluster runs at once."""
    return max(cluster.effective_n_jobs(-1), 1)


def remote_side(pairs: int, close_share: float, resources: Resources) -> int:
    """The rows of a block: each worker gets some eight jobs, and their edges should fit here."""
    even = pairs // (8 * worker_count(resources.cluster))
    pair_bytes = min(_ENTRY_BYTES * close_share, _ENTRY_BYTES / 24)
    fitting = _result_bytes(resources) / 2 / max(pair_bytes, 1e-9)
    return min(math.isqrt(int(min(even, fitting))), _MOST_ROWS)


def _result_bytes(resources: Resources) -> int:
    wave = _JOBS_PER_WORKER * worker_count(resources.cluster)
    return resources.memory // 4 // _COPIES_IN_TRANSIT // wave


def search_remotely(
    plan: Plan, jobs: Iterator[Job | None], resources: Resources
) -> Iterator[Iterable[Edges]]:
    """Yield each job's edges, in order. Jobs go out in waves, which bounds the memory here.

    A job with more edges than its share of that memory is streamed here instead.
    """
    sender = _Sender(plan, resources)
    size = _JOBS_PER_WORKER * worker_count(resources.cluster)
    while wave := sender.next_wave(jobs, size):
        results = iter(sender.run([job for job in wave if job]))
        for job in wave:
            found = next(results) if job else []
            yield (
                search_blocks(plan, *job, resources.threads)
                if job and found is None
                else found or []
            )


class _Sender:
    """Names a memory map's file to the workers, until one cannot read it; then sends the rows."""

    def __init__(self, plan: Plan, resources: Resources) -> None:
        self._plan, self._resources = plan, resources
        self._by_name, self._result_bytes = True, _result_bytes(resources)
        self._digests: dict[tuple[int, int, int], int] = {}

    def next_wave(self, jobs: Iterator[Job | None], size: int) -> list[Job | None]:
        wave, room = [], self._resources.memory / 4
        for job in jobs:
            wave.append(job)
            if job:
                size, room = size - 1, room - self._bytes(job)
            if not size or room <= 0:
                break
        return wave

    def run(self, jobs: list[Job]) -> list[list[Edges] | None]:
        calls = (delayed(_search)(self._pack(job)) for job in jobs)
        # The back end is shared state, and joblib's default of n_jobs=1 would bypass it.
        parallel = Parallel(-1, self._resources.cluster, batch_size=1, pre_dispatch="all")
        try:
            with warnings.catch_warnings():
                warnings.filterwarnings("ignore", "Sending large graph")
                return parallel(calls)
        except _NotSharedError:
            self._by_name = False
        rest, results = iter(jobs), []
        while wave := self.next_wave(rest, len(jobs)):
            results += self.run([job for job in wave if job])
        return results

    def _file(self, points: Points) -> tuple[str, dict[str, Any]] | None:
        return _mapped_file(points.values) if self._by_name else None

    def _bytes(self, job: Job) -> int:
        sent = [block.points for block in job[:2] if not self._file(block.points)]
        return _COPIES_IN_TRANSIT * sum(
            p.size * p.values.shape[1] * p.values.itemsize for p in sent
        )

    def _pack(self, job: Job) -> tuple:
        a, b, below = job
        blocks = [
            (self._parcel(block.points), block.bounds) for block in ((a,) if b is a else (a, b))
        ]
        return self._plan, blocks, below, self._result_bytes

    def _parcel(self, points: Points) -> _FileRows | np.ndarray:
        if (file := self._file(points)) is None:
            return points.read()
        key = id(points.values), points.rows[0], points.size
        if key not in self._digests:
            self._digests[key] = _digest(points, self._resources.threads)
        return _FileRows(*file, points.rows, self._digests[key])


@serial_blas()
def _search(job: tuple[Plan, Iterable[tuple], int, int]) -> list[Edges] | None:
    """Runs on a worker, on one thread: the scheduler fills the others."""
    plan, parcels, below, room = job
    blocks = [
        Block(rows.read() if isinstance(rows, _FileRows) else Points.of(as_floats(rows)), bounds)
        for rows, bounds in parcels
    ]
    found = []
    for batch in search_blocks(plan, blocks[0], blocks[-1], below, 1):
        if (room := room - _ENTRY_BYTES * len(batch.words)) < 0:
            return None
        found.append(batch)
    return found


def _digest(points: Points, threads: int) -> int:
    return int(
        (row_hashes(points, threads) * np.arange(1, 2 * points.size, 2, dtype=np.uint64)).sum()
    )


def _mapped_file(values: Any) -> tuple[str, dict[str, Any]] | None:
    """The file that an array maps, and where in it the array lies."""
    owner = values
    while isinstance(base := getattr(owner, "base", None), np.ndarray):
        owner = base
    if not (isinstance(base, mmap.mmap) and getattr(owner, "filename", None)):
        return None
    offset = owner.offset + values.ctypes.data - owner.ctypes.data
    layout = {"shape": values.shape, "dtype": values.dtype, "strides": values.strides}
    return str(owner.filename), layout | {"offset": offset}
