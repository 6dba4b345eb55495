"""Budgets, splits, conflicts, hard samples and saturation, on a real database."""

import fiftyone as fo
import fiftyone.operators as foo
import matplotlib
import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB

import fiftyone_sample_complexity as fosc
import sc_estimators
from tests.datasets import X, snapshot, y

matplotlib.use("Agg")
OPTIONS = {"embeddings": "vectors", "verbose": False}


def execute(name, dataset, **params):
    foo.execute_operator(f"@sc/sample-complexity/{name}", {"dataset": dataset, "params": params})
    dataset.reload()
    return dataset.load_run_results("sc", cache=False)


def add_copy(dataset, row, label, tags):
    truth = fo.Classification(label=label)
    return dataset.add_sample(
        fo.Sample("/copy.png", tags, ground_truth=truth, vectors=X[row] * 1.001)
    )


@pytest.mark.parametrize("label_field", ["auto", None])
def test_the_ranking_is_the_estimators_and_any_budget_is_a_view(dataset, label_field):
    results = fosc.select_coreset(dataset.sort_by("id", True), label_field, budget=12, **OPTIONS)
    labels = label_field and dataset.values("ground_truth.label")
    ranked = np.array(dataset.values("id"))[sc_estimators.CoresetSelector().fit(X, labels).ranking_]
    assert results.coreset_view().values("id") == ranked[:12].tolist()
    assert results.coreset_view(0.5).values("id") == ranked[:75].tolist()
    assert "Selected for the budget: 12" in str(results)


def test_every_measure_takes_a_free_field_outlasts_a_rerun_and_goes_with_its_run(dataset):
    dataset.set_values("sc_rank", ["mine"] * 150)
    before = snapshot(dataset)
    fosc.analyze(dataset, **OPTIONS)
    execute("select_coreset", dataset, run="sc", budget="10%")
    execute("compare_splits", dataset, run="sc", train="even", test="odd")
    execute("find_conflicts", dataset, run="sc", eps=45)
    execute("measure_saturation", dataset, run="sc")
    first = execute("rank_hard_samples", dataset, run="sc")
    assert first.path("rank") == "sc_rank_2" and len(first.coreset_view()) == 15
    stored = first.read().drop(columns="hardness")

    again = fosc.analyze(dataset, **OPTIONS)
    assert again.read()[stored.columns].equals(stored) and again.saturation == first.saturation
    wider = fosc.analyze(dataset, eps=30, **OPTIONS)
    assert wider.saturation is None and len(wider.coreset_view()) == 15
    assert not dataset.has_field("sc_conflict") and not dataset.has_field("sc_hardness")
    dataset.delete_run("sc")
    assert snapshot(dataset) == before


def test_a_ranking_of_samples_that_have_changed_is_dropped(dataset):
    fosc.select_coreset(dataset, **OPTIONS)
    dataset.delete_samples(dataset.first())
    assert fosc.analyze(dataset, **OPTIONS).coreset is None and not dataset.has_field("sc_rank")


def test_leaks_name_their_training_sample_and_leave_nothing_stale(dataset):
    copy = add_copy(dataset, 4, "one", ["odd"])
    far = dataset.add_sample(fo.Sample("/far.png", ["odd"], vectors=X[0] + 99))
    results = fosc.compare_splits(dataset, "even", "odd", **OPTIONS)
    (leak,) = results.leaked_view()
    assert (leak.id, leak.sc_nearest_train) == (copy, dataset.values("id")[4])
    assert far in results.uncovered_view().values("id")
    assert results.splits["coverage"]["class"] == ["one", "two", "zero", None]
    assert "Of 77 in the test split, 1 have a near-copy" in str(results)

    fosc.compare_splits(dataset, dataset.match_tags("odd"), ["even"], **OPTIONS)
    assert dataset.exists("sc_leaked").values("id") == dataset.match_tags("even").values("id")
    by_class = fosc.compare_splits(dataset, "one", "two", split_field="ground_truth", **OPTIONS)
    assert by_class.splits["n_uncovered"] == by_class.splits["n_test"] == (y == 2).sum()


def test_slips_are_named_before_any_work(dataset):
    with pytest.raises(ValueError, match=r"No sample has 'train' in 'tags'\. Found: 'even', 'odd'"):
        fosc.compare_splits(dataset, **OPTIONS)
    with pytest.raises(ValueError, match="'odd' is in use"):
        fosc.make_splits(dataset, {"odd": 1, "other": 1}, **OPTIONS)
    with pytest.raises(ValueError, match="budget must"):
        fosc.select_coreset(dataset, budget=0, **OPTIONS)
    with pytest.raises(TypeError, match="n_clusters"):
        fosc.find_conflicts(dataset, n_clusters=3, **OPTIONS)
    assert dataset.list_runs() == []
    with pytest.raises(ValueError, match="75 samples are in both"):
        fosc.compare_splits(dataset, dataset, "odd", **OPTIONS)


def test_made_splits_have_no_leak_and_outlast_the_run(dataset):
    for row in range(0, 50):
        add_copy(dataset, row, ("zero", "one", "two")[y[row]], [])
    results = execute("make_splits", dataset, embeddings="vectors", shares="train: 75, test: 25")
    assert results.made_splits == {"tag": ["train", "test"], "samples": [150, 50]}
    assert fosc.compare_splits(dataset, verbose=False).splits["n_leaked"] == 0
    dataset.set_values("site", [row % 10 for row in range(200)])
    fosc.make_splits(dataset, {"a": 1, "b": 1}, group_field="site", verbose=False)
    assert not set(dataset.match_tags("a").values("site")) & set(
        dataset.match_tags("b").values("site")
    )
    dataset.delete_run("sc")
    counts = dataset.count_sample_tags()
    assert (counts["train"], counts["test"], counts["a"] + counts["b"]) == (150, 50, 200)


def test_a_wrong_label_leads_the_conflicts_and_the_hard_samples(dataset):
    wrong = add_copy(dataset, 0, "two", [])
    results = fosc.find_conflicts(dataset, **OPTIONS)
    first = dataset.first().id
    top = results.conflict_view().limit(2).values(["id", "sc_conflicts_with"])
    assert dict(zip(*top, strict=True)) == {wrong: first, first: wrong}
    assert fosc.rank_hard_samples(dataset, verbose=False).hard_view().first().id == wrong
    table = fosc.score_overlap(dataset, critic=GaussianNB(), verbose=False).read()
    expected = -np.expm1(-table["loss"]) * (1 + 1 / table["cluster_size"]) / 2
    assert np.allclose(table["hardness"], expected)


def test_curves_are_stored_reported_and_drawn(dataset):
    fosc.check_budget(dataset, budgets=[6, 0.5], classifier=GaussianNB(), critic=None, **OPTIONS)
    fosc.measure_saturation(dataset, eps=20, verbose=False)
    results = dataset.load_run_results("sc", cache=False)
    assert results.plot_budget().lines_["coreset"].get_xdata().tolist() == [6, 75]
    assert results.saturation["new_chance"] == sc_estimators.measure_saturation(X, y, 20).new_chance
    assert len(results.plot_saturation().lines_) == 3
    assert "against random: 6: " in str(results) and "closer than 20)" in str(results)


def test_the_sampler_draws_positions_in_a_view(dataset):
    results = fosc.analyze(dataset, eps=35, **OPTIONS)
    view = dataset.match_tags("odd").sort_by("id", reverse=True)
    clusters = np.array(view.values("sc_cluster"))
    draws = list(results.sampler(view, num_samples=len(set(clusters))))
    assert sorted(clusters[draws]) == sorted(set(clusters))
