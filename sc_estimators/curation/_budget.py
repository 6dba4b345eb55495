"""Check on the user's own data what a budget buys."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit
from sklearn.base import clone, is_classifier

from .._coreset import CoresetSelector
from .._device import torch_device
from .._progress import report_progress, stage
from .._resources import free_memory
from .._threads import thread_count, thread_map, torch_threads
from .._validation import check_training_set, draw_seed
from ..capacity import wilson_interval
from ..coreset import budget_count, check_amount, interleave
from ..critic import FOLDS, Split, UserModel, split_rows
from ..theory import DELTA

BUDGETS = (0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0)
_WIDTH = 128
# Part of each step holds the GIL, the more so on small data: further workers would only queue.
_MAX_WORKERS, _VALUES_A_WORKER = 5, 2**18
_BYTES_A_VALUE = 24  # Twice what a selection or a training holds, for each value of X.


def check_budget(
    X: Any,
    y: Any,
    budgets: Sequence[float] = BUDGETS,
    *,
    classifier: Any = None,
    copy_labels: Any = None,
    **options: Any,
) -> pd.DataFrame:
    """Measure held-out accuracy against budget, for `CoresetSelector` and for stratified random.

    Each of five folds is held out in turn, with near-copies on one side only, and has no part in
    the selection. Unlabelled rows are left out.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,)
    budgets : sequence of int or float
        Counts, or shares of all labelled rows. Each is raised to a row for each class, and capped
        at the four fifths that are not held out.
    classifier : classifier, optional
        The model to train. By default an MLP with 128 hidden units.
    copy_labels : array-like of shape (n,), optional
        As in `JSOverlapScorer.fit`.
    **options
        Parameters of `CoresetSelector`.

    Returns
    -------
    DataFrame
        A row for each size: the `budget` as a share, `n_train`, the mean accuracies `coreset` and
        `random`, and their difference `gain`. Each of those three has a 95% interval, such as
        `gain_low` to `gain_high`.
    """
    selector = CoresetSelector(1.0, **options)
    selector.check_params()
    check_budgets(budgets, classifier)
    threads, seed = thread_count(selector.n_jobs), draw_seed(selector.random_state)
    X, classes, codes = check_training_set(X, y, "check_budget")
    verbose = selector.verbose
    split = split_rows(
        X, codes, copy_labels, seed, threads, verbose, selector.device, selector.metric
    )
    folds = [split.folds == fold for fold in range(FOLDS)]
    if not all(is_test.any() and np.ptp(split.codes[~is_test]) for is_test in folds):
        raise ValueError(
            f"check_budget needs samples enough for {FOLDS} folds, with near-copies counted once."
        )
    most = min((~is_test).sum() for is_test in folds)
    counts = [budget_count(budget, len(split.rows)) for budget in budgets]
    sizes = np.unique(np.clip(counts, len(classes), most))

    def select(is_test: np.ndarray) -> np.ndarray:
        own = split.take(~is_test)
        with report_progress(lambda name, share: None):
            chosen = clone(selector).fit(X[own.rows], classes[own.codes], own.units).ranking_
        return np.flatnonzero(~is_test)[chosen]

    def shuffle(is_test: np.ndarray) -> np.ndarray:
        train = np.flatnonzero(~is_test)
        shuffled = [rng.permutation(train[span]) for span in split.take(train).spans()]
        return interleave(shuffled, list(map(len, shuffled)))

    def score(job: tuple[int, ...]) -> float:
        way, fold, column = job
        found = trainers[fold](np.sort(orders[fold][way][: sizes[column]]))
        return np.mean(found == split.codes[folds[fold]])

    scores, rng = np.empty((2, FOLDS, len(sizes))), np.random.default_rng(seed)
    trainers = [_trainer(classifier, X, split, classes, is_test, selector) for is_test in folds]
    # At the whole pool, one model serves both ways.
    jobs = [job for job in np.ndindex(scores.shape) if not (job[0] and sizes[job[2]] == most)]
    orders, total = [], FOLDS * most + sum(sizes[column] for *_, column in jobs)
    with stage("Checking budgets", total, verbose) as advance:
        with _workers(isinstance(selector.critic, str), selector, X) as workers:
            for is_test, chosen in zip(folds, thread_map(select, folds, workers), strict=True):
                orders.append((chosen, shuffle(is_test)))
                advance(most)
        with _workers(classifier is None, selector, X) as workers:
            for job, accuracy in zip(jobs, thread_map(score, jobs, workers), strict=True):
                scores[job] = accuracy
                advance(sizes[job[2]])
    scores[1][:, sizes == most] = scores[0][:, sizes == most]
    columns = {"budget": sizes / len(split.rows), "n_train": sizes}
    return pd.DataFrame(columns | _summarize(scores, split.worth()))


def check_budgets(budgets: Any, classifier: Any) -> None:
    """Raise the errors in these arguments that `check_budget` would."""
    if classifier is not None and not (hasattr(classifier, "fit") and is_classifier(classifier)):
        raise ValueError(f"classifier must be a scikit-learn classifier, got {classifier!r}.")
    if np.ndim(budgets) != 1 or not len(budgets):
        raise ValueError(f"budgets must be a list of counts or shares, got {budgets!r}.")
    for budget in budgets:
        check_amount(budget, "Each budget")


@contextmanager
def _workers(are_networks: bool, selector: CoresetSelector, X: np.ndarray) -> Iterator[int]:
    """How many models train side by side, which gains more than threads within so small a model.

    Only our networks do: a user's model may not be safe in threads. A GPU would have to hold the
    rows of each.
    """
    if not are_networks or torch_device(selector.device) != "cpu":
        yield 1
        return
    useful = min(1 + X.size // _VALUES_A_WORKER, _MAX_WORKERS)
    fitting = max(free_memory() // (_BYTES_A_VALUE * X.size), 1)
    with torch_threads(1):  # For work on the caller's thread. A worker sets its own limit.
        yield min(thread_count(selector.n_jobs), useful, fitting)


def _trainer(
    classifier: Any,
    X: np.ndarray,
    split: Split,
    classes: np.ndarray,
    is_test: np.ndarray,
    selector: CoresetSelector,
) -> Callable[[np.ndarray], np.ndarray]:
    """From positions in `split` to train on, to the class codes given to the held-out rows."""
    seed = draw_seed(selector.random_state)
    if classifier is not None:
        fit = partial(UserModel, classifier, X, classes=classes, seed=seed)
        return lambda train: fit(split.take(train)).predict(X[split.rows[is_test]])
    from ..capacity._mlps import Mlps  # torch takes seconds to import.

    device = torch_device(selector.device)
    mlps = Mlps(X, split, seed, device, 1 if device == "cpu" else thread_count(selector.n_jobs))
    return mlps.trainer(_WIDTH, np.flatnonzero(~is_test), np.flatnonzero(is_test))


def _summarize(scores: np.ndarray, worth: int) -> dict[str, np.ndarray]:
    """Student's interval over the folds, and for an accuracy no narrower than Wilson's."""
    columns: dict[str, np.ndarray] = {}
    for name, values in {
        "coreset": scores[0],
        "random": scores[1],
        "gain": np.subtract(*scores),
    }.items():
        mean = values.mean(axis=0)
        reach = stdtrit(FOLDS - 1, 1 - DELTA / 2) * values.std(axis=0, ddof=1) / np.sqrt(FOLDS)
        low, high = mean - reach, mean + reach
        if name != "gain":
            least, most = wilson_interval(mean, worth, DELTA)
            low, high = low.clip(0, least), high.clip(most, 1)
        columns |= {name: mean, f"{name}_low": low, f"{name}_high": high}
    return columns
