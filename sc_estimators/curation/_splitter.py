"""Splits that keep each chain of near-copies on one side."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import BaseCrossValidator
from sklearn.utils import check_consistent_length

from .._defaults import DEVICE, MAX_MEMORY, METRIC, N_JOBS, RANDOM_STATE
from .._jit import kernel
from .._validation import SHARED_OPTIONS, as_numpy, describe_rows, draw_seed
from ..clustering import Rows
from ..neighbors import copy_groups, leak_radius
from ..theory._arguments import as_count
from ._setting import Setting

SHARES = (0.8, 0.2)
_OPTIONS = ("copy_eps", "metric", "max_memory", *SHARED_OPTIONS)


def make_splits(
    X: Any,
    y: Any = None,
    shares: Sequence[float] = SHARES,
    *,
    groups: Any = None,
    copy_eps: float | str = "auto",
    metric: str | Callable[..., float] = METRIC,
    device: str = DEVICE,
    n_jobs: int | None = N_JOBS,
    max_memory: float | str = MAX_MEMORY,
    verbose: bool = False,
    random_state: Any = RANDOM_STATE,
) -> list[np.ndarray]:
    """Split the rows at random, so that no row has a near-copy in another part.

    Parameters
    ----------
    X : array-like of shape (n, d)
    y : array-like of shape (n,), optional
        Classes, of which each part gets its share. A regression's targets are ignored.
    shares : sequence of float
        The size of each part, relative to the others.
    groups : array-like of shape (n,), optional
        Rows with one value here, such as a patient's, stay together too.
    copy_eps : float or "auto"
        As in `compare_splits`, which finds no leak between these parts.
    metric, device, n_jobs, max_memory, verbose
        As in `epsilon_graph`.
    random_state : int, RandomState or None
        The parts depend on it and on the rows, but not on their order.

    Returns
    -------
    list of ndarray
        The rows of each part, rising. If a chain is too large for any, that is an error.

    Examples
    --------
    >>> make_splits([[0.0], [5.0], [0.1], [5.1]], shares=(1, 1), copy_eps=0.5)
    [array([1, 3]), array([0, 2])]
    """
    wanted = check_shares(shares)
    setting = Setting.of(metric, device, n_jobs, max_memory, copy_eps=copy_eps)
    measure, resources = setting
    X = setting.check(X)
    check_consistent_length(X, y, groups)
    rows = Rows.of(X, None)
    with suppress(ValueError):  # Then y holds no classes.
        rows = Rows.of(X, y)
    distinct = rows.distinct(resources.threads)[1]
    if copy_eps == "auto":
        copy_eps = leak_radius(measure, distinct, resources.threads)
    chains = copy_groups(measure, distinct.points, float(copy_eps), resources, verbose)
    chains = chains[distinct.inverse]
    if groups is not None:
        chains = _join(chains, pd.factorize(pd.Series(as_numpy(groups)))[0])

    sizes, room = np.bincount(chains), np.ceil(wanted * len(X) - 1e-9)
    links = f"near-copies at copy_eps={copy_eps:.3g}{'' if groups is None else ' and groups'}"
    advice = "Use a smaller copy_eps or fewer parts, or drop the copies."
    if sizes.max() > room.max():
        count, first = describe_rows(chains == sizes.argmax())
        raise ValueError(
            f"{count} {first} form one chain of {links}, but the largest part holds "
            f"{room.max():,.0f}. {advice}"
        )
    members = sp.csr_matrix((np.ones(len(X)), (chains, rows.groups)))
    shuffled = np.random.default_rng(draw_seed(random_state)).permutation(len(sizes))
    turns = np.lexsort((shuffled, -sizes))
    parts = _assign(turns, members.indptr, members.indices, members.data, wanted, room)[chains]
    if len(np.unique(parts)) < len(wanted):
        raise ValueError(
            f"The {len(X):,} rows form {len(sizes):,} chains of {links}: too few to fill "
            f"{len(wanted)} parts of these sizes. {advice}"
        )
    return [np.flatnonzero(parts == part) for part in range(len(wanted))]


def check_shares(shares: Any) -> np.ndarray:
    """The shares, scaled to add up to 1."""
    with suppress(TypeError, ValueError):
        values = np.array(shares, float)
        if values.ndim == 1 and len(values) > 1 and ((values > 0) & (values < math.inf)).all():
            return values / values.sum()
    raise ValueError(f"shares must be two or more positive numbers, got {shares!r}.")


def _join(chains: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Merge the chains that share a group. Those of -1 share none."""
    count, known = chains.max() + 1, groups >= 0
    ends = chains[known], count + groups[known]
    links = sp.csr_matrix((np.ones(known.sum()), ends), (count + len(groups),) * 2)
    return connected_components(links, directed=False)[1][chains]


@kernel
def _assign(
    turns: np.ndarray,
    indptr: np.ndarray,
    classes: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    room: np.ndarray,
) -> np.ndarray:
    """Give each chain in turn to a part with room: the one that most lacks its classes.

    The CSR arrays hold each chain's rows by class. scikit-learn's StratifiedGroupKFold loops in
    Python over groups, folds and classes, and here nearly every row is a group.
    """
    parts, filled = np.empty(len(turns), np.int64), np.zeros(len(shares))
    held = np.zeros((classes.max() + 1, len(shares)))
    for chain in turns:
        entries = range(indptr[chain], indptr[chain + 1])
        size, best = counts[indptr[chain] : indptr[chain + 1]].sum(), (np.inf, np.inf, np.inf)
        for part in range(len(shares)):
            load = 0.0
            for entry in entries:
                load += counts[entry] * (held[classes[entry], part] + counts[entry] / 2)
            excess = max(filled[part] + size - room[part], 0.0)
            cost = excess, load / shares[part], filled[part] / shares[part]
            if cost < best:
                parts[chain], best = part, cost
        filled[parts[chain]] += size
        for entry in entries:
            held[classes[entry], parts[chain]] += counts[entry]
    return parts


class LeakFreeKFold(BaseCrossValidator):
    """Shuffled, stratified folds in which no test row has a near-copy in training.

    Parameters
    ----------
    n_splits : int
    copy_eps, metric, device, n_jobs, max_memory, verbose, random_state
        As in `make_splits`.

    Examples
    --------
    >>> X = [[0.0], [5.0], [0.1], [5.1]]
    >>> [test for _, test in LeakFreeKFold(2, copy_eps=0.5).split(X)]
    [array([1, 3]), array([0, 2])]
    """

    __metadata_request__split: ClassVar = {"groups": True}

    def __init__(
        self,
        n_splits: int = 5,
        *,
        copy_eps: float | str = "auto",
        metric: str | Callable[..., float] = METRIC,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        max_memory: float | str = MAX_MEMORY,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.n_splits = as_count(n_splits, "n_splits", least=2)
        self.copy_eps = copy_eps
        self.metric = metric
        self.device = device
        self.n_jobs = n_jobs
        self.max_memory = max_memory
        self.verbose = verbose
        self.random_state = random_state

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Iterator[tuple[np.ndarray, ...]]:
        """Yield the training rows and the test rows of each fold."""
        options = {name: getattr(self, name) for name in _OPTIONS}
        folds = make_splits(X, y, [1] * self.n_splits, groups=groups, **options)
        for test in folds:
            yield np.delete(np.arange(sum(map(len, folds))), test), test

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """The number of folds."""
        return self.n_splits
