import signal
import subprocess
import sys
from pathlib import Path

import fiftyone as fo
import pytest
from fiftyone import ViewField as F

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity import _database
from fiftyone_sample_complexity._store import Store
from tests import kinds
from tests.datasets import snapshot


def analyze(samples, **options):
    return fosc.analyze(samples, **{"label_field": None, "embeddings": "vectors", **options})


def in_new_process(dataset, program):
    dataset.persistent = True
    opening = f"import fiftyone as fo\ndataset = fo.load_dataset({dataset.name!r})\n"
    return subprocess.run([sys.executable, "-c", opening + program], check=False).returncode


def test_a_fresh_process_deletes_exactly_what_the_run_wrote(dataset):
    before = snapshot(dataset)
    analyze(dataset, label_field="ground_truth")
    assert snapshot(dataset) != before
    assert in_new_process(dataset, "dataset.delete_run('sc')") == 0
    assert snapshot(dataset) == before


def test_the_record_is_versioned_and_reads_back_whole(dataset):
    results = analyze(dataset, label_field="ground_truth")
    stored = dataset.clone().load_run_results("sc")
    assert stored.serialize() == results.serialize() and str(stored) == str(results)
    assert stored.config.format_version == 1 and stored.finished
    assert stored.config.cls == "fiftyone_sample_complexity.runs.AnalysisConfig"
    results.config.format_version = 3
    results.save_config()
    with pytest.raises(ValueError, match="newer release"):
        analyze(dataset)


def test_a_rerun_replaces_its_run(dataset):
    analyze(dataset.match_tags("odd"), eps=10)
    results = analyze(dataset.match_tags("odd"), eps=30)
    assert dataset.list_runs() == ["sc"]
    assert dataset.count_sample_tags()["dominating"] == results.n_clusters < 75


def test_runs_on_other_views_or_labels_all_survive(dataset):
    odd, even = analyze(dataset.match_tags("odd")), analyze(dataset.match_tags("even"))
    assert analyze(dataset.match_tags("odd"), label_field="ground_truth").key == "sc_3"
    assert (odd.key, even.key) == ("sc", "sc_2")
    assert dataset.count("sc_cluster") == dataset.count("sc_2_cluster") == 75
    dataset.delete_run("sc")
    assert dataset.count_sample_tags()["sc_2_dominating"] == even.n_clusters
    assert analyze(dataset.match_tags("even")).key == "sc_2"


def test_a_run_that_the_user_named_is_not_replaced_without_its_key(dataset):
    analyze(dataset, key="mine")
    assert analyze(dataset).key == "sc" and dataset.list_runs() == ["mine", "sc"]


def test_the_same_key_on_a_smaller_view_leaves_nothing_stale(dataset):
    analyze(dataset, label_field="ground_truth", key="sc")
    analyze(dataset.limit(20), key="sc")
    outside = dataset.skip(20)
    assert outside.count("sc_cluster") == len(outside.match_tags("dominating")) == 0
    assert not dataset.has_field("sc_loss")


@pytest.mark.parametrize("clash", ["field", "tag", "run"])
def test_what_the_user_has_under_our_names_is_never_touched(dataset, clash):
    if clash == "field":
        dataset.set_values("sc_cluster", ["mine"] * len(dataset))
    elif clash == "tag":
        dataset.limit(9).tag_samples("dominating")
    else:
        dataset.register_run("sc", dataset.init_run(method="theirs"))
    before = snapshot(dataset)
    with pytest.raises(ValueError, match=clash):
        analyze(dataset, key="sc")
    assert analyze(dataset).key == analyze(dataset).key == "sc_2"
    dataset.delete_run("sc_2")
    assert snapshot(dataset) == before


def test_a_tag_that_the_user_adds_later_survives_a_rerun_and_a_clean_up(dataset):
    analyze(dataset, eps=30)
    mine = dataset.match(~F("sc_dominating")).values("id")[:5]
    dataset.select(mine).tag_samples("dominating")
    assert analyze(dataset, eps=1).n_clusters == len(dataset)
    assert dataset.count_sample_tags()["dominating"] == len(dataset)
    dataset.delete_run("sc")
    assert dataset.match_tags("dominating").values("id") == mine


def test_our_tag_on_copies_of_samples_is_still_ours(dataset):
    analyze(dataset)
    dataset.add_samples([sample.copy() for sample in dataset.match_tags("dominating").limit(9)])
    assert analyze(dataset).n_clusters == dataset.count_sample_tags()["dominating"]
    dataset.delete_sample_field("sc_dominating")
    dataset.delete_run("sc")
    assert "dominating" not in dataset.distinct("tags")


def test_fields_that_the_user_has_made_their_own_survive(dataset):
    analyze(dataset)
    dataset.rename_sample_field("sc_cluster", "kept")
    dataset.set_values("sc_cluster", ["mine"] * len(dataset))
    dataset.rename_run("sc", "renamed")
    dataset.delete_run("renamed")
    assert dataset.distinct("sc_cluster") == ["mine"] and dataset.count("kept") == len(dataset)
    assert not dataset.has_field("sc_distance") and "dominating" not in dataset.distinct("tags")


def test_results_that_serve_as_labels_or_were_cloned_are_not_overwritten(dataset):
    clone = analyze(dataset).redundant_view().clone()
    with pytest.raises(ValueError, match="needs the field 'sc_cluster'"):
        analyze(dataset, label_field="sc_cluster", key="sc")
    before = snapshot(clone)
    clone.delete_run(analyze(clone).key)
    assert snapshot(clone) == before


def test_unsaved_settings_and_missing_tag_lists_are_safe(dataset):
    dataset.clear_sample_field("tags")
    dataset.info["note"] = "unsaved"
    assert analyze(dataset).n_clusters == dataset.count_sample_tags()["dominating"]
    assert dataset.info["note"] == "unsaved"


@pytest.mark.parametrize("step", ["remove_tags", "drop_unused_fields", "Store.write", "show"])
def test_a_killed_run_is_unfinished_and_a_rerun_mends_it(dataset, step):
    before = snapshot(dataset)
    analyze(dataset)
    whole = snapshot(dataset)
    program = f"""
import os, signal
from fiftyone_sample_complexity import _writing, analyze
real = _writing.{step}
_writing._BATCH = 40
_writing.{step} = lambda *a, **k: (real(*a, **k), os.kill(os.getpid(), signal.SIGKILL))
analyze(dataset, None, "vectors", eps=5)
"""
    assert in_new_process(dataset, program) == -signal.SIGKILL
    dataset.reload()
    assert "unfinished" in str(dataset.load_run_results("sc", cache=False))
    assert analyze(dataset).finished and snapshot(dataset) == whole
    dataset.delete_run("sc")
    assert snapshot(dataset) == before


def test_a_million_ids_fit_the_record_and_the_commands(dataset):
    """One command or document that held them all would pass MongoDB's 16 MB."""
    results = analyze(dataset, eps=1)
    ids = [f"{number:024x}" for number in range(1_000_000)] + results.tagged_ids
    Store(dataset).write(ids, {"sc_cluster": range(len(ids))}, "many", set(ids))
    assert dataset.count_sample_tags()["many"] == len(dataset) == 150
    assert dataset.values("sc_cluster") == list(range(1_000_000, len(ids)))
    results.tagged_ids = ids
    results.save()
    assert len(_database.view_definition(results.dominating_view())) < 200
    dataset.delete_run("sc")
    assert "dominating" not in dataset.distinct("tags") and not dataset.has_field("sc_cluster")


def test_a_view_that_its_copies_make_too_large_for_the_record(tmp_path):
    dataset = kinds.frame_patches(tmp_path).dataset
    view = dataset.match(F("filepath") != "x" * 5_000_000)
    assert analyze(view, patches_field="frames.objects").finished
    with pytest.raises(ValueError, match="too large to store"):
        fosc.update_run(dataset)


def test_other_media_with_vectors():
    dataset = fo.Dataset()
    dataset.add_samples(fo.Sample(f"/nowhere/{n}.pcd", vectors=[n / 2]) for n in range(4))
    assert analyze(dataset, eps=0.6).n_clusters == 2
    with pytest.raises(ValueError, match="Only images and videos can be embedded"):
        fosc.analyze(dataset)


def test_a_stored_run_of_format_1_opens_is_added_to_and_deletes():
    """Release 0.3.0 made this dataset, with the run `sc`, and FiftyOne exported it."""
    folder = Path(__file__).with_name("format_1")
    dataset = fo.Dataset.from_dir(str(folder), fo.types.FiftyOneDataset)
    results = dataset.load_run_results("sc")
    assert results.noun == "samples" and f"{results.n_clusters} of 12 samples" in str(results)
    assert results.dominating_view().values("id") == results.tagged_ids
    assert results.read()["dominating"].sum() == results.n_clusters < 12
    assert fosc.score_overlap(dataset, critic="linear").config.format_version == 1
    assert dataset.list_runs() == ["sc"]
    dataset.delete_run("sc")
    assert "sc_" not in str(snapshot(dataset)) and dataset.distinct("tags") == ["mine"]
    assert not dataset.app_config.is_custom() and not dataset.list_saved_views()
