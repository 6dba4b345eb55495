import signal
import subprocess
import sys
import threading

import numpy as np
import psutil
import pytest
from numba import TypingError
from threadpoolctl import threadpool_info

from sc_estimators import _resources, epsilon_graph, report_progress
from sc_estimators._jit import lean_kernel
from sc_estimators._progress import stage
from sc_estimators._resources import Resources, free_memory
from sc_estimators._threads import check_interrupt, thread_map


@pytest.mark.parametrize(
    ("value", "size"),
    [
        ("2 GiB", 2**31),
        ("2GB", 2 * 10**9),
        ("1.5g", 15 * 10**8),
        (" 64MiB", 2**26),
        (3e9, 3 * 10**9),
    ],
)
def test_sizes(value, size):
    assert Resources.of(1, value).memory == size


@pytest.mark.parametrize(
    "value", [None, True, 0.5, 4, -1, np.nan, np.inf, "", "2", "2 gigs", "1 KB"]
)
def test_a_wrong_size_is_refused(value):
    with pytest.raises(ValueError, match="max_memory must be"):
        Resources.of(1, value)


def test_the_default_is_half_of_what_is_free():
    assert 2**20 < Resources.of(1).memory < psutil.virtual_memory().total / 2


@pytest.mark.parametrize(
    ("own", "files"),
    [
        ("0::/", {"memory.max": "90000000", "memory.stat": "anon 40000000\nfile 9"}),
        (
            "0::/jobs/one",
            {
                "jobs/one/memory.max": "max",
                "jobs/memory.max": "60000000",
                "jobs/memory.stat": "anon 10000000",
            },
        ),
        (
            "5:cpu,cpuacct:/x\n4:memory:/docker/abc",
            {
                "memory/memory.limit_in_bytes": "70000000",
                "memory/memory.stat": "total_rss 20000000",
            },
        ),
    ],
    ids=["container", "limit on a parent", "version 1"],
)
def test_a_control_group_limits_what_is_free(own, files, tmp_path, monkeypatch):
    for name, text in {"own": own, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(_resources, "_CGROUPS", tmp_path)
    monkeypatch.setattr(_resources, "_OWN_CGROUPS", tmp_path / "own")
    monkeypatch.setattr(_resources, "_cgroup_limits", _resources._cgroup_limits.__wrapped__)
    assert free_memory() == 50_000_000


def test_running_tasks_stop_when_their_caller_gives_up():
    started, stopped = threading.Event(), []

    def task(number):
        if number == 0:
            started.wait()
            raise KeyboardInterrupt
        try:
            while True:
                started.set()
                check_interrupt()
        finally:
            stopped.append(number)

    with pytest.raises(KeyboardInterrupt):
        list(thread_map(task, range(2), 2))
    assert stopped == [1]


def test_an_interrupt_that_numba_wraps_comes_out_as_itself():
    with pytest.raises(KeyboardInterrupt), stage("Work", 1, False):
        raise SystemError from KeyboardInterrupt()


def test_blas_gets_its_threads_back_while_an_interrupt_is_still_held():
    def interrupt(name, share):
        if share:
            raise KeyboardInterrupt

    X, before = np.random.default_rng(0).normal(size=(5000, 20)), threadpool_info()
    with pytest.raises(KeyboardInterrupt) as held, report_progress(interrupt):
        epsilon_graph(X, 3.0)
    assert held.traceback and threadpool_info() == before


@pytest.mark.parametrize("classes", [1, 8])
def test_ctrl_c_ends_a_fit_that_would_take_hours(classes):
    program = f"""
import numpy as np, signal
from sc_estimators import EpsilonClusterer, report_progress
signal.signal(signal.SIGINT, signal.default_int_handler)
X = np.random.default_rng(0).normal(size=(8000, 12))
with report_progress(lambda name, share: print(name, flush=True)):
    EpsilonClusterer(3.5, effort=1e6, n_jobs=2).fit(X, np.arange(8000) % {classes})
"""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        try:
            process.stdout.readline()
            with pytest.raises(subprocess.TimeoutExpired):
                process.wait(2)
            process.send_signal(signal.SIGINT)
            assert "KeyboardInterrupt" in process.communicate(timeout=120)[1]
        finally:
            process.kill()


def test_numba_still_honours_its_private_switch_for_reference_counts():
    @lean_kernel
    def allocate():
        return np.zeros(3).sum()

    with pytest.raises(TypingError, match="zeros"):  # Only counted arrays can be made.
        allocate()
