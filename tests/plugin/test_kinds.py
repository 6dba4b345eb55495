"""Each kind of dataset holds the same digits, so each must give the same answers."""

import subprocess
import sys

import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity import _pictures, _store, _writing
from fiftyone_sample_complexity._resuming import Source, resume
from fiftyone_sample_complexity._writing import amend_run
from sc_estimators import EpsilonClusterer
from tests import kinds
from tests.datasets import snapshot
from tests.kinds import COUNT, KINDS, NAMES, PICTURES, PIXELS, X

QUICK = {"verbose": False, "n_jobs": 1}
each_kind = pytest.mark.parametrize("make", KINDS, ids=lambda make: make.__name__)


def stored(kind, name, dataset=None):
    """An item's field as FiftyOne itself reads it from the dataset."""
    dataset = dataset or kind.dataset
    samples = dataset.select_group_slices("left") if dataset.group_field else dataset
    values = samples.values(kind.prefix + name)
    for _ in range(kind.prefix.count("frames.") + kind.prefix.count("detections.")):
        values = [value for inner in values for value in inner or ()]
    return values


def cluster(samples, **options):
    return fosc.analyze(samples, **{"label_field": None, "eps": 30, **QUICK, **options})


@each_kind
def test_a_run_and_its_further_measures_land_on_the_items(make, tmp_path):
    kind = make(tmp_path)
    dataset, before = kind.dataset, snapshot(kind.dataset)
    results = fosc.analyze(kind.samples, embeddings="vectors", eps=30, **kind.options, **QUICK)
    expected = EpsilonClusterer(30).fit(X, NAMES)
    ids = np.array(stored(kind, "id"))
    dominating = sorted(ids[expected.dominating_indices_])
    assert 3 < len(dominating) < COUNT and results.noun == kind.noun
    assert f"{len(dominating)} of {COUNT} {kind.noun}" in str(results)
    assert results.config.format_version == (2 if kind.prefix else 1)
    assert stored(kind, "sc_cluster") == expected.labels_.tolist()
    assert results.read("cluster")["cluster"][ids].tolist() == expected.labels_.tolist()
    assert results.items().values(results.label_path()) == NAMES.tolist()
    assert sorted(results.dominating_view().values("id")) == dominating
    saved = dataset.load_saved_view("sc: dominating")
    assert sorted(saved.values(f"{kind.prefix}id", unwind=True)) == dominating
    assert dataset.get_field(f"{kind.prefix}sc_loss").description
    if kind.noun != "frames":
        assert sorted(ids[["dominating" in tags for tags in stored(kind, "tags")]]) == dominating

    losses = stored(kind, "sc_loss")
    scored = fosc.score_overlap(dataset, key="sc", critic="linear", group_field="site", **QUICK)
    assert (
        stored(kind, "sc_loss") != losses and scored.per_class["cluster_dispersity"][0] is not None
    )
    small = {"forest_sizes": [1], "mlp_widths": [], **kind.options, **QUICK}
    assert fosc.probe_capacity(kind.samples, **small).overlap == scored.overlap
    inputs, results = resume(Source(dataset, key="sc"), expected, None)
    assert sorted(inputs.samples.values("id")) == inputs.ids.tolist()
    for flagged in (ids[:9].tolist(), ids[5:7].tolist()):
        results = amend_run(results, {}, flagged, {"leaked": [True] * len(flagged)})
        assert results.leaked_view().values("id") == flagged
    assert dataset.list_runs() == ["sc"] and dataset.has_saved_view("sc: leaked")
    dataset.delete_run("sc")
    assert snapshot(dataset) == before


@each_kind
def test_a_model_sees_each_items_own_pixels_once(make, tmp_path, monkeypatch):
    kind = make(tmp_path)
    first = cluster(kind.samples, model="pixels", n_jobs=2, **kind.options)
    assert np.array(stored(kind, "embedding_pixels")) == pytest.approx(PIXELS, abs=1e-6)
    monkeypatch.delattr(_pictures.Media, "sources")
    assert cluster(kind.samples, model="pixels", **kind.options).serialize() == first.serialize()


def test_every_kind_of_run_survives_a_clone_and_a_restart(tmp_path):
    cases = []
    for make in KINDS:
        (root := tmp_path / make.__name__).mkdir()
        kind = make(root)
        before = snapshot(kind.dataset)
        results = cluster(kind.samples, model="pixels", eps=3, **kind.options)
        clone = kind.dataset.clone(persistent=True)
        kind.dataset.persistent = True
        cases.append((kind.dataset, clone, before, results.n_clusters))
    program = f"""
import fiftyone as fo
from fiftyone_sample_complexity._resuming import Source, resume
from sc_estimators import EpsilonClusterer
for name in {[dataset.name for dataset, *_ in cases]}:
    fo.load_dataset(name).delete_run("sc")
for name, count in {[(clone.name, count) for _, clone, _, count in cases]}:
    clone = fo.load_dataset(name)
    assert len(clone.load_run_results("sc").dominating_view()) == count
    resume(Source(clone, key="sc"), EpsilonClusterer(), None, needs_labels=False)
    clone.delete_run("sc")
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    for dataset, clone, before, _ in cases:
        assert snapshot(dataset) == before and snapshot(clone)[:-1] == before[:-1]


@pytest.mark.parametrize("make", [kinds.patches_view, kinds.clips, kinds.frames])
def test_a_view_that_the_user_holds_shows_the_results_and_does_not_undo_them(make, tmp_path):
    kind = make(tmp_path)
    view, before = kind.samples, snapshot(kind.dataset)
    results = cluster(view.skip(2), model="pixels", eps=3)
    clusters = stored(kind, "sc_cluster")
    assert view.values(results.path("cluster")) == clusters and clusters[1:3] != [None, None]
    view.save()
    assert stored(kind, "sc_cluster") == clusters
    kind.dataset.delete_run("sc")
    assert not view.has_field(results.config.place.in_view(kind.prefix + "sc_cluster"))
    view.save()
    assert snapshot(kind.dataset)[:-1] == before[:-1]
    assert "sc_cluster" not in str(snapshot(kind.dataset))


def test_a_patches_field_and_its_view_are_one_run_and_leave_nothing_stale(tmp_path):
    kind = kinds.patches(tmp_path)
    dataset, held = kind.dataset, kind.dataset.first()
    cluster(dataset, patches_field="objects", embeddings="vectors", eps=1)
    assert held.objects.detections[0].tags == ["mine", "dominating"]
    cluster(dataset.to_patches("objects"), embeddings="objects.detections.vectors")
    assert dataset.list_runs() == ["sc"]
    ones = dataset.filter_labels("objects", F("label") == "one")
    results = cluster(ones, patches_field="objects", embeddings="objects.vectors", key="sc")
    assert [value is not None for value in stored(kind, "sc_cluster")] == list(NAMES == "one")
    assert dataset.count_label_tags() == {"mine": COUNT, "dominating": results.n_clusters}
    cluster(dataset, model="pixels", key="sc")
    assert dataset.count_label_tags() == {"mine": COUNT} and not any(stored(kind, "sc_cluster"))


@pytest.mark.parametrize("clash", ["attribute", "tag"])
def test_what_the_user_has_on_a_label_under_our_names_is_never_touched(clash, tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    sample = dataset.first()
    if clash == "attribute":
        sample.objects.detections[3]["sc_distance"] = "far"
    else:
        sample.objects.detections[3].tags.append("dominating")
    sample.save()
    before = snapshot(dataset)
    assert cluster(dataset, patches_field="objects", embeddings="vectors").key == "sc_2"
    dataset.delete_run("sc_2")
    assert snapshot(dataset) == before


def test_a_moved_box_is_embedded_again_and_an_empty_one_is_named(tmp_path):
    kind = kinds.patches(tmp_path)
    cluster(kind.dataset, model="pixels", **kind.options)
    sample = kind.dataset.first()
    moved, target, empty, outside, *_ = sample.objects.detections
    moved.bounding_box, empty.bounding_box = list(target.bounding_box), [0.5, 0.5, 0, 0.1]
    outside.bounding_box = [1.5, 0, 1, 1]
    sample.save()
    with pytest.raises(ValueError, match="changed since the run"):
        resume(Source(kind.dataset, key="sc"), EpsilonClusterer(), None, False)
    results = cluster(kind.dataset, model="pixels", **kind.options)
    assert results.near_copy_groups == [[moved.id, target.id]]
    assert list(results.left_out) == [empty.id, outside.id]
    assert "covers none of the image" in results.left_out[empty.id]


def test_polylines_and_keypoints_are_cropped_to_their_points(tmp_path):
    corners = [(1 / 6, 0), (2 / 6, 1)]
    sample = fo.Sample(
        kinds.write_image(tmp_path / "strip.png", kinds.strip(0)),
        lines=fo.Polylines(polylines=[fo.Polyline(points=[corners[:1], corners[1:]])]),
        joints=fo.Keypoints(keypoints=[fo.Keypoint(points=[*corners, (np.nan, np.nan)])]),
    )
    dataset = kinds.dataset_of([sample])
    for field, members in (("lines", "polylines"), ("joints", "keypoints")):
        cluster(dataset, patches_field=field, model="pixels")
        assert dataset.first()[field][members][0].embedding_pixels == pytest.approx(PIXELS[1])


def test_labels_that_the_dataset_lacks_or_has_twice(tmp_path):
    kind = kinds.patches_view(tmp_path)
    gone = stored(kind, "id")[0]
    kind.dataset.delete_labels(ids=[gone])
    results = cluster(kind.samples, embeddings=X)
    assert list(results.left_out) == [gone] and "Reload the view" in results.left_out[gone]
    assert stored(kind, "sc_cluster") == EpsilonClusterer(30).fit_predict(X[1:]).tolist()
    kind.dataset.add_collection(kind.dataset.limit(1), new_ids=True)
    for samples in (kind.dataset, kind.dataset.limit(1)):
        with pytest.raises(ValueError, match="share an ID"):
            cluster(samples, patches_field="objects", embeddings="vectors")


def test_patches_take_labels_groups_and_logits_from_their_samples_and_attributes(tmp_path):
    kind = kinds.patches(tmp_path)
    logits = 3 * np.eye(3)[np.unique(NAMES, return_inverse=True)[1]]
    kind.dataset.to_patches("objects").set_values("objects.scores", logits.tolist())
    options = {"embeddings": "vectors", **kind.options, **QUICK}
    results = fosc.score_overlap(kind.dataset, logits="scores", group_field="city", **options)
    assert results.overlap[0][1] < 0.1 and results.overlap_options["group_field"] == "city"
    for samples in (kind.dataset, kind.dataset.to_patches("objects", other_fields=True)):
        results = fosc.analyze(samples, "city", **options)
        assert results.items().count_values(results.label_path()) == {"c0": 18, "c2": 18}


def test_a_group_is_measured_on_the_slice_on_show(tmp_path):
    dataset = kinds.groups(tmp_path).dataset
    dataset.group_slice = "right"
    right = cluster(dataset.limit(20), embeddings="vectors")
    dataset.group_slice = "left"
    assert cluster(dataset.limit(20), embeddings="vectors").key == "sc_2"
    assert right.items().count_values("group.name") == {"right": 20} and "slice right" in str(right)
    inputs, _ = resume(Source(dataset, key="sc"), EpsilonClusterer(), None, False)
    assert inputs.samples.distinct("group.name") == ["right"]
    both = cluster(dataset.select_group_slices(media_type="image"), embeddings="vectors")
    assert len(both.items()) == 2 * both.n_near_copies == 2 * COUNT
    mixed = cluster(dataset.select_group_slices(_allow_mixed=True), model="pixels")
    assert (mixed.n_samples, len(mixed.left_out)) == (2 * COUNT, COUNT)


def test_patches_in_a_group_and_samples_in_dynamic_groups(tmp_path):
    path = kinds.write_image(tmp_path / "strip.png", kinds.strip(0))
    group = fo.Group()
    dataset = kinds.dataset_of(
        [
            fo.Sample(path, group=group.element("bare")),
            fo.Sample(path, group=group.element("boxed"), objects=kinds.boxes(0)),
        ]
    )
    assert len(cluster(dataset, patches_field="objects", model="pixels").items()) == 6
    dataset = kinds.images(tmp_path).dataset
    assert cluster(dataset.group_by("site"), embeddings="vectors").n_samples == COUNT


def test_a_video_is_the_mean_of_frames_all_through_it(tmp_path):
    frames = PICTURES[:8].repeat(40, axis=0)
    broken = tmp_path / "broken.avi"
    broken.write_bytes(b"not a video")
    dataset = kinds.dataset_of(
        [kinds.video_sample(tmp_path / "long.avi", frames), fo.Sample(broken), fo.Sample("/no.avi")]
    )
    results = cluster(dataset, model="pixels")
    vector, mean = dataset.first().embedding_pixels, PIXELS[:8].mean(axis=0)
    length = np.linalg.norm(PIXELS[:8], axis=1).mean()
    assert vector == pytest.approx(mean * length / np.linalg.norm(mean), abs=1e-5)
    reasons = [reason.rpartition(": ")[2] for reason in results.left_out.values()]
    assert sorted(reasons) == ["OpenCV cannot decode it", "there is no such file"]


def test_frames_and_clips_that_are_not_in_the_dataset(tmp_path):
    dataset = kinds.clips(tmp_path).dataset
    with pytest.raises(ValueError, match="ensure_frames"):
        cluster(dataset.to_frames(sample_frames="dynamic"), model="pixels")
    dataset.ensure_frames()
    assert cluster(dataset, patches_field="frames", model="pixels").n_near_copies == COUNT
    spans = dataset.to_clips([[(3, 4)]] * len(dataset))
    with pytest.raises(ValueError, match="clone the view"):
        cluster(spans, model="pixels")
    cluster(clone := spans.clone(), model="pixels")
    assert np.array(clone.values("embedding_pixels")) == pytest.approx(PIXELS[1::6], abs=1e-6)


@pytest.mark.parametrize("make", [kinds.patches, kinds.frames])
def test_a_run_that_stops_between_batches_is_unfinished_and_a_rerun_mends_it(
    make, tmp_path, monkeypatch
):
    kind = make(tmp_path)
    before, write = snapshot(kind.dataset), _writing.Store.write
    monkeypatch.setattr(_store, "_BATCH_BYTES", 500)  # Threads then share each sample's labels.
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(_writing, "_BATCH", 10)
        patch.setattr(_writing.Store, "write", lambda *arguments: (write(*arguments), 1 / 0))
        cluster(kind.samples, embeddings="vectors", eps=1, **kind.options)
    assert not kind.dataset.load_run_results("sc", cache=False).finished
    assert cluster(kind.samples, embeddings="vectors", **kind.options).key == "sc"
    assert stored(kind, "sc_cluster") == EpsilonClusterer(30).fit_predict(X).tolist()
    kind.dataset.delete_run("sc")
    assert snapshot(kind.dataset) == before


@pytest.mark.parametrize("make", [kinds.patches, kinds.groups, kinds.clips, kinds.frames])
def test_curation_works_on_the_items(make, tmp_path):
    kind = make(tmp_path)
    dataset, given = kind.dataset, {"key": "sc", "verbose": False}
    whole = dataset.select_group_slices("left") if dataset.group_field else dataset
    half = len(whole) // 2
    whole.limit(half).tag_samples("early")
    whole.skip(half).tag_samples("late")
    before = snapshot(dataset)
    fosc.analyze(kind.samples, embeddings="vectors", eps=30, **kind.options, **QUICK)
    ids = stored(kind, "id")
    given = kind.options | {"verbose": False} if kind.options else given
    assert len(fosc.select_coreset(dataset, budget=6, **given).coreset_view()) == 6
    assert len(fosc.rank_hard_samples(dataset, **given).hard_view()) == COUNT
    results = fosc.find_conflicts(dataset, eps=45, **given)
    assert len(results.conflict_view()) == results.conflicts["n_listed"] > 0
    assert fosc.measure_saturation(dataset, **given).saturation
    for splits in (("early", "late"), (whole.match_tags("early"), whole.match_tags("late"))):
        results = fosc.compare_splits(dataset, *splits, copy_eps=99, eps=99, **given)
        assert results.leaked_view().values("id") == ids[COUNT // 2 :]
    results = fosc.compare_splits(
        dataset, "a", "b", split_field="site", copy_eps=99, eps=99, **given
    )
    assert results.leaked_view().values("id") == ids[1::2]
    if kind.noun == "frames":
        with pytest.raises(ValueError, match="Frames have no tags"):
            fosc.make_splits(dataset, **given)
    else:
        fosc.make_splits(dataset, {"$fit": 2, "held": 1}, **given)
        assert sum("$fit" in tags for tags in stored(kind, "tags")) == 24
        assert fosc.compare_splits(dataset, "$fit", "held", **given).splits["n_test"] == 12
    dataset.delete_run("sc")
    assert snapshot(dataset)[:-1] == before[:-1] and "sc_rank" not in str(snapshot(dataset))
