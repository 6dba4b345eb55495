"""The panel's events, sent as the App sends them. tests/browser/ has the App itself."""

import json
from copy import deepcopy
from types import SimpleNamespace

import fiftyone as fo
import fiftyone.operators as foo
import numpy as np
import pytest
from fiftyone.operators.delegated import DelegatedOperationService

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity.panel._classes import _most_overlapping

TABS = ("Findings", "Overlap", "Clusters", "Map", "Curves", "Compare")
QUIET = {"verbose": False}


def send(dataset, event="on_load", state=None, **params):
    """What the App is asked to do, by operator."""
    params |= {"__method__": event, "panel_id": "p", "panel_state": state or {}}
    context = {"dataset": dataset, "params": params}
    result = foo.execute_operator("@sc/sample-complexity/sample_complexity", context)
    requests = json.loads(json.dumps(result.executor.to_json()["requests"], allow_nan=False))
    return {request["operator_uri"].split("/")[-1]: request["params"] for request in requests}


def drawn(dataset, tab):
    text = json.dumps(send(dataset, state={"tab": tab})["show_panel_output"], ensure_ascii=False)
    assert '"name": "Error"' not in text
    return text


def grid(dataset, *event, **params):
    return fo.DatasetView._build(dataset, send(dataset, *event, **params)["set_view"]["view"])


def test_every_tab_opens_from_one_read_of_the_record_and_sends_no_ids(dataset, monkeypatch):
    fosc.analyze(dataset, embeddings="vectors", capacity=True, **QUIET)
    fosc.sweep_eps(dataset, **QUIET)
    fosc.compute_map(dataset, max_points=20, **QUIET)
    fosc.check_budget(dataset, budgets=[0.1, 0.5], **QUIET)
    fosc.measure_saturation(dataset, **QUIET)
    stem, reads, load = dataset.first().id[:8], [], fo.Dataset.load_run_results
    with monkeypatch.context() as patch:
        patch.setattr(
            fo.Dataset, "load_run_results", lambda *a, **k: reads.append(1) or load(*a, **k)
        )
        patch.delattr(fo.Dataset, "_aggregate")  # No sample is read.
        assert not any(stem in drawn(dataset, tab) for tab in TABS) and len(reads) == 1
    assert all(title in drawn(dataset, "Curves") for title in ("Random", "Next is new"))
    fosc.compute_map(dataset, max_points=30, **QUIET)
    assert "A random 30 of 150" in drawn(dataset, "Map")


@pytest.mark.parametrize("label_field", ["ground_truth", None])
def test_a_record_without_the_optional_entries_opens(dataset, label_field):
    results = fosc.analyze(dataset, label_field, "vectors", eps=30, **QUIET)
    sizes = results.cluster_sizes
    for name in ("cluster_sizes", "overlap_stderr", "cluster_pairs"):
        vars(results).pop(name, None)
    results.per_class.pop("dispersity", None)
    dataset.save_run_results("sc", results)
    pages = {tab: drawn(dataset, tab) for tab in TABS}
    assert "Count the sizes" in pages["Clusters"] and "Draw the map" in pages["Map"]
    assert ("Probe capacity" in pages["Curves"]) == (label_field is not None)
    send(dataset, "on_count_sizes")
    assert dataset.load_run_results("sc", cache=False).cluster_sizes == sizes


def test_clusters_of_a_size_come_whole_with_their_dominating_sample_first(dataset):
    fosc.analyze(dataset, None, "vectors", eps=30, **QUIET)
    view = grid(dataset, "on_size", idx=1, view={"bins": [[1, 1], [3, 8]]})
    assert len(view) == sum(3 <= size <= 8 for size in dataset.values("sc_cluster_size")) > 8
    clusters, firsts = view.values(["sc_cluster", "sc_dominating"])
    assert firsts == [a != b for a, b in zip(clusters, [None, *clusters], strict=False)]


def test_a_button_prompts_for_its_measure_and_then_shows_it(dataset):
    dataset.set_values(
        "vectors", {dataset.skip(1).first().id: dataset.first().vectors}, key_field="id"
    )
    fosc.analyze(dataset, embeddings="vectors", **QUIET)
    splits = {"train": "odd", "test": "even"}
    for label, view in {"Hard": "hard", "Conflicting": "conflict", "Leaked": "leaked"}.items():
        prompt = send(dataset, "on_subset", subset=label)["prompt_user_for_operation"]
        context = {"dataset": dataset, "params": prompt["params"] | splits}
        foo.execute_operator(prompt["operator_uri"], context)
        expected = getattr(dataset.load_run_results("sc", cache=False), f"{view}_view")()
        assert grid(dataset, "on_subset", subset=label).values("id") == expected.values("id") != []


def test_runs_that_do_not_compare_say_why(dataset):
    fosc.analyze(dataset, None, "vectors", key="a", eps=20, **QUIET)
    fosc.analyze(dataset.limit(50), None, "vectors", key="b", eps=25, **QUIET)
    assert "Count both at one ε" in drawn(dataset, "Compare")
    kept = fosc.compare_runs(dataset, "b", "a", **QUIET)["a", "clusters"].sum()
    assert f"a keeps {kept} of 150" in drawn(dataset, "Compare")
    fosc.analyze(dataset, None, "vectors", key="c", metric="cosine", **QUIET)
    assert "metrics differ" in drawn(dataset, "Compare")


def test_a_run_that_cannot_be_read_is_named(dataset):
    fosc.analyze(dataset, None, "vectors", **QUIET)
    dataset.register_run("sc", dataset.get_run_info("sc").config, overwrite=True, cleanup=False)
    output = json.dumps(send(dataset)["show_panel_output"])
    assert "was stopped before it stored anything" in output and "Delete" in output
    dataset.delete_run("sc")
    assert "deleted" in send(dataset, "on_subset", subset="Hard")["notify"]["message"]


def test_a_click_on_a_run_that_has_changed_draws_it_again_and_leaves_the_grid(dataset):
    fosc.analyze(dataset, None, "vectors", key="other", **QUIET)
    fosc.analyze(dataset, embeddings="vectors", key="sc", **QUIET)
    state = send(dataset)["patch_panel_state"]["state"] | {"runs": {"run": "sc"}}
    row = {"path": "Findings_sc.classes", "row": 0, "column": 0}
    assert grid(dataset, "on_table", state, **row).distinct("ground_truth.label") == ["one"]
    fewer = dataset.match({"ground_truth.label": {"$ne": "one"}})
    fosc.analyze(fewer, embeddings="vectors", key="sc", **QUIET)
    for _ in ("replaced", "deleted"):
        answer = send(dataset, "on_table", deepcopy(state), **row)
        assert "has changed" in answer["notify"]["message"] and "set_view" not in answer
        assert "show_panel_output" in answer
        dataset.delete_run(dataset.list_runs()[-1])


def test_the_heatmap_keeps_the_pairs_that_overlap_most_whole():
    overlap = np.eye(60) + np.eye(60)[::-1]
    shown = _most_overlapping(SimpleNamespace(overlap=overlap, classes=range(60)), 20)
    assert len(shown) == 20 and shown == [59 - number for number in reversed(shown)]


def test_waiting_running_and_failed_jobs_are_shown_with_the_cause(dataset):
    service = DelegatedOperationService()

    def queue(operator, name=dataset.name, **params):
        context = {"request_params": {"dataset_name": name, "params": params}}
        return service.queue_operation(operator, context=context).id

    def notices():
        entries = send(dataset)["show_panel_output"]["output"]["type"]["properties"]
        labels = (entry["view"]["label"] for name, entry in entries.items() if "job" in name)
        return [label.replace("\\", "") for label in labels]

    queue("@other/plugin/analyze")
    queue("@sc/sample-complexity/analyze", fo.Dataset().name)
    job = queue("@sc/sample-complexity/analyze", embeddings="<b>x")
    assert notices() == [
        "Analyze sample complexity is waiting for a worker: `fiftyone delegated launch`."
    ]
    service.execute_operation(service.get(job), monitor=False)
    (failure,) = notices()
    assert failure.startswith("Analyze sample complexity failed. There is no field '<b>x'")
    send(dataset, "on_dismiss", job=str(job))
    job = queue("@sc/sample-complexity/compute_map")
    service.set_running(job)
    service.set_progress(job, {"progress": 0.5, "label": "Laying out"})
    assert notices() == ["Draw a 2-D map is running. Laying out."]
    service.set_completed(job)
    assert notices() == []


def test_a_run_of_patches_fills_the_grid_with_patches(dataset):
    boxes = [
        fo.Detection(label=sample.ground_truth.label, bounding_box=[0, 0, 1, 1], v=sample.vectors)
        for sample in dataset
    ]
    scenes = fo.Dataset()
    scenes.add_samples(
        fo.Sample(f"/nowhere/{row}.png", objects=fo.Detections(detections=boxes[row::50]))
        for row in range(50)
    )
    scenes.add_sample_field("objects.detections.v", fo.VectorField)
    fosc.analyze(scenes, embeddings="v", patches_field="objects", **QUIET)
    fosc.compute_map(scenes, key="sc", max_points=20, **QUIET)
    results = fosc.change_eps(scenes, 25, key="sc", **QUIET)
    table = results.read()
    assert all("patches" in drawn(scenes, tab) for tab in TABS)
    assert len(grid(scenes, "on_subset", subset="Dominating")) == results.n_clusters
    lasso = grid(scenes, "on_lasso", data=[{"id": "3"}])
    assert set(lasso.values("id")) == set(table.index[table["map_point"] == 3])
    pair = grid(scenes, "on_pair", idx=[0, 1], view={"classes": [0, 1, 2]})
    assert set(pair.values("objects.label")) == {"one", "two"}
    row = grid(scenes, "on_table", path="Findings_sc.classes", row=2, column=0)
    assert row.distinct("objects.label") == ["zero"]
    clusters = scenes.first().objects.detections
    shown = fosc.cluster_view(results, scenes.first().id).distinct("objects.sc_cluster")
    assert shown == sorted({box.sc_cluster for box in clusters})
