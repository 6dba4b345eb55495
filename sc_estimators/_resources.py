"""What a call may use: threads, memory, other machines, and a GPU."""

from __future__ import annotations

import math
import re
from contextlib import suppress
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import psutil
from joblib.parallel import get_active_backend

from ._defaults import MAX_MEMORY
from ._threads import thread_count

_SIZE = re.compile(r"\s*(\d+\.?\d*|\.\d+)\s*([kmgt])(i?)b?\s*", re.IGNORECASE)
_LEAST_MEMORY, _SURELY_FREE = 2**20, 2**26
_THREAD_BYTES = 2**27  # A thread's buffers take about a quarter of this.
_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
# Versions 2 and 1.
_CGROUP_NAMES = {"": ("memory.max", "anon"), "memory": ("memory.limit_in_bytes", "total_rss")}


class NoRoomError(ValueError):
    """The work needs more memory than is free."""


class Resources(NamedTuple):
    """`memory` is in bytes. `cluster` is a joblib back end that reaches other machines, or None."""

    threads: int
    memory: int
    cluster: Any = None
    device: str = "cpu"

    @classmethod
    def of(
        cls, n_jobs: int | None, max_memory: float | str = MAX_MEMORY, device: str = "cpu"
    ) -> Resources:
        """Read a user's settings, and the calling thread's `joblib.parallel_config`."""
        backend = get_active_backend()[0]
        # joblib's own back ends stay on this machine, where threads serve better.
        is_local = type(backend).__module__ == "joblib._parallel_backends"
        cluster = None if is_local else backend
        memory = _read_size(max_memory)
        threads = min(thread_count(n_jobs), max(memory // _THREAD_BYTES, 2))
        return cls(threads, memory, cluster, device)

    def for_one_thread(self) -> Resources:
        """The share of a task that runs beside others, on this machine's CPU."""
        return Resources(1, self.memory // self.threads)

    def after_rows(self, rows: int, row_bytes: int) -> Resources:
        """What is left once each row has the `row_bytes` that no streaming can save."""
        check_budget_for(rows, row_bytes, self.memory)
        return self._replace(memory=self.memory - rows * row_bytes)


def check_budget_for(rows: int, row_bytes: int, memory: float) -> None:
    """Raise unless a budget leaves room to work beside `row_bytes` for each row."""
    if (needed := rows * row_bytes) > 7 / 8 * memory:
        raise ValueError(
            f"{rows:,} rows need a max_memory of at least {describe_size(1.2 * needed)}, "
            f"but it is {describe_size(memory)}. By default it is half of the free memory."
        )


def check_room(size: float, subject: str, advice: str = "Use fewer rows or columns.") -> None:
    """Raise if `size` bytes are not free. An allocation would fail late, or end the process."""
    if size > _SURELY_FREE and size > (free := free_memory()):
        raise NoRoomError(
            f"{subject} needs at least {describe_size(size)} of memory, but "
            f"{describe_size(max(free, 0))} is free. {advice}"
        )


def describe_size(size: float) -> str:
    """Bytes as `max_memory` takes them, such as "1.5 GiB"."""
    return f"{size / 2**30:.1f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"


def _read_size(value: Any) -> int:
    if isinstance(value, str) and value == "auto":
        return max(free_memory() // 2, _LEAST_MEMORY)
    size = value
    if isinstance(value, str) and (match := _SIZE.fullmatch(value)):
        number, prefix, binary = match.groups()
        size = float(number) * (1024 if binary else 1000) ** (1 + "kmgt".index(prefix.lower()))
    if not isinstance(size, Real) or not _LEAST_MEMORY <= float(size) < math.inf:
        raise ValueError(
            "max_memory must be 'auto', a size such as '2 GiB', or a number of bytes, and at "
            f"least 1 MiB. Got {value!r}."
        )
    return int(float(size))


def free_memory() -> int:
    """The bytes that this process can still take, within any limit on it or on its container."""
    process = psutil.Process()
    free = [psutil.virtual_memory().available]
    if hasattr(process, "rlimit") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(most - process.memory_info().vms)
    for most, statistics, held in _cgroup_limits():
        # Cached files count against a limit too, but give way.
        free.append(most - int(dict(map(str.split, statistics.read_text().splitlines()))[held]))
    return min(free)


@cache
def _cgroup_limits() -> list[tuple[int, Path, str]]:
    """The limits on this process's control group and on those above it, which psutil ignores.

    Each comes with the file, and the name in it, that tell how much is taken.
    """
    limits, total = [], psutil.virtual_memory().total
    for line in _OWN_CGROUPS.read_text().splitlines() if _OWN_CGROUPS.exists() else []:
        _, controller, group = line.split(":", 2)
        if controller not in _CGROUP_NAMES:
            continue
        limit, held = _CGROUP_NAMES[controller]
        for level in (path := Path(group.lstrip("/")), *path.parents):
            folder = _CGROUPS / controller / level
            with suppress(OSError, ValueError):  # A group without a limit says "max".
                most, statistics = int((folder / limit).read_text()), folder / "memory.stat"
                if most < total and f"{held} " in statistics.read_text():
                    limits.append((most, statistics, held))
    return limits
