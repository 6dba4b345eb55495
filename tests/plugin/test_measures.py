"""`score_overlap` and `probe_capacity`, and the runs that they add to."""

import fiftyone as fo
import numpy as np
import pytest
from matplotlib import pyplot as plt
from sklearn.linear_model import LogisticRegression

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity import _probing
from fiftyone_sample_complexity.operators._running import with_eta
from sc_estimators import CapacityProbe, EpsilonClusterer, JSOverlapScorer
from tests.datasets import X, digits_folder, snapshot, y

SMALL = {"forest_sizes": [1, 4], "mlp_widths": []}
NAMES = np.array(["zero", "one", "two"])
LOGITS = 2 * np.eye(3)[y] + np.random.default_rng(0).normal(size=(150, 3))


def analyze(samples, **options):
    return fosc.analyze(samples, **{"embeddings": "vectors", **options})


def probe(samples, **options):
    return fosc.probe_capacity(samples, **SMALL | options)


def test_analyze_stores_errors_dispersity_and_overlapping_clusters(dataset):
    results, s = analyze(dataset, eps=45), JSOverlapScorer().fit(X, NAMES[y])
    assert np.array_equal(results.overlap_stderr, s.overlap_stderr_)
    assert results.summary()["dispersity"].tolist() == s.dispersity_.tolist()
    assert results.summary()["loss_dispersity"].tolist() == s.loss_dispersity_.tolist()
    pair = results.cluster_overlap().iloc[0]
    for side in "ab":
        sample = dataset[pair[f"sample_{side}"]]
        assert sample.sc_dominating and sample.sc_cluster == pair[f"cluster_{side}"]
        assert sample.ground_truth.label == pair[f"class_{side}"]


def test_scoring_again_reads_the_stored_clusters_and_does_not_fit(dataset, monkeypatch):
    before = analyze(dataset, eps=45, effort=0, max_memory="1 GiB")
    monkeypatch.delattr(EpsilonClusterer, "_read")
    after = fosc.score_overlap(dataset, verbose=False)
    assert after.cluster_pairs == before.cluster_pairs and len(after.cluster_overlap())
    assert after.per_class["cluster_dispersity"] == before.per_class["cluster_dispersity"]
    sample = dataset.match_tags("dominating").first()
    sample.sc_cluster = None
    sample.save()
    assert fosc.score_overlap(dataset, verbose=False).cluster_pairs is None


def test_capacity_joins_the_run_and_changes_no_sample(dataset):
    untouched = snapshot(dataset)
    analyze(dataset, eps=25)
    before = snapshot(dataset), dataset.values("last_modified_at")
    results = probe(dataset, dominating=True)
    assert (snapshot(dataset), dataset.values("last_modified_at")) == before and results.eps == 25
    expected = CapacityProbe(**SMALL).fit(X, NAMES[y])
    assert results.capacity["curves"] == expected.curves_.to_dict("list")
    assert results.dominating_capacity["n_train"] < results.capacity["n_train"] == 120
    assert f"has {expected.tree_nodes_} nodes" in str(results) and "vacuous" in str(results)
    stored = dataset.clone().load_run_results("sc")
    assert stored.serialize() == results.serialize()
    drawn = [list(line.get_ydata()) for line in stored.plot_capacity().ax_[0].lines]
    assert results.capacity["curves"]["accuracy"] in drawn
    assert results.dominating_capacity["curves"]["accuracy"] in drawn
    assert stored.plot_overlap().ax_.images
    plt.close("all")
    dataset.delete_run("sc")
    assert snapshot(dataset) == untouched


def test_capacity_lasts_as_long_as_it_holds(dataset):
    first = probe(dataset, embeddings="vectors", dominating=True)
    again = analyze(dataset)
    assert (again.capacity, again.dominating_capacity) == (
        first.capacity,
        first.dominating_capacity,
    )
    wider = analyze(dataset, eps=30)
    assert wider.capacity == first.capacity and wider.dominating_capacity is None
    assert analyze(dataset, eps=30, copy_eps=22).capacity is None
    probe(dataset)
    dataset.limit(1).set_values("ground_truth.label", ["two"])
    assert analyze(dataset).capacity is None


def test_a_run_whose_samples_changed_is_not_added_to(dataset):
    analyze(dataset, eps=25)
    dataset.delete_samples(dataset.limit(50))
    before = snapshot(dataset)
    with pytest.raises(ValueError, match="changed since the run 'sc'"):
        probe(dataset)
    assert snapshot(dataset) == before


def test_a_named_runs_results_are_replaced_only_by_name(dataset):
    analyze(dataset.match_tags("odd"), key="mine")
    assert probe(dataset.match_tags("odd")).key == "mine"
    for measure in (probe, fosc.score_overlap):
        with pytest.raises(ValueError, match="Pass key='mine'"):
            measure(dataset.match_tags("odd"))
        assert measure(dataset, key="mine").n_samples == 75
    with pytest.raises(ValueError, match="another view"):
        probe(dataset.match_tags("even"), key="mine")
    with pytest.raises(ValueError, match=r"no run 'mien'\. Runs: mine"):
        probe(dataset, key="mien")


def test_other_vectors_make_another_run(dataset):
    analyze(dataset, n_clusters=10)
    assert probe(dataset, embeddings=X[:, :20]).key == "sc_2"
    assert dataset.count_sample_tags()["dominating"] == 10


def test_scoring_again_leaves_clusters_and_tags_as_they_are(dataset):
    first = analyze(dataset, eps=45)
    dataset.rename_run("sc", "kept")
    dataset.match_tags("dominating").limit(2).untag_samples("dominating")
    before = dataset.values(["tags", "sc_cluster"]), list(dataset.get_field_schema())
    losses = dataset.values("sc_loss")
    results = fosc.score_overlap(dataset, key="kept", critic=LogisticRegression(max_iter=500))
    assert (dataset.values(["tags", "sc_cluster"]), list(dataset.get_field_schema())) == before
    assert results.finished and dataset.values("sc_loss") != losses
    assert len(results.cluster_overlap()) == len(first.cluster_overlap()) > 0


def test_a_run_on_group_slices_is_found_by_its_key():
    dataset = fo.Dataset()
    dataset.add_samples(
        fo.Sample("/a.png", group=fo.Group().element("left"), kind=int(code), vectors=vector)
        for vector, code in zip(X, y, strict=True)
    )
    analyze(dataset.select_group_slices("left"), label_field="kind")
    assert probe(dataset, key="sc").capacity["n_test"] == 30


def test_a_runs_vectors_are_found_again(dataset, tmp_path):
    images = fosc.load_folder(digits_folder(tmp_path))
    untouched = snapshot(images)
    fosc.analyze(images, model="pixels")
    assert probe(images).config.model == "pixels"
    images.delete_run("sc")
    assert snapshot(images) == untouched
    analyze(dataset, embeddings=X)
    with pytest.raises(ValueError, match="made from an array"):
        probe(dataset)
    assert probe(dataset, embeddings=X).key == "sc"


def test_a_record_without_the_optional_entries_opens_and_is_replaced(dataset):
    results = analyze(dataset)
    del results.overlap_stderr, results.cluster_pairs
    del results.config.input_digest
    results.per_class = {k: v for k, v in results.per_class.items() if "dispersity" not in k}
    results.save()
    results.save_config()
    stored = dataset.load_run_results("sc", cache=False)
    assert "Most overlap" in str(stored) and stored.cluster_overlap().empty
    with pytest.raises(ValueError, match="Analyze again"):
        probe(dataset)
    assert analyze(dataset, capacity=True).capacity["n_test"] == 30 and dataset.list_runs() == [
        "sc"
    ]


def test_a_failure_while_storing_keeps_the_old_results(dataset, monkeypatch):
    expected = analyze(dataset).serialize()
    monkeypatch.setattr(_probing, "plain", lambda record: object())  # JSON cannot hold it.
    with pytest.raises(TypeError):
        probe(dataset)
    dataset.reload()
    assert dataset.load_run_results("sc", cache=False).serialize() == expected


def test_dispersity_between_given_groups(dataset):
    dataset.set_values("camera", [["a", "b"][row % 2] for row in range(150)])
    shifted = X + 20 * np.outer((y == 1) & (np.arange(150) % 2 == 1), np.ones(64))
    results = fosc.score_overlap(dataset, embeddings=shifted, group_field="camera")
    found = results.summary()["dispersity"]
    assert found["one"] > 0.9 > 0.4 > found.drop("one").max()
    assert "differ most by camera (1 is fully apart): one" in str(results)


def test_a_models_logits_are_the_critic_in_their_own_order(dataset):
    analyze(dataset, eps=25)
    predictions = [fo.Classification(label=NAMES[row.argmax()], logits=row) for row in LOGITS]
    dataset.set_values("predictions", predictions)
    dataset.set_values("scores", list(LOGITS))
    for field in ("predictions", "predictions.logits", "scores"):
        with pytest.raises(ValueError, match="not in the order"):
            fosc.score_overlap(dataset, logits=field)
    expected = JSOverlapScorer("precomputed").fit(LOGITS, y).sample_loss_
    results = fosc.score_overlap(dataset, logits="predictions", classes=list(NAMES))
    assert dataset.values("sc_loss") == pytest.approx(expected) and results.eps == 25
    dataset.default_classes = list(NAMES)
    assert fosc.score_overlap(dataset, logits="predictions").overlap == results.overlap
    dataset.limit(2).clear_sample_field("predictions")
    with pytest.raises(ValueError, match="2 labelled samples have no finite logits"):
        fosc.score_overlap(dataset, logits="predictions")


@pytest.mark.parametrize(
    ("measure", "options", "message"),
    [
        ("probe_capacity", {"label_field": None}, "needs classes"),
        ("probe_capacity", {"tolerance": -1}, "tolerance must"),
        ("score_overlap", {"group_field": "nope"}, "no field 'nope'"),
        ("score_overlap", {"critic": "precomputed"}, "needs logits"),
        ("score_overlap", {"logits": LOGITS}, "name fields"),
    ],
)
def test_bad_arguments_leave_nothing_behind(dataset, measure, options, message):
    before = snapshot(dataset)
    with pytest.raises(ValueError, match=message):
        getattr(fosc, measure)(dataset, embeddings="vectors", **options)
    assert snapshot(dataset) == before


def test_a_long_stage_shows_the_time_it_still_needs():
    assert with_eta("Clustering", 0.25, 30) == "Clustering (01:30 left)"
    assert with_eta("Clustering", 0.25, 1) == with_eta("Clustering", 0, 30) == "Clustering"
