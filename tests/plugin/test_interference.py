"""Runs beside other runs, and runs whose writes fail."""

import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import count

import fiftyone as fo
import numpy as np
import pytest
from pymongo.collection import Collection
from pymongo.database import Database
from pymongo.errors import OperationFailure

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity import _coreset, _locking, _resuming, _writing
from sc_estimators import _resources, report_progress
from tests.datasets import digits_folder, snapshot

WAITING, WRITING = "Waiting for another run on this dataset", "Writing results"


def analyze(samples, **options):
    return fosc.analyze(samples, **{"label_field": None, "embeddings": "vectors", **options})


def assert_whole(dataset, key):
    """The run's record, fields and tag are those of one analysis."""
    dataset.reload()
    results = dataset.load_run_results(key, cache=False)
    table = results.read()
    assert results.finished and len(table) == results.n_samples
    assert table["cluster"].nunique() == results.n_clusters
    assert (table["cluster_size"] == table.groupby("cluster")["cluster"].transform("size")).all()
    tagged = dataset.match_tags(results.config.tag).values("id")
    assert tagged == table.index[table["dominating"]].tolist() == results.tagged_ids
    return results


@contextmanager
def during(name, action):
    """Call `action` once, part of the way through the stage of this name."""
    due = [action]
    with report_progress(lambda stage, share: stage == name and share and due and due.pop()()):
        yield
    assert not due


def locks(dataset):
    return dataset._sample_collection.database[_locking._COLLECTION]


def test_another_process_waits_its_turn_to_rerun_measure_and_delete(dataset, monkeypatch):
    monkeypatch.setattr(_writing, "_BATCH", 40)
    dataset.persistent, before = True, snapshot(dataset)
    program = f"""
import sys, fiftyone as fo, fiftyone_sample_complexity as fosc, sc_estimators
dataset = fo.load_dataset({dataset.name!r})
for line in sys.stdin:
    seen = set()
    def listen(stage, share):
        if stage == {WAITING!r} and not seen:
            seen.add(print("waiting", flush=True))
    with sc_estimators.report_progress(listen):
        dataset.reload()
        eval(line)
    print("done", flush=True)
"""
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as other:

        def beside(call, samples=dataset, **options):
            def start():
                print(call, file=other.stdin, flush=True)
                assert other.stdout.readline() == "waiting\n"

            with during(WRITING, start):
                analyze(samples, **options)
            assert other.stdout.readline() == "done\n"

        beside("fosc.analyze(dataset, None, 'vectors', eps=30, key='sc')", eps=5, key="sc")
        assert assert_whole(dataset, "sc").eps == 30
        beside("fosc.select_coreset(dataset, key='sc')", eps=20, key="sc")
        assert assert_whole(dataset, "sc").eps == 20 and dataset.count("sc_rank") == len(dataset)
        beside("dataset.delete_run('sc')", key="sc")
        assert snapshot(dataset) == before
        beside("fosc.analyze(dataset.limit(9), None, 'vectors')")
        assert [assert_whole(dataset, key).n_samples for key in ("sc", "sc_2")] == [150, 9]
    assert not locks(dataset).count_documents({})


@pytest.mark.parametrize("key", ["sc", None])
def test_threads_take_turns(dataset, key, monkeypatch):
    monkeypatch.setattr(_writing, "_BATCH", 20)
    before, start = snapshot(dataset), threading.Barrier(3)

    def work(eps):
        start.wait()
        return analyze(dataset.skip(eps), eps=eps, key=key).key

    with ThreadPoolExecutor(3) as pool:
        keys = set(pool.map(work, (5, 20, 30)))
    assert keys == ({"sc"} if key else {"sc", "sc_2", "sc_3"})
    for found in keys:
        results = assert_whole(dataset, found)
        assert results.n_samples == 150 - results.eps
        dataset.delete_run(found)
    assert snapshot(dataset) == before


def test_a_measure_outlasts_another_but_not_a_rerun_or_a_deletion(dataset, monkeypatch):
    def overtaken_by(action, module, measure):
        with monkeypatch.context() as patch:
            resume = _resuming.resume
            patch.setattr(module, "resume", lambda *a, **k: (resume(*a, **k), action())[0])
            return measure(dataset)

    analyze(dataset)
    both = overtaken_by(lambda: fosc.rank_hard_samples(dataset), _coreset, fosc.select_coreset)
    assert both.read("rank", "hardness").notna().all(axis=None)
    with pytest.raises(ValueError, match="replaced or deleted"):
        overtaken_by(lambda: analyze(dataset, eps=9), _coreset, fosc.select_coreset)
    radius = sys.modules[fosc.change_eps.__module__]
    with pytest.raises(ValueError, match="replaced or deleted"):
        overtaken_by(lambda: dataset.delete_run("sc"), radius, lambda d: fosc.change_eps(d, 5))
    assert not dataset.list_runs()


def test_a_lock_of_another_machine_runs_out_and_a_lost_one_is_noticed(dataset, monkeypatch):
    monkeypatch.setattr(_locking, "_LEASE_SECONDS", 0.2)
    theirs = {"_id": _locking._name(dataset), "machine": "elsewhere", "process": os.getpid()}
    locks(dataset).insert_one(theirs)
    stages = set()
    with report_progress(lambda stage, share: stages.add(stage)):
        assert analyze(dataset).finished and WAITING in stages
    with (
        during(WRITING, lambda: locks(dataset).replace_one({"_id": theirs["_id"]}, theirs)),
        pytest.raises(RuntimeError, match="another took its turn"),
    ):
        analyze(dataset)
    assert not fosc.list_runs(dataset)["finished"].any()
    assert assert_whole(dataset, analyze(dataset).key).key == "sc"


def test_a_field_that_the_user_makes_while_images_are_embedded_stays_theirs(tmp_path):
    dataset = fosc.load_folder(digits_folder(tmp_path))
    with (
        during("Embedding images", lambda: dataset.set_values("embedding_pixels", [[1.0]] * 60)),
        pytest.raises(ValueError, match="made by someone else"),
    ):
        fosc.analyze(dataset, None, model="pixels")
    assert dataset.values("embedding_pixels") == [[1.0]] * 60


@contextmanager
def disk_full_after(writes):
    """Let so many writes through, and fail all the rest: that is also what a kill leaves."""
    turns = count()

    def failing(real):
        def write(self, *arguments, **options):
            is_note = "last_loaded_at" in str(arguments[1:]) or self.name == _locking._COLLECTION
            if not is_note and next(turns) >= writes:
                raise OperationFailure("No space left on device", 14031)
            return real(self, *arguments, **options)

        return write

    names = ["bulk_write", "replace_one", "find_one_and_update", "find_one_and_replace"]
    names += [f"{verb}_{n}" for verb in ("insert", "update", "delete") for n in ("one", "many")]
    with pytest.MonkeyPatch.context() as patch:
        for owner, name in [(Database, "aggregate"), *((Collection, name) for name in names)]:
            patch.setattr(owner, name, failing(getattr(owner, name)))
        yield


@pytest.mark.parametrize("job", ["first", "rerun", "measure", "deletion"])
def test_a_rerun_mends_a_run_wherever_its_writes_began_to_fail(dataset, job, caplog):
    dataset.delete_samples(dataset.skip(12))
    dataset.save_view("mine", dataset.limit(3))
    before, stride = snapshot(dataset), int(os.environ.get("SC_FAILURE_STRIDE", 5))
    jobs = {"measure": fosc.select_coreset, "deletion": lambda d: fosc.delete_run(d, "sc")}
    for writes in count(0, stride):
        if job != "first":
            fosc.rank_hard_samples(analyze(dataset, eps=30).samples)
        dataset.save_view("later", dataset.limit(4))
        failed = True
        with disk_full_after(writes), suppress(Exception):
            jobs.get(job, lambda d: analyze(d, eps=20))(dataset)
            failed = False
        dataset.reload()
        if job in ("rerun", "measure"):
            assert dataset.load_run_results("sc", cache=False) is not None
        if "sc" in dataset.list_runs() and dataset.get_run_info("sc").config.finished:
            assert_whole(dataset, "sc")
        assert assert_whole(dataset, analyze(dataset, eps=20).key).key == "sc"
        dataset.delete_run("sc")
        dataset.delete_saved_view("later")
        assert snapshot(dataset) == before, writes
        if not failed:
            break
    assert writes > 3 and "corrupted" not in caplog.text


def test_a_deleted_run_leaves_no_record_in_the_database(dataset):
    database = dataset._sample_collection.database

    def sizes():
        return [database[name].count_documents({}) for name in ("runs", "views", "fs.files")]

    before, results = sizes(), [analyze(dataset), analyze(dataset, eps=9)]
    dataset.delete_run("sc")
    assert sizes() == before and results[1].key is None


@pytest.mark.parametrize("export", [fosc.export_csv, fosc.export_report])
def test_an_export_to_a_full_disk_leaves_the_earlier_file(dataset, export, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    results, path = analyze(dataset), tmp_path / "mine"
    path.write_text("earlier")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(OSError, match="No space"):
        export(results, path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "earlier"


def test_sizes_are_refused_before_vectors_are_read_or_computed(dataset, monkeypatch):
    before = snapshot(dataset)
    with pytest.raises(ValueError, match="columns, past the limit"):
        analyze(dataset, embeddings=np.broadcast_to(np.float32(1), (150, 10**9)))
    many = fo.Dataset()
    many.add_samples(fo.Sample(f"/nowhere/{row}.png") for row in range(3600))
    with pytest.raises(ValueError, match="3,600 rows need a max_memory"):
        fosc.analyze(many, model="no such model", max_memory="1 MiB")
    monkeypatch.setattr(_resources, "_SURELY_FREE", 0)
    monkeypatch.setattr(_resources, "free_memory", lambda: 50_000)
    dataset.set_values("wide", np.ones((150, 100)))
    for entrance in (fosc.analyze, fosc.select_coreset, fosc.probe_capacity, fosc.make_splits):
        with pytest.raises(ValueError, match="150 vectors of 100 values needs at least"):
            entrance(dataset, embeddings="wide")
    dataset.delete_sample_field("wide")
    assert snapshot(dataset) == before


def test_splits_that_were_stopped_are_finished_by_the_same_call_only(dataset):
    analyze(dataset)
    with disk_full_after(2), pytest.raises(OperationFailure):
        fosc.make_splits(dataset)
    dataset.reload()
    assert {"train", "test"} & set(dataset.distinct("tags")) == {"train"}
    with pytest.raises(ValueError, match="'train' is in use"):
        fosc.make_splits(dataset, random_state=1)
    assert fosc.make_splits(dataset).made_splits["samples"] == [120, 30]
    assert [len(dataset.match_tags(tag)) for tag in ("train", "test")] == [120, 30]
    with pytest.raises(ValueError, match="is in use"):
        fosc.make_splits(dataset)


def test_clusters_are_written_when_overlap_has_no_room(dataset, monkeypatch):
    monkeypatch.setattr(_resources, "_SURELY_FREE", 0)
    monkeypatch.setattr(_resources, "free_memory", lambda: 200_000)
    results = analyze(dataset, label_field="ground_truth")
    assert results.finished and results.overlap is None and "is free" in str(results)
