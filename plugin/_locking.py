"""One writer at a time on a dataset, among all the threads and processes that reach its database.

The lock is a document, since those processes need share nothing else. Its holder renews it. That
of a killed process is taken over at once on its own machine, and elsewhere when it has run out.
"""

from __future__ import annotations

import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import fiftyone as fo
import psutil
from bson import ObjectId
from pymongo.errors import DuplicateKeyError, PyMongoError

from sc_estimators._progress import stage

from ._database import documents_of

_COLLECTION = "sample_complexity_locks"
_LEASE_SECONDS, _RENEWALS, _POLL_SECONDS = 60.0, 12, 0.05
_thread_locks: dict[str, threading.RLock] = {}
_leases: dict[str, _Lease] = {}


def among_threads(dataset: fo.Dataset) -> threading.RLock:
    """Threads share one Dataset object, whose reload would undo another's unsaved changes."""
    return _thread_locks.setdefault(_name(dataset), threading.RLock())


@contextmanager
def locked(dataset: fo.Dataset, verbose: bool = False) -> Iterator[None]:
    """Wait for the dataset's other writers. Blocks may nest. `refresh` to see what they wrote."""
    with among_threads(dataset):
        if (name := _name(dataset)) in _leases:
            yield
            return
        lease = _Lease(documents_of(dataset, False).database[_COLLECTION], name)
        try:
            _leases[name] = lease
            lease.take(verbose)
            yield
        finally:
            del _leases[name]
            lease.release()


def is_still_locked(dataset: fo.Dataset) -> bool:
    """In `locked`: False if this process stood still for so long that another took its place."""
    return _leases[_name(dataset)].renew()


def _name(dataset: fo.Dataset) -> str:
    return documents_of(dataset, False).name


def _machine() -> str:
    """Equal for processes that see the same process IDs."""
    namespace = Path("/proc/self/ns/pid")
    return f"{socket.gethostname()} {namespace.stat().st_ino if namespace.exists() else ''}"


class _Lease:
    def __init__(self, locks: Any, name: str) -> None:
        self._locks, self._mine = locks, {"_id": name, "token": ObjectId()}
        self._released = threading.Event()

    def take(self, verbose: bool) -> None:
        if not self._insert():
            with stage("Waiting for another run on this dataset", 1, verbose) as advance:
                self._wait(advance)
        threading.Thread(target=self._keep, daemon=True).start()

    def renew(self) -> bool:
        return bool(self._locks.update_one(self._mine, {"$inc": {"renewals": 1}}).matched_count)

    def release(self) -> None:
        self._released.set()
        with suppress(PyMongoError):  # It runs out by itself, and the first error says more.
            self._locks.delete_one(self._mine)

    def _insert(self) -> bool:
        holder = {"machine": _machine(), "process": os.getpid(), "renewals": 0}
        try:
            self._locks.insert_one(self._mine | holder)
        except DuplicateKeyError:
            return False
        return True

    def _wait(self, advance: Any) -> None:
        """Time is told by this process's clock alone, so machines need not agree on it."""
        seen, since = None, time.monotonic()
        while True:
            if (held := self._locks.find_one({"_id": self._mine["_id"]})) != seen:
                seen, since = held, time.monotonic()
            if held and (_has_ended(held) or time.monotonic() - since > _LEASE_SECONDS):
                self._locks.delete_one(held)
            if self._insert():
                return
            advance(0)
            time.sleep(_POLL_SECONDS)

    def _keep(self) -> None:
        while not self._released.wait(_LEASE_SECONDS / _RENEWALS):
            with suppress(PyMongoError):
                self.renew()


def _has_ended(held: dict[str, Any]) -> bool:
    """One of this process's own was left by a failed release: no other thread is in `locked`."""
    process = held["process"]
    return held["machine"] == _machine() and (
        process == os.getpid() or not psutil.pid_exists(process)
    )
