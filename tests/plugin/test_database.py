"""What `_database` assumes of FiftyOne's private parts, each against a public call."""

import threading

import fiftyone as fo
import numpy as np
import pytest
from bson import ObjectId
from fiftyone import ViewField as F
from fiftyone.core.odm import get_db_conn
from fiftyone.core.runs import RunConfig
from mongoengine import ReferenceField

from fiftyone_sample_complexity import _database as db
from tests import kinds


@pytest.fixture
def objects(tmp_path):
    return kinds.patches(tmp_path).dataset


@pytest.fixture
def video(tmp_path):
    return kinds.frames(tmp_path).dataset


def register(samples, key="run", **values):
    samples.register_run(key, RunConfig(method="test"))
    results = samples.init_run_results(key, **values)
    samples.save_run_results(key, results)
    return results


def stored_files():
    return get_db_conn().fs.files.count_documents({})


def test_patches_have_a_root_a_source_and_a_copy(objects):
    source = objects.limit(2)
    view = source.to_patches("objects").skip(1)
    assert db.root_dataset(view) is db.backing_dataset(source) is objects
    assert db.source_of(view) == db.source_of(source) == source
    copy, stages = db.backing_dataset(view), db.stages_of(view)
    assert len(copy) == 2 * kinds.PER_SAMPLE
    assert db.copies_of(objects, stages, frames=False) == [copy]
    assert db.copies_of(objects, stages, frames=True) == []
    assert db.copies_of(objects.clone(), stages, frames=False) == []
    [(name, arguments)] = db.generators(stages)
    assert (name, arguments["field"]) == ("ToPatches", "objects")
    rows = list(db.project(view, dict.fromkeys([db.SAMPLE_ID, db.MEDIA_TYPE], True)))
    assert [str(row["_id"]) for row in rows] == view.values("id")
    assert [str(row[db.SAMPLE_ID]) for row in rows] == view.values("sample_id")
    assert {row[db.MEDIA_TYPE] for row in rows} == {"image"}


def test_a_view_is_rebuilt_from_its_stages_on_a_fresh_copy(objects):
    view = objects.match(F("city") == "c0").to_patches("objects")
    register(view)
    objects.save_view("saved", view)
    stages = db.run_stages(objects, "run")
    assert db.leads_to(view, stages) and db.leads_to(db.source_of(view), stages)
    assert not db.leads_to(objects, stages)
    saved = db.saved_view_stages(objects, "saved")
    assert all(stage.pop("_uuid") for stage in saved) and db.leads_to(view, saved)
    objects.set_values("city", ["c0"] * len(objects))
    rebuilt = db.build_view(objects, stages, None)
    assert len(view) < len(rebuilt) == kinds.COUNT
    assert db.view_definition(rebuilt) == db.view_definition(view)
    assert db.view_definition(objects) == "[]"


def test_every_stage_that_we_know_by_name_exists():
    assert {stage for stage in db._TO_ITEMS if not hasattr(fo, stage)} == set()


def test_a_view_keeps_its_own_slice_and_dynamic_groups_are_flattened(tmp_path, objects):
    dataset = kinds.groups(tmp_path).dataset
    view = dataset.view()
    view.group_slice = "left"
    assert (db.slice_on_show(dataset), db.slice_on_show(view)) == ("cloud", "left")
    assert db.slice_on_show(view.select_group_slices("right")) == "left"
    assert db.documents_of(dataset, frames=False).count_documents({}) == 3 * kinds.COUNT
    assert len(db.select_slices(dataset, ["cloud", "left"])) == 2 * kinds.COUNT
    assert db.ungrouped(objects) is objects
    assert len(objects.group_by("city")) < len(db.ungrouped(objects.group_by("city")))


def test_frames_have_their_own_paths_and_copies(video):
    assert (db.frame_path(video, "frames.site"), db.frame_path(video, "tags")) == ("site", None)
    view = video.to_frames(sample_frames="dynamic")
    assert db.copies_of(video, db.stages_of(view), frames=True) == [db.backing_dataset(view)]


@pytest.mark.parametrize("frames", [False, True])
def test_objects_in_memory_see_a_direct_write_once_reloaded(video, frames):
    sample = video.first()
    held = sample.frames[1] if frames else sample
    held["site"] = "old"
    sample.save()
    ids = [ObjectId(held.id)]
    db.documents_of(video, frames).update_one({"_id": ids[0]}, {"$set": {"site": "new"}})
    assert held["site"] == "old"
    db.reload_documents(video, frames, ids)
    assert held["site"] == "new"


def test_replacing_a_run_or_its_results_leaves_one_file_and_the_users_object(objects):
    results = register(objects, count=1)
    files, versions = stored_files(), {db.results_version(objects, "run")}
    for count, replace in enumerate((db.replace_results, db.rewrite_run, db.add_run), 2):
        results.count = count
        replace(objects, results)
        versions.add(db.results_version(objects, "run"))
        assert objects.load_run_results("run", cache=False).count == count
        assert (results.key, stored_files(), len(versions)) == ("run", files, count)
    assert len(db.with_samples(results, objects.limit(2)).samples) == 2


def test_vectors_are_stored_as_we_pack_them(objects):
    ids, vectors = objects.values("id")[:2], np.arange(6, dtype=np.float32).reshape(2, 3)
    objects.add_sample_field("vector", fo.VectorField)
    objects.set_values("vector", {ids[0]: vectors[0]}, key_field="id")
    packed = {"$set": {"vector": db.pack_vector(vectors[1], b"stamp")}}
    db.documents_of(objects, frames=False).update_one({"_id": ObjectId(ids[1])}, packed)
    np.testing.assert_array_equal(objects.values("vector")[:2], vectors)
    found, values, stamps = zip(*db.unpack_vectors(db.read_field(objects, "vector")), strict=True)
    assert (list(found), stamps) == (ids, (b"", b"stamp"))
    np.testing.assert_array_equal(values, vectors)


@pytest.mark.parametrize("path", ["note", "frames.note", "frames.objects.detections.note"])
def test_fields_are_added_as_by_the_public_call(video, path):
    video.add_frame_field("objects", fo.EmbeddedDocumentField, fo.Detections)
    other, options = video.clone(), {"description": "Why", "info": {"a": 1}}
    add = other.add_frame_field if "." in path else other.add_sample_field
    add(path.removeprefix("frames."), fo.IntField, **options)
    other.add_sample_field("second", fo.FloatField)
    db.add_fields(video, {path: (fo.IntField, options), "second": (fo.FloatField, {})})
    video.reload()
    for name in (path, "second"):
        ours, theirs = (
            (type(f), f.name, f.db_field, f.description, f.info, f.created_at is None)
            for f in (video.get_field(name), other.get_field(name))
        )
        assert ours == theirs


def test_a_reload_sees_others_changes_and_rebuilds_only_for_the_datasets_own(objects, monkeypatch):
    register(objects)
    objects.save_view("saved", objects.limit(1))
    held, database, own = objects.first(), get_db_conn(), {"_dataset_id": objects._doc.id}
    db.reload_dataset(objects)
    assert objects.list_runs(method="test") and objects.list_saved_views() == ["saved"]
    database.runs.update_one(own, {"$set": {"config.method": "other"}})
    database.views.update_one(own, {"$set": {"name": "renamed"}})
    db.documents_of(objects, frames=False).update_many({}, {"$set": {"city": "new"}})
    with monkeypatch.context() as patch:
        patch.setattr(fo.Dataset, "reload", None)
        db.reload_dataset(objects)
    assert objects.list_runs(method="other") and objects.list_saved_views() == ["renamed"]
    assert held["city"] == "new"
    register(objects, "second")
    database.datasets.update_one({"name": objects.name}, {"$set": {"description": "Theirs"}})
    db.reload_dataset(objects)
    assert objects.description == "Theirs"
    assert objects.list_runs() == ["run", "second"]


def test_a_reload_drops_a_field_that_was_never_stored(objects, monkeypatch):
    db.reload_dataset(objects)
    with monkeypatch.context() as patch, pytest.raises(TypeError):
        patch.setattr(type(objects._doc), "save", None)
        db.add_fields(objects, {"lost": (fo.IntField, {})})
    assert objects.has_field("lost")
    db.reload_dataset(objects)
    assert not objects.has_field("lost")


@pytest.mark.parametrize("batch", [1, 7, 50, 2000])
def test_reading_ahead_keeps_the_views_order_and_leaves_no_thread(dataset, batch, monkeypatch):
    monkeypatch.setattr(db, "_READ_AHEAD", batch)
    view, threads = dataset.shuffle(seed=1), set(threading.enumerate())
    assert [row["_id"] for row in db.project(view, {})] == view.values("id")
    assert next(db.project(view, {}))["_id"] == view.first().id
    assert set(threading.enumerate()) <= threads


def test_every_record_that_a_dataset_refers_to_is_known(objects):
    members = {name: getattr(field, "field", None) for name, field in objects._doc._fields.items()}
    assert {n for n, f in members.items() if isinstance(f, ReferenceField)} == set(db._RECORDS)
