"""Timing shared by the benchmarks."""

import time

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
