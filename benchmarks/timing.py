"""Timing shared by the benchmarks."""

import ctypes
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from joblib import cpu_count
from threadpoolctl import threadpool_info


def best_time(function, repeats=3):
    """The least wall time of `repeats` calls, and the last call's result."""
    times = []
    for _ in range(repeats):
        time.sleep(0.2)  # Let the last library's threads stop spinning.
        start = time.perf_counter()
        result = function()
        times.append(time.perf_counter() - start)
    return min(times), result


def time_and_memory(function, repeats=1):
    """`best_time`, with the GiB that the calls added to this process at their peak. Linux only."""
    ctypes.CDLL(None).malloc_trim(0)  # Freed memory that is still held would hide part of a peak.
    Path("/proc/self/clear_refs").write_text("5")  # Forget the peak so far.
    before = _kibibytes("VmRSS")
    seconds, result = best_time(function, repeats)
    return seconds, (_kibibytes("VmHWM") - before) / 2**20, result


def _kibibytes(name):
    return int(Path("/proc/self/status").read_text().split(f"{name}:")[1].split()[0])


def in_new_process(function, *arguments):
    """Keep one case's data and caches away from the next."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def print_machine():
    kernels = {pool.get("architecture") for pool in threadpool_info()} - {None}
    if (
        len(kernels) > 1
    ):  # faiss bundles an old OpenBLAS, which is slow on processors newer than it.
        raise SystemExit(f"The libraries use unequal kernels, {kernels}. Set OPENBLAS_CORETYPE.")
    print(f"{cpu_count()} threads for everything; OpenBLAS kernels: {', '.join(sorted(kernels))}\n")


def print_row(*cells, header=False):
    """A line of a Markdown table."""
    print("|", " | ".join(map(str, cells)), "|", flush=True)
    if header:
        print("|---" * len(cells) + "|")
