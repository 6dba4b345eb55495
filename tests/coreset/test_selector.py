"""One ranking: exact budgets, stratified prefixes, and better than random."""

import threading

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from imblearn.pipeline import make_pipeline as sampling_pipeline
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from sc_estimators import CoresetClassifier, CoresetSelector, EpsilonClusterer, check_budget
from sc_estimators.coreset import _herding, _weights, interleave
from sc_estimators.curation import _budget
from tests import oracle
from tests.strategies import matrices

X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, random_state=0, stratify=y)


@pytest.fixture(scope="module")
def ranking():
    return CoresetSelector().fit(X_train, y_train).ranking_


def accuracy(rows, labels=y_train):
    return LogisticRegression(C=10).fit(X_train[rows], labels[rows]).score(X_test, y_test)


def random_accuracy(count, labels=y_train):
    rows = np.arange(len(labels))
    draws = (
        train_test_split(rows, train_size=count, stratify=labels, random_state=s) for s in range(8)
    )
    return np.mean([accuracy(chosen, labels) for chosen, _ in draws])


@pytest.mark.parametrize(
    ("budget", "count"),
    [(1, 1), (60, 60), (61, 60), (1.0, 60), (0.1, 6), (1e-9, 1), (np.int8(7), 7)],
)
def test_a_budget_buys_an_exact_prefix_of_one_ranking(budget, count):
    selector = CoresetSelector(budget).fit(X[:60], y[:60])
    assert sorted(selector.ranking_) == list(range(60))
    assert np.array_equal(
        selector.indices_, CoresetSelector(60).fit(X[:60], y[:60]).ranking_[:count]
    )


@pytest.mark.parametrize("budget", [0, -1, 0.0, 1.5, np.nan, True, "10%", None])
def test_a_bad_budget_is_named(budget):
    with pytest.raises(ValueError, match="budget must"):
        CoresetSelector(budget).fit(X, y)


@given(st.lists(st.integers(1, 200), min_size=1, max_size=12))
def test_every_prefix_holds_each_share(sizes):
    sizes = np.array(sizes)
    merged = interleave([np.full(size, code) for code, size in enumerate(sizes)], sizes)
    counts = (merged[:, None] == np.arange(len(sizes))).cumsum(axis=0)
    shares = np.arange(1, len(merged) + 1)[:, None] * sizes / sizes.sum()
    assert sorted(merged[: len(sizes)]) == list(range(len(sizes)))
    assert (counts <= np.maximum(np.ceil(shares), 1)).all()
    is_affordable = (shares >= 1).all(axis=1)
    assert (np.abs(counts - shares)[is_affordable] < 1 + 1e-9).all()


def test_no_class_is_lost_while_the_budget_allows():
    labels = np.array(["common"] * 297 + ["rare", None, "single"], object)
    assert set(labels[CoresetSelector(4).fit(X[:300], labels).indices_]) == set(labels)


@settings(max_examples=40)
@given(matrices(60, (1, 3, 64)), st.sampled_from([16, 4096]), st.randoms())
def test_any_rows_are_ranked_alike_in_any_order(rows, most, random):
    labels, order = np.arange(len(rows)) % 2, random.sample(range(len(rows)), len(rows))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(_herding, "MOST_ROWS", most)
        first = CoresetSelector(critic=None).fit(rows, labels).ranking_
        second = CoresetSelector(critic=None, n_jobs=1).fit(rows[order], labels[order]).ranking_
    assert sorted(first) == list(range(len(rows)))
    assert np.array_equal(rows[first], rows[order][second])


def test_order_threads_and_containers_change_nothing(ranking):
    order = np.random.default_rng(0).permutation(len(X_train))
    selector = CoresetSelector(n_jobs=1)
    assert np.array_equal(order[selector.fit(X_train[order], y_train[order]).ranking_], ranking)
    for rows in (X_train.astype(np.float16), sp.csr_matrix(X_train), pd.DataFrame(X_train)):
        assert np.array_equal(selector.fit(rows, y_train.astype(str)).ranking_, ranking)


def test_herding_follows_its_definition():
    rows = np.random.default_rng(0).normal(size=(40, 5))
    distances = oracle.distances(rows)
    kernel = np.exp(-2 * distances / np.median(distances[distances > 0]))
    taken = []
    for turn in range(10):
        gaps = (turn + 1) * kernel.mean(axis=1) - kernel[taken].sum(axis=0)
        gaps[taken] = -np.inf
        taken.append(gaps.argmax())
    assert CoresetSelector(10).fit(rows).indices_.tolist() == taken


def test_selection_beats_random(ranking):
    for count in (30, 100):
        assert accuracy(ranking[:count]) > random_accuracy(count) + 0.03


def test_wrong_labels_come_late():
    rng = np.random.default_rng(0)
    is_wrong = rng.random(len(y_train)) < 0.2
    noisy = (y_train + is_wrong * rng.integers(1, 10, len(y_train))) % 10
    assert is_wrong[CoresetSelector(0.2).fit(X_train, noisy).indices_].mean() < 0.03


def test_large_classes_are_herded_in_parts_and_scored_from_a_sample(monkeypatch):
    monkeypatch.setattr(_herding, "MOST_ROWS", 64)
    monkeypatch.setattr(_weights, "_MOST_ROWS", 10)
    # One seed's accuracy varies by half of the margin.
    rankings = [CoresetSelector(random_state=s).fit(X_train, y_train).ranking_ for s in range(8)]
    assert all(sorted(ranking) == list(range(len(X_train))) for ranking in rankings)
    assert np.mean([accuracy(ranking[:50]) for ranking in rankings]) > random_accuracy(50) + 0.03


def test_without_labels_the_first_rows_reach_every_class():
    chosen = CoresetSelector(30).fit(X_train).indices_
    assert len(set(y_train[chosen])) == 10
    assert accuracy(chosen) > random_accuracy(30)


def test_copies_come_last():
    sources = np.append(np.arange(300), np.arange(600) % 20)
    noise = np.random.default_rng(0).normal(size=(900, 64)) * (np.arange(900) % 2)[:, None]
    chosen = CoresetSelector(300).fit(X[sources] + 0.01 * noise, y[sources]).indices_
    assert sorted(sources[chosen]) == list(range(300))


def test_cosine_ignores_lengths():
    lengths = 2.0 ** np.random.default_rng(0).integers(-5, 5, (200, 1))
    selector = CoresetSelector(20, metric="cosine")
    assert np.array_equal(selector.fit(X[:200] * lengths).indices_, selector.fit(X[:200]).indices_)


def test_fit_resample_keeps_frames_and_serves_a_pipeline():
    frame, labels = pd.DataFrame(X_train).add_prefix("x"), pd.Series(y_train, name="digit")
    rows, classes = (selector := CoresetSelector(50)).fit_resample(frame, labels)
    assert rows.equals(frame.iloc[selector.indices_]) and classes.equals(labels[rows.index])
    pipeline = sampling_pipeline(CoresetSelector(100), GaussianNB()).fit(X_train, y_train)
    assert pipeline[-1].class_count_.sum() == 100
    assert len(pipeline.predict(X_test)) == len(X_test)


def test_the_classifier_fits_on_dominating_samples_or_on_a_budget(ranking):
    model = CoresetClassifier(GaussianNB()).fit(X_train, y_train)
    assert set(model.indices_) == set(EpsilonClusterer().fit(X_train, y_train).dominating_indices_)
    assert model.estimator_.class_count_.sum() == len(model.indices_)
    weights = np.arange(len(y_train))
    model.set_params(budget=40).fit(X_train, y_train, sample_weight=weights)
    assert model.estimator_.class_count_.sum() == weights[ranking[:40]].sum()
    assert len(model.set_params(budget=1).fit(X_train, y_train).classes_) == 10
    assert not hasattr(CoresetClassifier(LinearSVC()), "predict_proba")
    with pytest.raises(ValueError, match=r"1 of 4 rows have None .*first: 2"):
        model.fit(X[:4], ["a", "b", None, "a"])


def test_the_classifier_passes_on_a_ragged_parameter():
    class Watching(GaussianNB):
        def fit(self, X, y, eval_set):
            self.watched_ = eval_set
            return super().fit(X, y)

    pairs = [(X_test, y_test)]
    model = CoresetClassifier(Watching()).fit(X[:50], y[:50], eval_set=pairs)
    assert model.estimator_.watched_ is pairs


def test_the_classifier_in_a_plain_pipeline():
    pipeline = make_pipeline(StandardScaler(), CoresetClassifier())
    search = GridSearchCV(pipeline, {"coresetclassifier__budget": [10, 0.3]}, cv=2)
    assert search.fit(X_train, y_train).best_params_ == {"coresetclassifier__budget": 0.3}
    assert search.score(X_test, y_test) > 0.93


def test_the_budget_check_shows_the_gain_with_intervals():
    curve = check_budget(X, y, [1, 0.03, 1.0])
    assert curve["n_train"].tolist() == [10, 54, 1437]
    assert curve["gain"][1] > 0.02 and curve["coreset"][2] > 0.95 and abs(curve["gain"][2]) < 0.01
    for name in ("coreset", "random", "gain"):
        assert curve[name].between(curve[f"{name}_low"], curve[f"{name}_high"]).all()


def test_the_budget_check_is_the_same_side_by_side(monkeypatch):
    monkeypatch.setattr(_budget, "_VALUES_A_WORKER", 1)
    threads = torch.get_num_threads()
    alone, together = (check_budget(X[:400], y[:400], [20, 1.0], n_jobs=n) for n in (1, 3))
    assert alone.equals(together) and torch.get_num_threads() == threads


@pytest.mark.parametrize("role", ["classifier", "critic"])
def test_the_budget_check_keeps_a_users_model_on_the_callers_thread(role, monkeypatch):
    seen = set()

    class Watched(GaussianNB):
        def fit(self, X, y):
            seen.add(threading.current_thread())
            return super().fit(X, y)

    monkeypatch.setattr(_budget, "_VALUES_A_WORKER", 1)
    check_budget(X[:200], y[:200], [50], n_jobs=3, **{role: Watched()})
    assert seen == {threading.current_thread()}


def test_the_budget_check_holds_copies_out_together():
    rng = np.random.default_rng(0)
    rows, labels = rng.normal(size=(200, 100)).repeat(4, 0), rng.integers(2, size=200).repeat(4)
    curve = check_budget(rows, labels, [1.0], classifier=LogisticRegression(), critic=None)
    assert curve["coreset_low"][0] < 0.55 and curve["coreset_high"][0] > 0.45


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [((X, None), "two or more"), ((X[:3], y[:3]), "folds"), ((X, y, [0]), "Each budget")],
)
def test_the_budget_check_names_bad_input(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        check_budget(*arguments)
