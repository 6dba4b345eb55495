"""Ordinary threads over kernels that release the GIL.

numba's ``parallel=True`` is not used: its pool clashes with torch's and OpenCV's.
"""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from functools import cache
from itertools import chain, islice
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count
from threadpoolctl import OpenBLASController, ThreadpoolController

Item = TypeVar("Item")
Result = TypeVar("Result")

_cores = cache(cpu_count)
_controller = cache(ThreadpoolController)
# From threadpoolctl 3.8, the thread that sets OpenBLAS's limit owns it, and others are ignored.
_disown_blas = getattr(OpenBLASController, "clear_controlling_thread", lambda force: None)
_limits_lock = threading.Lock()
_blas_limit: Any = None
_blas_holders = 0
_torch_holders: list[tuple[int, int]] = []  # A thread, and the count that it will restore.
# One event for each pool that this thread works for, the outermost first.
_stops: ContextVar[tuple[threading.Event, ...]] = ContextVar("stops", default=())


def thread_count(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is one thread, -1 all cores, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be a non-zero integer or None, got {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(_cores() + 1 + int(n_jobs), 1)


def blocks(count: int, size: int) -> list[slice]:
    """Cut ``range(count)`` into slices of at most `size`."""
    return [slice(start, min(start + size, count)) for start in range(0, count, size)]


def runs(values: np.ndarray) -> list[slice]:
    """Cut an array into slices of equal values."""
    starts = np.flatnonzero(np.diff(values, prepend=values[:1] - 1)).tolist()
    return list(map(slice, starts, [*starts[1:], len(values)]))


def check_interrupt() -> None:
    """Raise in a task whose caller has given up. Only the main thread hears Ctrl-C by itself."""
    if any(stop.is_set() for stop in _stops.get()):
        raise CancelledError


def thread_map(
    function: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> Iterator[Result]:
    """Yield results in order, with few tasks in flight.

    After an error or Ctrl-C, running tasks stop at their next `check_interrupt`.
    """
    rest = iter(items)
    first = list(islice(rest, 2))
    items = chain(first, rest)
    if threads == 1 or len(first) == 1:
        for item in items:
            check_interrupt()
            yield function(item)
        return
    stop = threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=_start_worker, initargs=((*_stops.get(), stop),))
    try:
        pending: deque[Future[Result]] = deque()
        for item in items:
            check_interrupt()
            pending.append(pool.submit(function, item))
            if len(pending) > 4 * threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        stop.set()
        pool.shutdown(cancel_futures=True)


def _start_worker(stops: tuple[threading.Event, ...]) -> None:
    _stops.set(stops)
    with _limits_lock:
        if _blas_holders:  # MKL has a limit for each thread.
            _limit_blas()


def _limit_blas() -> Any:
    limit = _controller().limit(limits=1, user_api="blas")
    _disown_blas(force=False)
    return limit


@contextmanager
def serial_blas() -> Iterator[None]:
    """Keep BLAS on the calling thread, since our own threads already fill the cores.

    The limit is process-wide, so overlapping callers share one and the last restores it.
    """
    global _blas_holders, _blas_limit
    with _limits_lock:
        if not _blas_holders:
            _blas_limit = _limit_blas()
        _blas_holders += 1
    try:
        yield
    finally:
        with _limits_lock:
            _blas_holders -= 1
            if not _blas_holders:
                _disown_blas(force=True)
                _blas_limit.restore_original_limits()
                _disown_blas(force=False)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Let torch use at most `threads` threads."""
    import torch

    with _limits_lock:
        own, before = threading.get_ident(), torch.get_num_threads()
        if _torch_holders and own not in dict(_torch_holders):
            before = _torch_holders[0][1]  # A new thread starts with another caller's limit.
        _torch_holders.append((own, before))
        torch.set_num_threads(min(threads, before))
    try:
        yield
    finally:
        with _limits_lock:
            _torch_holders.remove((own, before))
            torch.set_num_threads(before)


@contextmanager
def torch_work(threads: int) -> Iterator[None]:
    """Give the cores to torch, with no gradients and no autocast, whatever the caller has set."""
    import torch

    with torch_threads(threads), serial_blas(), torch.inference_mode(), ExitStack() as casts:
        for device in filter(torch.is_autocast_enabled, ("cpu", "cuda")):
            casts.enter_context(torch.autocast(device, enabled=False))
        yield
