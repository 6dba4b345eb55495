import shutil

import fiftyone as fo
import fiftyone.operators as foo
import numpy as np
import pytest
from scipy.sparse.csgraph import connected_components

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity._fingerprints import fingerprints
from fiftyone_sample_complexity._store import Store
from fiftyone_sample_complexity.cli import main
from sc_estimators import JSOverlapScorer
from sc_estimators.embedding import _embedder
from tests import kinds, oracle
from tests.datasets import X, digits_folder, snapshot, y


def numbers(dataset):
    return dict(zip(*dataset.exists("sc_cluster").values(["id", "sc_cluster"]), strict=True))


def add(dataset, vector, name, **fields):
    label = fo.Classification(label=name)
    return dataset.add_sample(fo.Sample("/new.png", vectors=vector, ground_truth=label, **fields))


def assert_true_of(samples, results):
    """The fields, the tag and the record against brute force, and nothing outside `samples`."""
    table = results.read()
    ids, vectors, names = map(np.array, samples.values(["id", "vectors", "ground_truth.label"]))
    assert results.finished and table.index.tolist() == ids.tolist()
    distances, rows = oracle.distances(vectors), np.arange(len(ids))
    adjacent = oracle.adjacency(distances, results.eps) & (names[:, None] == names)
    labels = np.unique(table["cluster"], return_inverse=True)[1]
    oracle.assert_bracketed(adjacent, labels, [])
    centres = table.index.get_indexer(table["representative"])
    assert np.array_equal(labels[centres], labels)
    assert np.array_equal(table["dominating"], centres == rows)
    assert np.array_equal(table["distance"], distances[rows, centres])
    assert np.array_equal(table["cluster_size"], np.bincount(labels)[labels])
    assert samples._dataset.match_tags("dominating").values("id") == sorted(set(ids[centres]))
    assert results.lower_bound <= results.n_clusters == len(set(centres)) == labels.max() + 1
    assert results.n_near_copies == len(ids) - connected_components(distances < results.copy_eps)[0]
    assert {i for group in results.near_copy_groups for i in group} <= set(ids)
    pairs = results.cluster_overlap()
    assert table["cluster"][pairs["sample_a"]].tolist() == pairs["cluster_a"].tolist()
    assert table["cluster"][pairs["sample_b"]].tolist() == pairs["cluster_b"].tolist()
    return adjacent


def forget_fingerprints(results):
    """Make the record one of a release that stored none."""
    del results.fingerprints
    results.save()


@pytest.mark.parametrize("is_old", [False, True])
def test_every_kind_of_change_leaves_the_others_their_numbers(dataset, is_old):
    first = fosc.analyze(dataset, embeddings="vectors", eps=25)
    if is_old:
        forget_fingerprints(first)
    before = numbers(dataset)
    leaders = list(first.dominating_view().match({"sc_cluster_size": {"$gt": 2}}))
    deleted, relabelled, moved, copied = leaders[:4]
    dataset.delete_samples(deleted)
    dataset.delete_samples(dataset.match({"sc_cluster": first.n_clusters - 1}))
    relabelled.ground_truth.label, moved.vectors = "other", moved.vectors + 100
    relabelled.save()
    moved.save()
    twin = dataset.add_sample(copied.copy())  # With the run's fields and its tag.
    far = add(dataset, X[0] - 100, "zero")
    add(dataset, X[1], "two")

    results = fosc.update_run(dataset)
    assert_true_of(dataset, results)
    after = numbers(dataset)
    survivors = (before.keys() & after.keys()) - {relabelled.id, moved.id}
    assert all(after[i] == before[i] for i in survivors) and after[twin] == before[copied.id]
    assert min(after[i] for i in (relabelled.id, moved.id, far)) >= first.n_clusters
    assert (results.eps, results.copy_eps) == (first.eps, first.copy_eps)
    assert results.last_update["kept"] == len(survivors) + is_old
    assert f"went from 150 to {len(dataset)}" in str(results) and len(results.conflict_ids) == 2
    fresh = fosc.analyze(dataset, embeddings="vectors", eps=25, copy_eps=first.copy_eps, key="new")
    assert np.array_equal(results.overlap, fresh.overlap, equal_nan=True)
    assert dataset.values("sc_loss") == dataset.values("new_loss")
    assert results.lower_bound == fresh.lower_bound <= fresh.n_clusters <= results.n_clusters


def test_a_number_is_not_used_again_and_gaps_do_no_harm(dataset):
    dataset.delete_samples(dataset.skip(100))
    fosc.analyze(dataset, embeddings="vectors", eps=45)
    seen = set(numbers(dataset).values())
    dataset.delete_samples(dataset.match({"sc_cluster": 0}))
    for shift in (100, 200):
        lone = add(dataset, X[0] + shift, "two")
        fosc.update_run(dataset)
        assert numbers(dataset)[lone] not in seen
        seen.add(numbers(dataset)[lone])
        dataset.delete_samples(lone)
    pairs = fosc.update_run(dataset).cluster_overlap()
    results = fosc.score_overlap(dataset, critic="linear")
    assert len(results.cluster_overlap()) == len(pairs) > 0
    assert_true_of(dataset, results)


def test_a_view_is_followed_and_what_left_it_is_cleaned(dataset):
    original = snapshot(dataset)
    view = dataset.match_tags("odd")
    leaving = fosc.analyze(view, embeddings="vectors").dominating_view().first().id
    dataset.select(leaving).untag_samples("odd")
    lacking = add(dataset, None, "one", tags=["odd"])
    foo.execute_operator("@sc/sample-complexity/update_run", {"dataset": dataset, "params": {}})
    results = dataset.load_run_results("sc", cache=False)
    assert_true_of(view.exists("vectors"), results)
    assert list(results.left_out) == [lacking] and dataset[leaving].sc_loss is None
    assert fosc.analyze(view, embeddings="vectors").key == "sc"
    dataset.select(leaving).tag_samples("odd")
    dataset.delete_samples(lacking)
    dataset.delete_run("sc")
    assert snapshot(dataset) == original


def test_measures_stay_until_something_changes_and_overlap_keeps_its_options(dataset):
    dataset.set_values("camera", ["a", "b", "b"] * 50)
    fosc.analyze(dataset, embeddings="vectors")
    fosc.score_overlap(dataset, critic="linear", group_field="camera")
    capacity = fosc.probe_capacity(dataset, mlp_widths=[2], forest_sizes=[1]).capacity
    state = snapshot(dataset)
    assert fosc.update_run(dataset).capacity == capacity and snapshot(dataset) == state

    dataset.delete_samples(dataset.limit(10))
    results = fosc.update_run(dataset)
    assert results.capacity is None and "Measure again: capacity." in str(results)
    scorer = JSOverlapScorer(critic="linear").fit(X[10:], dataset.values("ground_truth.label"))
    assert results.overlap == scorer.overlap_.tolist()
    assert results.overlap_options["group_field"] == "camera"
    dataset.delete_sample_field("camera")
    dataset.delete_samples(dataset.limit(10))
    assert "earlier way failed: There is no field 'camera'" in str(fosc.update_run(dataset))


def test_an_interrupted_update_is_mended_by_the_next(dataset, monkeypatch):
    fosc.analyze(dataset, embeddings="vectors")
    dataset.delete_samples(dataset.limit(30))
    before = numbers(dataset)
    add(dataset, X[0], "zero")
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Store, "write", lambda *_, **__: 1 / 0)
        fosc.update_run(dataset)
    assert not dataset.load_run_results("sc", cache=False).finished
    assert_true_of(dataset, fosc.update_run(dataset))
    assert before.items() < numbers(dataset).items()


def test_what_cannot_be_updated_says_why(dataset):
    with pytest.raises(ValueError, match="no run on these samples"):
        fosc.update_run(dataset)
    fosc.analyze(dataset, None, X)
    with pytest.raises(ValueError, match="made from an array"):
        fosc.update_run(dataset)
    with pytest.raises(ValueError, match="No sample is as the run 'sc' left it"):
        fosc.update_run(dataset, embeddings=X + 1)
    with pytest.raises(ValueError, match="another view"):
        fosc.update_run(dataset.limit(5), "sc", embeddings=X[:5])
    fosc.analyze(dataset, None, "vectors", key="other")
    with pytest.raises(ValueError, match="Several runs could be meant: sc, other"):
        fosc.update_run(dataset)
    dataset.delete_samples(dataset.first())
    assert fosc.update_run(dataset, "sc", embeddings=X[1:].astype("f")).last_update["kept"] == 149


def test_patches_are_updated_in_their_samples():
    def patch(row):
        return fo.Detection(label=str(y[row]), bounding_box=[0, 0, 1, 1], vector=X[row])

    dataset = fo.Dataset()
    samples = [
        fo.Sample(f"/{row}.png", things=fo.Detections(detections=[patch(row), patch(row + 1)]))
        for row in range(0, 60, 2)
    ]
    dataset.add_samples(samples, dynamic=True)
    stale = dataset.to_patches("things")
    first = fosc.analyze(stale, embeddings="vector")
    before = first.read()["cluster"]
    dataset.delete_labels(ids=[first.dominating_view().first().id])
    samples[-1].things.detections += [patch(100), patch(101)]
    samples[-1].save()
    results = fosc.update_run(stale)
    after = results.read()
    assert len(after) == 61 and (after["cluster"].reindex(before.index) == before).sum() == 59
    tagged = dataset.select_labels(tags="dominating").values("things.detections.id", unwind=True)
    assert set(tagged) == set(after["representative"]) and len(tagged) == results.n_clusters


def test_a_view_of_groups_is_updated_on_the_slice_that_it_showed(tmp_path):
    dataset = kinds.groups(tmp_path).dataset
    right, view = dataset.select_group_slices("right"), dataset.match_tags("chosen")
    right.limit(5).tag_samples("chosen")
    view.group_slice = "right"
    fosc.analyze(view, None, "vectors")
    for count, samples in ((6, dataset), (7, view)):
        right.limit(count).tag_samples("chosen")
        assert fosc.update_run(samples).items().count_values("group.name") == {"right": count}


def test_held_results_keep_their_key_and_a_renamed_run_its_fields(dataset):
    first = fosc.analyze(dataset, None, "vectors")
    dataset.delete_samples(dataset.first())
    fosc.update_run(dataset)
    assert first.key == "sc"
    dataset.rename_run("sc", "mine")
    dataset.delete_samples(dataset.first())
    assert fosc.update_run(dataset).config.fields == first.config.fields
    assert dataset.count("sc_cluster") == 148


def test_the_order_of_logits_outlasts_an_update(dataset):
    dataset.set_values("scores", list(3 * np.eye(3)[y]))
    names = ["zero", "one", "two"]
    overlap = fosc.score_overlap(dataset, "auto", "vectors", logits="scores", classes=names).overlap
    dataset.delete_samples(dataset.first())
    results = fosc.update_run(dataset)
    assert results.overlap_options["classes"] == names and "failed" not in str(results)
    assert np.allclose(results.overlap, overlap, atol=0.01)


def test_the_command_embeds_only_a_folders_new_images(tmp_path, monkeypatch, capsys):
    folder = digits_folder(tmp_path / "digits", count=40)
    assert main(["update", str(folder)]) == 1 and fo.list_datasets() == []
    assert "has not been analyzed" in capsys.readouterr().err
    assert main(["analyze", str(folder), "--model", "pixels", "--no-app"]) == 0
    before, loaded, load = numbers(fo.load_dataset("digits")), [], _embedder.load_image
    monkeypatch.setattr(_embedder, "load_image", lambda *a: loaded.append(a[0]) or load(*a))
    shutil.copy(folder / "zero" / "000.png", folder / "zero" / "copy.png")
    (folder / "one" / "001.png").unlink()
    assert main(["update", str(folder), "--csv", str(tmp_path / "rows.csv")]) == 0
    assert "39 kept their cluster" in capsys.readouterr().out
    assert {path.rsplit("/")[-1] for path in loaded} == {"copy.png", "001.png"}
    assert len(before.items() & numbers(fo.load_dataset("digits")).items()) == 39
    assert "copy.png" in (tmp_path / "rows.csv").read_text()


def test_fingerprints_are_those_that_records_hold():
    class Inputs:
        ids, labels, X = np.array(["0" * 24]), np.array(["猫"], object), np.array([[0.5, 2]])

    assert fingerprints(Inputs, [7]) == "uhA5udlSirY="
