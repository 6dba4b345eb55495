"""The estimator of ε-clusters and their dominating samples."""

from __future__ import annotations

from collections.abc import Callable
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ._device import check_device
from ._threads import thread_count
from ._validation import check_radius, draw_seed, encode_labels, forget_fit
from .clustering import eps_for_count, find_clusters
from .neighbors import Points, automatic_radii, copy_groups, distinct_rows, get_metric
from .theory import clique_lower_bound, cluster_lower_bound


class EpsilonClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Group rows into few cliques of radius ε, and pick one dominating row from each.

    Every two rows of a cluster are closer than ε, so nothing chains. The fewest such clusters is
    the sample complexity of Mei et al. (AAAI 2022). Finding it is NP-hard, so the fit brackets
    it: ``lower_bound_ <= optimum <= n_clusters_``. The result does not depend on the order of
    the rows or on the number of threads. Memory grows with the number of neighbouring pairs.

    Parameters
    ----------
    eps : float or "auto"
        The radius. "auto" is the median distance from a distinct row to the nearest one of its
        class, lowered where that would drop well over a quarter of the rows. Where most rows
        have near-copies, it is the radius that joins just those.
    n_clusters : int, optional
        Search for the ε that gives this many clusters, or slightly fewer, but at least one for
        each class. `eps` is then unused.
    metric : str or callable
        As in `epsilon_graph`.
    per_class : bool
        Given y, cluster each class apart, at one ε. Rows labelled None or NaN form one more
        group. If False, y is ignored.
    copy_eps : float or "auto"
        The much smaller radius within which rows count as near-copies.
    sparse_output : bool
        Whether `transform` returns a sparse matrix. Set False for pandas output.
    device : {"auto", "cpu", "cuda"}
        Checked, but clusters are computed on the CPU.
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the searches for fewer cliques and for the certificate.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each row's cluster. Clusters are numbered class by class, the largest first.
    n_clusters_ : int
    dominating_indices_ : ndarray of shape (n_clusters_,)
        Each cluster's row nearest its mean; its medoid, if not Euclidean or cosine.
    cluster_sizes_ : ndarray of shape (n_clusters_,)
    distances_ : ndarray of shape (n,)
        From each row to its dominating row.
    degrees_ : ndarray of shape (n,)
        Each row's number of neighbours in its class.
    eps_, copy_eps_ : float
    lower_bound_ : int
    independent_indices_ : ndarray of shape (lower_bound_,)
        The certificate: no two of these rows can share a cluster.
    copy_labels_ : ndarray of shape (n,)
        Rows share a number when a chain of near-copies joins them, whatever their classes.
    n_near_copies_ : int
        How many rows would go if one of each such chain were kept.
    conflict_indices_ : ndarray
        Labelled rows with a near-copy under another label.

    Examples
    --------
    >>> c = EpsilonClusterer(eps=3.0).fit([[-1.0], [0.0], [1.0], [10.0]])
    >>> c.labels_, c.dominating_indices_
    (array([0, 0, 0, 1]), array([1, 3]))
    """

    def __init__(
        self,
        eps: float | str = "auto",
        *,
        n_clusters: int | None = None,
        metric: str | Callable[..., float] = "euclidean",
        per_class: bool = True,
        copy_eps: float | str = "auto",
        sparse_output: bool = True,
        device: str = "auto",
        n_jobs: int | None = -1,
        verbose: bool = False,
        random_state: Any = 0,
    ) -> None:
        self.eps = eps
        self.n_clusters = n_clusters
        self.metric = metric
        self.per_class = per_class
        self.copy_eps = copy_eps
        self.sparse_output = sparse_output
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def check_params(self) -> None:
        """Raise the errors in the parameters that `fit` would, before costly work on its input."""
        for name in ("eps", "copy_eps"):
            check_radius(getattr(self, name), name, allow_auto=True)
        wanted = self.n_clusters
        if wanted is True or not (wanted is None or (isinstance(wanted, Integral) and wanted >= 1)):
            raise ValueError(f"n_clusters must be a positive integer, got {wanted!r}.")
        get_metric(self.metric)
        check_device(self.device)
        thread_count(self.n_jobs)

    def fit(self, X: Any, y: Any = None) -> EpsilonClusterer:
        """Cluster the rows of X, of shape (n, d), within the classes y if given."""
        forget_fit(self)
        self.check_params()
        metric, threads = get_metric(self.metric), thread_count(self.n_jobs)
        X = metric.check(X, estimator=self)
        names: list[Any]
        if y is None or not self.per_class:
            names, codes = ["all"], np.zeros(len(X), np.intp)
        else:
            classes, codes = encode_labels(y, len(X))
            names = [*classes, None] if (codes < 0).any() else list(classes)
        groups = codes % len(names)  # Unlabelled rows come last.
        seed = draw_seed(self.random_state)

        distinct = distinct_rows(Points.of(X), groups, threads)
        eps, copy_eps = self.eps, self.copy_eps
        if "auto" in (eps, copy_eps) or self.n_clusters is not None:
            radii = automatic_radii(metric, distinct, threads)
            copy_eps = radii.copy_eps if copy_eps == "auto" else copy_eps
            eps = radii.eps if eps == "auto" else eps
            if self.n_clusters is not None:
                eps = eps_for_count(
                    metric, distinct, self.n_clusters, radii.eps, seed, threads, self.verbose
                )
        self.eps_, self.copy_eps_ = float(eps), float(copy_eps)
        clusters = find_clusters(metric, distinct, self.eps_, seed, threads, self.verbose)
        copies = copy_groups(metric, distinct, self.copy_eps_, threads, self.verbose)

        rows, inverse = distinct.points.rows, distinct.inverse
        self.labels_, self.degrees_ = clusters.labels[inverse], clusters.degrees[inverse]
        self.n_clusters_, self.cluster_sizes_ = len(clusters.sizes), clusters.sizes
        self.dominating_indices_ = rows[clusters.centres]
        self.independent_indices_ = np.sort(rows[clusters.independent])
        self.lower_bound_ = len(self.independent_indices_)
        self.copy_labels_ = copies[inverse]
        originals = rows[np.unique(copies, return_index=True)[1]]
        self.n_near_copies_ = len(X) - len(originals)
        self.conflict_indices_ = _conflicts(self.copy_labels_, codes)

        distances = np.zeros(len(X))
        centres = self.dominating_indices_[self.labels_]
        others = np.flatnonzero(rows[inverse] != centres)
        distances[others] = metric.paired(Points(X, others), Points(X, centres[others]), threads)
        self._dominating = metric.keep(Points(X, self.dominating_indices_))
        self._n_features_out = self.n_clusters_

        def by_class(chosen: Any = slice(None)) -> np.ndarray:
            return np.bincount(groups[chosen], minlength=len(names))

        degrees = np.split(self.degrees_[np.argsort(groups)], by_class().cumsum()[:-1])
        self._summary = {
            "class": names,
            "samples": by_class(),
            "clusters": by_class(self.dominating_indices_),
            "lower_bound": by_class(self.independent_indices_),
            "max_clique": clusters.clique_numbers,
            "max_clique_exact": clusters.clique_numbers_exact,
            "eq5_clusters": list(map(cluster_lower_bound, degrees)),
            "eq6_clique": list(map(clique_lower_bound, degrees)),
            "near_copies": by_class() - by_class(originals),
            "conflicts": by_class(self.conflict_indices_),
        }
        self.distances_ = distances  # Last, as it marks the fit as complete.
        return self

    def fit_predict(self, X: Any, y: Any = None) -> np.ndarray:
        """Fit, and return `labels_`. Unlike most clusterers', this one uses y."""
        return self.fit(X, y).labels_

    def summary(self) -> pd.DataFrame:
        """A row for each class, or one named "all".

        `max_clique` is the graph's clique number (the paper's MCS), or only a clique that was
        found where `max_clique_exact` is False. `eq5_clusters` and `eq6_clique` are the paper's
        lower bounds on the two, from degrees alone.
        """
        check_is_fitted(self)
        columns = dict(self._summary)
        names = columns.pop("class")
        return pd.DataFrame(
            columns, pd.Index(names, object if None in names else None, name="class")
        )

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of the nearest dominating row within ε, of any class, or else -1.

        With ``metric="precomputed"``, X holds each new row's distances to all the fitted rows.
        """
        graph, rows, distances = self._nearby(X)
        found = np.diff(graph.indptr) > 0
        labels = np.full(len(found), -1, np.intp)
        labels[found] = graph.indices[np.lexsort((distances, rows))[graph.indptr[:-1][found]]]
        return labels

    def transform(self, X: Any) -> sp.csr_matrix | np.ndarray:
        """Closeness, ``1 - distance / eps_``, to each dominating row within ε; zero to the rest."""
        graph, _, distances = self._nearby(X)
        closeness = sp.csr_matrix(
            (1 - distances / self.eps_, graph.indices, graph.indptr), shape=graph.shape
        )
        return closeness if self.sparse_output else closeness.toarray()

    def cluster_graph(self) -> sp.csr_matrix:
        """The ε-graph of the dominating rows, whatever their classes: a row for each cluster."""
        check_is_fitted(self)
        if self.metric == "precomputed":
            raise ValueError("With metric='precomputed', no distances between clusters are kept.")
        threads = thread_count(self.n_jobs)
        return get_metric(self.metric).graph(self._dominating, None, self.eps_, threads)

    def _nearby(self, X: Any) -> tuple[sp.csr_matrix, np.ndarray, np.ndarray]:
        """The graph from X to the dominating rows, with each edge's row and length."""
        check_is_fitted(self)
        metric, threads = get_metric(self.metric), thread_count(self.n_jobs)
        points = Points.of(metric.check(X, estimator=self, reset=False))
        graph = metric.graph(points, self._dominating, self.eps_, threads)
        rows = points.rows.repeat(np.diff(graph.indptr))
        ends = self._dominating.take(graph.indices)
        return graph, rows, metric.paired(points.take(rows), ends, threads)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "distances_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        tags.input_tags.sparse = not precomputed
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags


def _conflicts(copy_labels: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """The labelled rows whose chain of near-copies holds more than one label."""
    labelled = np.flatnonzero(codes >= 0)
    chains, labels = copy_labels[labelled], codes[labelled]
    any_label = np.empty(len(codes), np.intp)
    any_label[chains] = labels
    return labelled[np.isin(chains, chains[labels != any_label[chains]])]
