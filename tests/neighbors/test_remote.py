"""A real Dask cluster of two worker processes, on this machine."""

import os
import signal

import joblib
import numpy as np
import pytest
from distributed import Client, LocalCluster

from sc_estimators import EpsilonClusterer, epsilon_graph, report_progress
from sc_estimators.clustering import _graphs
from sc_estimators.neighbors import _blocks, _remote

X = np.random.default_rng(0).normal(size=(9000, 20)).astype(np.float32)


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "dashboard_address": None}
    with LocalCluster(host="127.0.0.1", **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def parcels(client, monkeypatch):
    """Send even small searches away, and list the kind of each block that goes."""
    client.wait_for_workers(2)
    sent, parcel = [], _remote._Sender._parcel
    monkeypatch.setattr(_blocks, "LEAST_REMOTE_PAIRS", 10**6)
    monkeypatch.setattr(_graphs, "LEAST_REMOTE_PAIRS", 10**6)
    monkeypatch.setattr(
        _remote._Sender, "_parcel", lambda *a: sent.append(type(found := parcel(*a))) or found
    )
    return sent


def assert_same(a, b):
    for name in ("labels_", "degrees_", "independent_indices_", "copy_labels_", "distances_"):
        assert np.array_equal(getattr(a, name), getattr(b, name))


@pytest.mark.parametrize("eps", [3.0, 7.0], ids=["sparse", "dense"])
def test_a_cluster_gives_the_result_of_one_process(client, parcels, eps):
    y, clusterer = np.arange(len(X)) % 7 == 0, lambda: EpsilonClusterer(eps, effort=0.1)
    expected = clusterer().fit(X, y)
    assert not parcels
    with joblib.parallel_config(backend="dask"):
        assert_same(clusterer().fit(X, y), expected)
    assert set(parcels) == {np.ndarray}


def test_a_killed_worker_changes_nothing(client, parcels):
    expected, killed = EpsilonClusterer(3.0).fit(X), []
    pids, pack = client.run(os.getpid), _remote._Sender._pack

    def kill_midway(sender, job):
        if len(parcels) > 22 and not killed:  # In the second wave, with jobs under way.
            os.kill(pid := min(pids.values()), signal.SIGKILL)
            killed.append(pid)
        return pack(sender, job)

    with pytest.MonkeyPatch.context() as patch, joblib.parallel_config(backend="dask"):
        patch.setattr(_remote._Sender, "_pack", kill_midway)
        assert_same(EpsilonClusterer(3.0).fit(X), expected)
    assert killed


@pytest.mark.parametrize("is_shared", [True, False])
def test_workers_read_a_memory_map_only_if_it_holds_the_same_rows(parcels, is_shared, tmp_path):
    np.save(tmp_path / "X.npy", X.astype(np.float16))
    mapped = np.load(tmp_path / "X.npy", mmap_mode="c")[100:, 1:]
    if not is_shared:
        mapped[5000] = mapped[3]
    expected, shares = epsilon_graph(np.array(mapped), 3.0), []
    with joblib.parallel_config(backend="dask"), report_progress(lambda _, s: shares.append(s)):
        graph = epsilon_graph(mapped, 3.0, max_memory="2 MiB")
    assert (graph != expected).nnz == 0 < graph.nnz
    assert parcels[0] is _remote._FileRows
    assert (np.ndarray not in parcels) == is_shared
    assert shares == sorted(shares) and shares[-2] == pytest.approx(1)


def test_a_job_with_more_edges_than_expected_is_streamed_here(parcels, monkeypatch):
    expected, here, search = epsilon_graph(X, 4.2), [], _remote.search_blocks
    monkeypatch.setattr(_blocks, "remote_side", lambda *_: 4000)
    monkeypatch.setattr(_remote, "search_blocks", lambda *a: here.append(a) or search(*a))
    with joblib.parallel_config(backend="dask"):
        assert (epsilon_graph(X, 4.2, max_memory="32 MiB") != expected).nnz == 0
    assert here and parcels


def test_joblibs_own_back_ends_change_nothing(parcels):
    with joblib.parallel_config(backend="loky"):
        epsilon_graph(X, 3.0)
    assert not parcels
