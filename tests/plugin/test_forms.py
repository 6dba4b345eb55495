"""What the forms offer, what they refuse, and what their defaults do."""

import fiftyone as fo
import fiftyone.brain as fob
import fiftyone.operators as foo
import pytest
from fiftyone.operators.executor import ExecutionContext

import fiftyone_sample_complexity as fosc
from tests import datasets, kinds
from tests.kinds import COUNT, X

URI = "@sc/sample-complexity/"


def form(samples, operator="analyze", selected=(), **params):
    request = {
        "dataset_name": samples._root_dataset.name,
        "view": samples.view()._serialize(),
        "selected": list(selected),
        "params": params,
        "prompt_id": "form",
    }
    resolved = foo.get_operator(URI + operator).resolve_type(ExecutionContext(request), "inputs")
    return resolved.type.properties


def offered(entry):
    return [choice.value for choice in entry.view.choices]


def defaults(entries):
    return {name: entry.default for name, entry in entries.items() if entry.default is not None}


@pytest.mark.parametrize("make", kinds.KINDS, ids=lambda make: make.__name__)
def test_the_defaults_measure_each_kind(make, tmp_path):
    kind = make(tmp_path)
    entries = form(kind.samples, **kind.options)
    assert not any(entry.invalid for entry in entries.values())
    params = defaults(entries) | kind.options | {"model": "pixels", "capacity": False}
    if kind.options:  # What the form still holds from before the patches were chosen.
        params |= {"label_field": "$none", "embeddings": "stale"}
    foo.execute_operator(URI + "analyze", {"view": kind.samples.view(), "params": params})
    results = kind.dataset.load_run_results("sc", cache=False, load_view=False)
    assert (results.noun, results.n_samples, len(results.classes)) == (kind.noun, COUNT, 3)
    if make is not kinds.patches_view:
        groups = offered(form(kind.dataset, "score_overlap")["group_field"])
        assert any(name.endswith("site") for name in groups) and "sc_" not in str(groups)


def test_only_fields_that_fit_are_offered(tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    sample = dataset.first()
    sample["meta"] = fo.DynamicEmbeddedDocument(kind=fo.Classification(label="a"), n=1, v=X[0])
    sample.update_fields({"score": 0.5, "topics": ["a"], "size": fo.Regression(value=1)})
    sample.save()
    dataset.add_dynamic_sample_fields()
    dataset.add_sample_field("meta.v", fo.VectorField)
    fob.compute_similarity(dataset, embeddings=X[:7], brain_key="whole")
    fob.compute_similarity(dataset, "objects", embeddings="vectors", brain_key="parts")
    fosc.analyze(dataset, None, model="pixels", verbose=False)

    entries = form(dataset)
    assert offered(entries["patches_field"]) == ["$none", "objects"]
    labels = offered(entries["label_field"])
    assert sorted(labels) == ["$none", "city", "meta.kind", "meta.n", "objects", "topics"]
    assert offered(entries["embeddings"]) == ["$model", "meta.v", "whole"]
    entries = form(dataset, patches_field="objects")
    labels = offered(entries["label_field:objects"])
    assert labels[:2] == ["objects", "$none"] and {"objects.site", "city"} < set(labels)
    assert offered(entries["embeddings:objects"]) == ["$model", "objects.vectors", "parts"]


@pytest.mark.parametrize(
    ("params", "entry", "message"),
    [
        ({"eps": 0}, "eps", "positive"),
        ({"n_clusters": 0}, "n_clusters", "n_clusters"),
        ({"eps": 2, "n_clusters": 5}, "n_clusters", "not both"),
        ({"key": "my run"}, "key", "start with a letter"),
        ({"key": "taken"}, "key", "'taken_cluster' is in use"),
        ({"model": "nope"}, "model", "Unknown model"),
    ],
)
def test_bad_input_is_flagged_before_execute(dataset, params, entry, message):
    dataset.add_sample_field("taken_cluster", fo.IntField)
    entries = form(dataset, **params)
    assert [name for name in entries if entries[name].invalid] == [entry]
    assert message in entries[entry].error_message


def test_what_cannot_be_measured_is_refused_with_its_cause(dataset):
    clouds = kinds.dataset_of([fo.Sample("/nowhere/a.pcd")])
    for samples, cause in ((dataset.limit(0), "no samples"), (clouds, "no vector field")):
        refusal = form(samples)["unsupported"]
        assert refusal.invalid and cause in refusal.view.label


@pytest.mark.parametrize(
    ("target", "count"), [("DATASET", 150), ("CURRENT_VIEW", 75), ("SELECTED_SAMPLES", 9)]
)
def test_the_dataset_the_view_or_the_selection_is_measured(dataset, target, count):
    view = dataset.match_tags("odd")
    selected = view.limit(9).values("id")
    assert target in form(view, selected=selected)["view_target"].type.values
    params = {"view_target": target, "embeddings": "vectors", "label_field": "$none"}
    foo.execute_operator(URI + "analyze", {"view": view, "selected": selected, "params": params})
    assert dataset.count("sc_cluster") == count


def submit(samples, operator, **params):
    """Fill the form in as the App does, and return what the App is asked to do."""
    entries = form(samples, operator, **params)
    assert not any(entry.invalid for entry in entries.values())
    context = {"view": samples.view(), "params": defaults(entries) | params}
    requests = foo.execute_operator(URI + operator, context).executor.to_json()["requests"]
    return {request["operator_uri"].split("/")[-1]: request["params"] for request in requests}


def test_the_form_says_which_run_it_would_replace(dataset):
    fosc.analyze(dataset, None, "vectors", verbose=False)
    for samples, params in ((dataset, {"label_field": "$none"}), (dataset.limit(9), {"key": "sc"})):
        assert "replaces the run \\'sc" in form(samples, **params)["effect"].view.label
    assert "effect" not in form(dataset) | form(dataset.limit(9), label_field="$none")


def test_a_measure_takes_a_view_beside_a_run_and_refuses_a_run_that_cannot_serve(dataset):
    fosc.analyze(dataset, None, "vectors", verbose=False)
    sources = {"embeddings": "vectors", "label_field": "$none"}
    submit(dataset.limit(30), "rank_hard_samples", run="$new", **sources)
    assert dataset.count("sc_2_hardness") == 30 and not dataset.has_field("sc_hardness")
    fosc.analyze(dataset, None, dataset.values("vectors"), key="array", verbose=False)
    for operator in ("compute_map", "change_eps", "update_run"):
        assert "from an array" in form(dataset, operator, run="array")["unsupported"].view.label
    assert "no labels" in form(dataset, "find_conflicts", run="sc")["unsupported"].view.label
    assert form(dataset, "delete_run", run="gone")["run"].invalid


def test_splits_come_from_tags_or_a_field_and_must_differ(dataset):
    dataset.set_values("part", ["train", "train", "test"] * 50)
    fosc.analyze(dataset, None, "vectors", verbose=False)
    assert form(dataset, "compare_splits", train="odd", test="odd")["test"].invalid
    submit(dataset, "compare_splits", split_field="part")
    assert dataset.exists("sc_leaked").count_values("part") == {"test": 50}


def test_a_deletion_resets_only_a_view_that_needs_the_run(dataset):
    dataset.set_values("misc_score", [1] * 150)
    for field, is_reset in (("misc_score", False), ("sc_cluster", True)):
        fosc.analyze(dataset, None, "vectors", verbose=False)
        assert ("set_view" in submit(dataset.exists(field), "delete_run")) == is_reset


def test_any_pair_of_integer_classes_is_shown(dataset):
    dataset.set_values("digit", datasets.y.tolist())
    results = fosc.analyze(dataset, "digit", "vectors", verbose=False)
    stages = submit(dataset, "show_confusion", first="2", second="1")["set_view"]["view"]
    shown = fo.DatasetView._build(dataset, stages)
    assert shown.values("id") == fosc.confusion_view(results, 1, 2).values("id") != []


def test_a_folder_is_loaded_and_opened(dataset, tmp_path):
    assert form(dataset, "load_folder", folder="~nobody-at-all")["folder"].invalid
    folder = str(datasets.digits_folder(tmp_path / "photos", count=6))
    assert submit(dataset, "load_folder", folder=folder)["open_dataset"] == {"dataset": "photos"}
    assert len(fo.load_dataset("photos")) == 6
