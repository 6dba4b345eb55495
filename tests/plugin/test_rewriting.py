"""A rerun writes the samples whose results differ, and no others."""

from functools import partial

import pytest

import fiftyone_sample_complexity as fosc
from tests import kinds
from tests.datasets import snapshot


def test_a_rerun_mends_edited_samples_and_leaves_the_rest_alone(dataset):
    results = fosc.analyze(dataset, embeddings="vectors")
    before, times = snapshot(dataset), dataset.values("last_modified_at")
    untagged, edited, emptied = results.tagged_ids[:3]
    dataset.select(untagged).untag_samples("dominating")
    dataset.set_values("sc_distance", {edited: 7.0}, key_field="id")
    dataset.select(emptied).clear_sample_field("sc_loss")
    again = fosc.analyze(dataset, embeddings="vectors")
    assert snapshot(dataset) == before
    assert (again.tagged_ids, again.user_tagged_ids) == (results.tagged_ids, [])
    rows = zip(*dataset.values(["id", "last_modified_at"]), times, strict=True)
    assert [item for item, now, then in rows if now != then] == [untagged, edited, emptied]


def test_a_rerun_fills_a_field_that_was_deleted(dataset):
    expected = fosc.analyze(dataset, None, "vectors").read()
    dataset.delete_sample_field("sc_distance")
    assert fosc.analyze(dataset, None, "vectors").read().equals(expected)


@pytest.mark.parametrize("make", [kinds.patches, kinds.frames])
def test_a_rerun_on_labels_or_frames_gives_what_a_first_run_does(make, tmp_path):
    kind = make(tmp_path)
    analyze = partial(fosc.analyze, kind.samples, None, "vectors", **kind.options)
    expected = analyze(n_clusters=3)
    table, tagged = expected.read(), expected.tagged_ids
    for count in (6, 3, 3):
        results = analyze(n_clusters=count)
    assert results.read().equals(table) and results.tagged_ids == tagged
    if results.config.tag:
        assert results.items().match_labels(tags="dominating").values("id") == tagged


def test_another_eps_keeps_the_overlap_fields_of_a_renamed_run(dataset):
    before = snapshot(dataset)
    roles = ("class_overlap", "loss", "confused_with")
    scores = fosc.analyze(dataset, embeddings="vectors").read(*roles)
    dataset.rename_run("sc", "mine")
    results = fosc.change_eps(dataset, 30, key="mine")
    assert results.read(*roles).equals(scores)
    assert dataset.distinct("tags").count("dominating") == 0
    assert len(dataset.match_tags(results.config.tag)) == results.n_clusters
    dataset.delete_run("mine")
    assert snapshot(dataset) == before
