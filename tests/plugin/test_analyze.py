import fiftyone as fo
import numpy as np
import pytest
from fiftyone import ViewField as F

import fiftyone_sample_complexity as fosc
from sc_estimators import EpsilonClusterer, JSOverlapScorer
from tests.datasets import X, digits_dataset, snapshot, y

NAMES = np.array(["zero", "one", "two"])[y]


def test_fields_and_tag_hold_what_the_estimators_find(dataset):
    held = dataset.first()
    results = fosc.analyze(dataset, embeddings="vectors")
    c, s = EpsilonClusterer().fit(X, NAMES), JSOverlapScorer().fit(X, NAMES)
    ids = np.array(dataset.values("id"))
    expected = {
        "sc_cluster": c.labels_,
        "sc_cluster_size": c.cluster_sizes_[c.labels_],
        "sc_dominating": np.isin(range(len(X)), c.dominating_indices_),
        "sc_representative": ids[c.dominating_indices_[c.labels_]],
        "sc_distance": c.distances_,
        "sc_class_overlap": s.class_overlap_[np.searchsorted(s.classes_, NAMES)],
        "sc_loss": s.sample_loss_,
        "sc_confused_with": s.confused_with_,
    }
    for name, values in expected.items():
        assert dataset.values(name) == values.tolist(), name
    tagged = dataset.match_tags("dominating").values("id")
    assert tagged == sorted(ids[c.dominating_indices_]) == results.dominating_view().values("id")
    assert held.sc_cluster == c.labels_[0]
    assert (results.key, results.eps, results.n_clusters) == ("sc", c.eps_, c.n_clusters_)
    assert results.summary()["clusters"].tolist() == c.summary()["clusters"].tolist()
    assert f"{c.n_clusters_} of 150 samples" in str(results)


def test_an_array_follows_the_views_order_and_ids_settle_ties(dataset):
    rows = np.vstack([X[:75], X[:75]])
    results = fosc.analyze(dataset.sort_by("id", reverse=True), None, rows[::-1], eps=1.0)
    assert dataset.values("sc_dominating") == [True] * 75 + [False] * 75
    assert dataset.values("sc_representative") == dataset.values("id")[:75] * 2
    assert results.n_near_copies == len(results.near_copy_groups) == 75
    assert not dataset.has_field("sc_loss")


def test_lists_of_floats_and_integer_labels_serve_too(dataset):
    dataset.set_values("listed", X.tolist())
    dataset.set_values("digit", y.tolist())
    results = fosc.analyze(dataset, "digit", "listed", n_clusters=np.int64(40))
    assert results.classes == [0, 1, 2] and results.n_clusters == 40
    assert dataset.distinct("sc_confused_with") == ["0", "1", "2"]


def test_vectors_of_mixed_types_are_read_without_loss(dataset):
    rows = [(X[row] + 1e-9 * (row > 99)).astype("BBffdd"[row // 25]) for row in range(len(X))]
    dataset.set_values("vectors", rows)
    fosc.analyze(dataset, None, "vectors")
    assert dataset.values("sc_distance") == EpsilonClusterer().fit(rows).distances_.tolist()


def test_samples_without_a_sound_vector_are_left_out_and_counted(dataset):
    ids = dataset.values("id")[:4]
    broken = [None, None, np.full(64, np.nan), np.zeros(64)]
    dataset.set_values("vectors", dict(zip(ids, broken, strict=True)), key_field="id")
    results = fosc.analyze(dataset, embeddings="vectors", metric="cosine")
    assert [results.left_out[i][:3] for i in ids] == ["no ", "no ", "NaN", "a z"]
    assert (results.n_samples, results.n_near_copies) == (146, 0)
    assert dataset.exists("sc_cluster", False).values("id") == ids
    assert "Left out: 4" in str(results)


def test_unlabelled_samples_are_clustered_apart_and_left_out_of_overlap(dataset):
    dataset.limit(30).clear_sample_field("ground_truth")
    results = fosc.analyze(dataset, embeddings="vectors")
    assert results.n_unlabelled == results.summary()["samples"].iloc[-1] == 30
    assert not set(dataset.limit(30).values("sc_cluster")) & set(
        dataset.skip(30).values("sc_cluster")
    )
    assert dataset.limit(30).count("sc_loss") == 0 and dataset.count("sc_loss") == 120


def test_too_few_classes_or_samples_for_overlap_still_gives_clusters(dataset):
    one_class = dataset.match(F("ground_truth.label") == "one")
    results = fosc.analyze(one_class, embeddings="vectors")
    assert results.overlap is None and "two or more classes" in str(results)
    results = fosc.analyze(
        dataset.limit(1).concat(one_class).concat(one_class), embeddings="vectors"
    )
    assert results.n_samples == len(one_class) + 1 and "No overlap for 'zero'" in str(results)


@pytest.mark.parametrize("names", [("a.b", "$x", "<b>x</b>"), ("=1+1", "猫", "$date")])
def test_class_names_stay_text(names):
    dataset = digits_dataset(names)
    fosc.analyze(dataset, embeddings="vectors")
    stored = dataset.load_run_results("sc", cache=False)
    assert stored.classes == sorted(names) == dataset.distinct("sc_confused_with")
    assert all(name in str(stored) for name in names)


def test_a_terminal_gets_no_control_characters():
    results = fosc.analyze(digits_dataset(("\x1b[2J", "a\nb", "c")), embeddings="vectors")
    assert "\x1b" not in str(results) and r"a\nb" in str(results)


def test_a_view_sorted_and_filtered_by_our_own_fields(dataset):
    fosc.analyze(dataset, embeddings="vectors")
    view = dataset.match(F("sc_dominating")).sort_by("sc_loss")
    rows = np.flatnonzero(dataset.values("sc_dominating"))
    fosc.analyze(view, embeddings="vectors", key="sc", eps=30)
    expected = np.full(len(X), None)
    expected[rows] = EpsilonClusterer(30).fit_predict(X[rows], NAMES[rows])
    assert dataset.values("sc_cluster") == expected.tolist()


def test_automatic_labels_need_one_obvious_field(dataset):
    dataset.clone_sample_field("ground_truth", "predictions")
    assert fosc.analyze(dataset, embeddings="vectors").config.label_field == "ground_truth"
    dataset.rename_sample_field("ground_truth", "animal")
    with pytest.raises(ValueError, match="Several fields hold labels"):
        fosc.analyze(dataset, embeddings="vectors")
    dataset.delete_sample_field("animal")
    assert fosc.analyze(dataset, embeddings="vectors").config.label_field == "predictions"
    dataset.add_sample_field("ground_truth", fo.EmbeddedDocumentField, fo.Detections)
    with pytest.raises(ValueError, match="predictions, ground_truth"):
        fosc.analyze(dataset, embeddings="vectors")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"eps": -1}, "eps must be"),
        ({"metric": "precomputed"}, "needs vectors"),
        ({"label_field": "nope"}, "no label field 'nope'.*ground_truth"),
        ({"label_field": "vectors"}, "does not hold classes"),
        ({"label_field": "boxes.detections.confidence"}, "does not hold classes"),
        ({"patches_field": "ground_truth"}, "no patches in 'ground_truth'.*boxes"),
        ({"embeddings": "boxes.detections.bounding_box"}, "no vectors in the field"),
        ({"embeddings": None, "model": object()}, "a name or a FiftyOne Model"),
        ({"embeddings": "nope"}, "no field 'nope'.*vectors"),
        ({"embeddings": "tags"}, "no vectors in the field"),
        ({"embeddings": "ragged"}, "differ in length"),
        ({"embeddings": X[:5]}, "each of the 150 samples"),
        ({"embeddings": X * np.nan}, "None of the 150 samples"),
        ({"embeddings": None, "model": "pixels"}, "cannot read /nowhere/"),
        ({"embeddings": None, "model": "nope"}, "Unknown model"),
        ({"model": "pixels"}, "'vectors' exists"),
        ({"key": "my run"}, "must start with a letter"),
    ],
)
def test_bad_input_names_its_cause_and_changes_nothing(dataset, options, message):
    dataset.add_sample_field("boxes", fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    dataset.set_values("ragged", [np.ones(2 + row % 2) for row in range(len(X))])
    fosc.analyze(dataset, None, "vectors", key="sc")
    before = snapshot(dataset)
    with pytest.raises(ValueError, match=message):
        fosc.analyze(dataset, **{"embeddings": "vectors", "key": "sc", **options})
    assert snapshot(dataset) == before and dataset.load_run_results("sc", cache=False).finished


def test_collections_that_cannot_be_analyzed(dataset):
    dataset.add_sample_field("boxes", fo.EmbeddedDocumentField, embedded_doc_type=fo.Detections)
    for samples, message in [
        (dataset.limit(0), "no samples"),
        (dataset.to_patches("boxes"), "no patches"),
        (dataset.to_patches("boxes", keep_label_lists=True), "nowhere to go"),
    ]:
        with pytest.raises(ValueError, match=message):
            fosc.analyze(samples)
