"""The SDK functions behind the panel."""

import fiftyone as fo
import fiftyone.operators as foo
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity import _mapping
from sc_estimators import EpsilonClusterer
from tests.datasets import X, digits_dataset, snapshot, y

QUIET = {"verbose": False}


def analyze(samples, **options):
    return fosc.analyze(samples, **{"embeddings": "vectors", **QUIET, **options})


def execute(name, dataset, **params):
    foo.execute_operator(f"@sc/sample-complexity/{name}", {"dataset": dataset, "params": params})
    dataset.reload()


def test_the_curve_is_the_clusterers_sweep(dataset):
    analyze(dataset, metric="cosine")
    curve = fosc.sweep_eps(dataset, eps_values=[0.02, 0.05], **QUIET).eps_curve
    expected = EpsilonClusterer(metric="cosine").sweep(
        X, dataset.values("ground_truth.label"), [0.02, 0.05]
    )
    assert curve == expected.reset_index().to_dict("list")
    with pytest.raises(TypeError, match="metric"):
        fosc.sweep_eps(dataset, metric="euclidean")


def test_changing_eps_is_a_fresh_run_with_the_overlap_kept(dataset):
    dataset.match_tags("odd").limit(3).clear_sample_field("ground_truth")
    fresh = analyze(dataset.clone(), eps=25)
    analyze(dataset, n_clusters=100)
    fosc.score_overlap(dataset, critic="linear", **QUIET)
    execute("sweep_eps", dataset, run="sc")
    execute("compute_map", dataset, run="sc", max_points=20)
    before = dataset.load_run_results("sc", cache=False)
    kept = ["sc_loss", "sc_confused_with", "sc_class_overlap", "sc_map_point"]
    values = dataset.values(kept)

    after = fosc.change_eps(dataset, 25, **QUIET)
    assert after.config.options == {"eps": 25} and after.cluster_sizes == fresh.cluster_sizes
    assert dataset.values(["sc_cluster", "tags"]) == fresh.samples.values(["sc_cluster", "tags"])
    assert dataset.values(kept) == values
    for name in ("overlap", "overlap_options", "eps_curve", "map"):
        assert getattr(after, name) == getattr(before, name) is not None
    assert after.per_class["overlap"] == before.per_class["overlap"]

    rerun = analyze(dataset, metric="cosine")  # It is still the automatic run.
    assert dataset.list_runs() == ["sc"] and rerun.eps_curve is rerun.map is None
    assert not dataset.has_field("sc_map_point")
    with pytest.raises(ValueError, match="eps"):
        fosc.change_eps(dataset, -1)


def test_a_sampled_map_places_every_sample(dataset):
    analyze(dataset)
    results = fosc.compute_map(dataset, max_points=50, **QUIET)
    points, numbers = np.array(dataset.values("sc_map_point")), np.array(results.map["class"])
    assert set(points) == set(range(50))
    labels = np.array(results.classes)[numbers[points]]
    assert np.mean(labels == dataset.values("ground_truth.label")) > 0.95
    positions = np.transpose([results.map["x"], results.map["y"]])
    neighbours = cdist(positions, positions).argsort()[:, 1]
    assert np.mean(numbers[neighbours] == numbers) > 0.9
    with pytest.raises(ValueError, match="20,000"):
        fosc.compute_map(dataset, max_points=10**6)


@pytest.mark.parametrize("rows", [X[:1], X[:2], X[:3], X[:4], np.ones((20, 5)), X[:20, 20:21]])
def test_tiny_and_flat_inputs_have_a_map(rows):
    positions, points = _mapping._lay_out(rows, np.arange(len(rows)), False, False)
    assert np.abs(positions).max() <= 1 and points.tolist() == list(range(len(rows)))


def test_runs_are_compared_at_one_eps_and_otherwise_unchanged(dataset):
    odd = analyze(dataset.match_tags("odd"), eps=20)
    analyze(dataset.match({"ground_truth.label": {"$ne": "one"}}), eps=28)
    before = snapshot(dataset)
    table = fosc.compare_runs(dataset, "sc", "sc_2", **QUIET)
    assert table.attrs["eps"] == 20 and snapshot(dataset) == before
    assert table["sc", "clusters"].tolist() == odd.per_class["clusters"]
    counts = [EpsilonClusterer(eps=20).fit(X[y == digit]).n_clusters_ for digit in (2, 0)]
    assert table["sc_2", "clusters"].to_dict() == {"one": 0, "two": counts[0], "zero": counts[1]}
    execute("compare_runs", dataset, run="sc", other="sc_2", eps=99)
    for key, classes in (("sc", 3), ("sc_2", 2)):
        assert (
            dataset.load_run_results(key, cache=False).recount["table"]["clusters"] == [1] * classes
        )

    dataset.clone_sample_field("vectors", "others")
    for cause, options in {
        "metrics differ": {"metric": "cosine"},
        "vectors differ": {"embeddings": "others"},
        "an array": {"embeddings": X},
    }.items():
        analyze(dataset, key="third", label_field=None, **options)
        with pytest.raises(ValueError, match=cause):
            fosc.compare_runs(dataset, "sc", "third")


def test_views_of_clusters_and_of_confusion():
    dataset = digits_dataset(names=("$x", "a.b", "猫"))
    results = analyze(dataset.skip(1), eps=25)
    member = results.redundant_view().last()
    view = fosc.cluster_view(results, member.id)
    assert view.first().id == member.sc_representative and member.id in view.values("id")
    assert len(view) == member.sc_cluster_size
    with pytest.raises(ValueError, match="did not measure"):
        fosc.cluster_view(results, [dataset.first().id])

    view = fosc.confusion_view(results, "$x", "猫")
    expected = [s for s in dataset if {s.ground_truth.label, s.sc_confused_with} == {"$x", "猫"}]
    assert sorted(view.values("id")) == [sample.id for sample in expected] != []
    assert view.values("sc_loss") == sorted(view.values("sc_loss"), reverse=True)
    assert len(dataset.list_indexes()) == len(fo.Dataset().list_indexes())


def test_runs_are_listed_and_deleted(dataset):
    before = snapshot(dataset)
    assert fosc.list_runs(dataset).empty
    first = analyze(dataset, label_field=None)
    analyze(dataset.limit(20), label_field=None, key="few")
    runs = fosc.list_runs(dataset)
    assert runs["samples"].to_dict() == {"few": 20, "sc": 150}
    assert runs.loc["sc", "clusters"] == first.n_clusters
    execute("delete_run", dataset, run="few")
    fosc.delete_run(dataset, "sc")
    assert snapshot(dataset) == before
    with pytest.raises(ValueError, match="no run 'sc'"):
        fosc.delete_run(dataset, "sc")
