"""Limits on threads are shared by the whole process, so they must be given back."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
import torch
from threadpoolctl import threadpool_info

from sc_estimators._threads import serial_blas, thread_map, torch_threads


def blas_threads(*_):
    pools = (pool for pool in threadpool_info() if pool["user_api"] == "blas")
    return {pool["filepath"]: pool["num_threads"] for pool in pools}


def on_new_thread(function):
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function).result()


@pytest.mark.parametrize(
    ("limit", "read"),
    [(serial_blas, blas_threads), (partial(torch_threads, 1), torch.get_num_threads)],
)
def test_a_limit_ends_with_callers_that_overlap_on_two_threads(limit, read):
    before, first, second = read(), limit(), limit()
    with ThreadPoolExecutor(1) as other:
        first.__enter__()
        other.submit(second.__enter__).result()
        first.__exit__(None, None, None)
        other.submit(second.__exit__, None, None, None).result()
        assert read() == other.submit(read).result() == on_new_thread(read) == before


def test_workers_share_the_limit_on_blas():
    before = blas_threads()
    with serial_blas():
        own = blas_threads()
        assert list(thread_map(blas_threads, range(4), 2)) == [own] * 4
    assert 1 in own.values() and blas_threads() == before


def test_a_limit_within_a_limit_returns_to_the_outer_one():
    with torch_threads(1):
        with torch_threads(2):
            assert torch.get_num_threads() == 1
        assert torch.get_num_threads() == 1
