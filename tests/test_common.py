"""What scikit-learn's users expect of every estimator."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from sklearn.utils.validation import check_is_fitted

from sc_estimators import (
    CapacityProbe,
    CoresetClassifier,
    CoresetSelector,
    EpsilonClusterer,
    JSOverlapScorer,
)

X, y = load_digits(n_class=3, return_X_y=True, as_frame=True)


@pytest.mark.filterwarnings("ignore:Overlap is NaN", "ignore:n_clusters=. is below")
@pytest.mark.filterwarnings("ignore:Held-out accuracy", "ignore:The tree cannot", "ignore:No model")
@parametrize_with_checks(
    [
        EpsilonClusterer(),
        EpsilonClusterer(sparse_output=False),
        JSOverlapScorer(),
        JSOverlapScorer(LogisticRegression()),
        CapacityProbe(),
        CoresetSelector(0.5, critic="linear"),
        CoresetClassifier(),
        CoresetClassifier(budget=0.5),
    ]
)
def test_scikit_learn_checks(estimator, check):
    check(estimator)


def test_clusterer_in_a_pipeline_with_pandas_output():
    steps = StandardScaler(), EpsilonClusterer(n_clusters=30, sparse_output=False)
    pipeline = clone(make_pipeline(*steps, LogisticRegression()).set_output(transform="pandas"))
    pipeline = pickle.loads(pickle.dumps(pipeline.fit(X, y)))
    closeness = pipeline[:-1].transform(X)
    assert closeness.columns[0] == "epsilonclusterer0" and closeness.index.equals(X.index)
    assert len(pipeline[1].summary()) == 3
    assert pipeline.score(X, y) > 0.95


def test_scorer_in_a_pipeline_with_pandas_output():
    pipeline = make_pipeline(StandardScaler(), JSOverlapScorer()).set_output(transform="pandas")
    scorer = pickle.loads(pickle.dumps(clone(pipeline).fit(X, y)))[-1]
    assert scorer.feature_names_in_.tolist() == X.columns.tolist()
    assert np.array_equal(scorer.overlap_, pipeline.fit(X, y)[-1].overlap_)


@pytest.mark.parametrize("estimator", [EpsilonClusterer(), JSOverlapScorer("linear")])
def test_a_failed_refit_leaves_the_estimator_unfitted(estimator):
    estimator = clone(estimator).fit(X.iloc[:, :8], y)
    with pytest.raises(ValueError, match="labels"):
        estimator.fit(X, y[:5])
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)


def test_clustering_imports_neither_fiftyone_nor_torch():
    program = (
        "import sys, sc_estimators; sc_estimators.EpsilonClusterer().fit([[0], [1]]);"
        "assert not {'fiftyone', 'torch'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True)
