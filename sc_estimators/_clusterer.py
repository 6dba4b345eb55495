"""The estimator of ε-clusters and their dominating samples."""

from __future__ import annotations

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
    clone,
)
from sklearn.utils import Tags
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ._defaults import DEVICE, MAX_MEMORY, METRIC, N_JOBS, RANDOM_STATE
from ._resources import Resources
from ._validation import ROW_BYTES, check_radius, class_table, draw_seed, forget_fit
from .clustering import (
    ClassGraphs,
    Clusters,
    Rows,
    Search,
    check_radii,
    eps_for_count,
    find_centres,
    find_clusters,
    fitted_clusters,
    given_clusters,
    graph_by_class,
    grow_clusters,
    keep_clusters,
    summarize,
    sweep,
)
from .neighbors import (
    Distinct,
    Metric,
    Points,
    automatic_radii,
    copy_groups,
    get_metric,
    graph_resources,
    nearby,
    nearest_within,
    stored_graph,
)


class EpsilonClusterer(
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator
):
    """Group rows into few cliques of radius ε, and pick one dominating row from each.

    Every two rows of a cluster are closer than ε, so nothing chains. The fewest such clusters is
    the sample complexity of Mei et al. (AAAI 2022). Finding it is NP-hard, so the fit brackets
    it: ``lower_bound_ <= optimum <= n_clusters_``. The result does not depend on the order of
    the rows or on the number of threads. A graph too dense to store, or too large
    for `max_memory`, is streamed, which can give a few more clusters.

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
    effort : float
        Scales the steps of the search for fewer clusters and a higher `lower_bound_`. It stops
        early if the two meet. At 0, rows are only placed by first fit.
    max_memory : int, str or "auto"
        As in `epsilon_graph`.
    sparse_output : bool
        Whether `transform` returns a sparse matrix. Set False for pandas output.
    device : {"auto", "cpu", "cuda"}
        As in `epsilon_graph`. The clusters are the same.
    n_jobs : int or None
        Threads; -1 is all cores.
    verbose : bool
        Show progress bars.
    random_state : int, RandomState or None
        Seeds the searches for fewer cliques and for the certificate.

    Attributes
    ----------
    labels_ : ndarray of shape (n,)
        Each row's cluster. `fit` numbers clusters class by class, the largest first.
    n_clusters_ : int
    dominating_indices_ : ndarray of shape (n_clusters_,)
        Each cluster's row nearest its mean; its medoid, if not Euclidean or cosine.
    cluster_sizes_ : ndarray of shape (n_clusters_,)
    distances_ : ndarray of shape (n,)
        From each row to its dominating row.
    degrees_ : ndarray of shape (n,)
        Each row's number of neighbours in its class.
    component_labels_ : ndarray of shape (n,)
        Rows share a number when a chain of neighbours joins them, within their class.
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
    kept_labels_ : ndarray
        After `refit`, the earlier number of each cluster that was kept.

    Examples
    --------
    >>> c = EpsilonClusterer(eps=3.0).fit([[-1.0], [0.0], [1.0], [10.0]])
    >>> c.labels_, c.dominating_indices_
    (array([0, 0, 0, 1]), array([1, 3]))
    """

    labels_: np.ndarray
    degrees_: np.ndarray
    independent_indices_: np.ndarray
    component_labels_: np.ndarray
    copy_labels_: np.ndarray
    _rows: Rows

    def __init__(
        self,
        eps: float | str = "auto",
        *,
        n_clusters: int | None = None,
        metric: str | Callable[..., float] = METRIC,
        per_class: bool = True,
        copy_eps: float | str = "auto",
        effort: float = 1.0,
        max_memory: float | str = MAX_MEMORY,
        sparse_output: bool = True,
        device: str = DEVICE,
        n_jobs: int | None = N_JOBS,
        verbose: bool = False,
        random_state: Any = RANDOM_STATE,
    ) -> None:
        self.eps = eps
        self.n_clusters = n_clusters
        self.metric = metric
        self.per_class = per_class
        self.copy_eps = copy_eps
        self.effort = effort
        self.max_memory = max_memory
        self.sparse_output = sparse_output
        self.device = device
        self.n_jobs = n_jobs
        self.verbose = verbose
        self.random_state = random_state

    def check_params(self) -> None:
        """Raise the errors in the parameters that `fit` would, before costly work on its input."""
        self._checked()

    def _checked(self) -> tuple[Metric, Resources]:
        for name in ("eps", "copy_eps"):
            check_radius(getattr(self, name), name, allow_auto=True)
        wanted = self.n_clusters
        if wanted is True or not (wanted is None or (isinstance(wanted, Integral) and wanted >= 1)):
            raise ValueError(f"n_clusters must be a positive integer, got {wanted!r}.")
        if not isinstance(self.effort, Real) or not 0 <= float(self.effort) < math.inf:
            raise ValueError(f"effort must be a finite number from 0 up, got {self.effort!r}.")
        return get_metric(self.metric), self._resources()

    def fit(self, X: Any, y: Any = None) -> EpsilonClusterer:
        """Cluster the rows of X, of shape (n, d), within the classes y if given.

        `partial_fit` and `graph` read X again. It is referred to, not copied or pickled.
        """
        return self._fit(X, y)

    def refit(self, X: Any, y: Any, labels: Any, check: bool = True) -> EpsilonClusterer:
        """Fit, but keep the clusters of an earlier fit, whose rows may since have come and gone.

        `labels` holds each row's earlier cluster, or -1 for a new row, which is placed as in
        `partial_fit`. Set `eps` to the earlier radius. Cluster i had the number
        ``kept_labels_[i]``, and new clusters follow those.

        `check` measures every pair in a cluster, and places again the rows that no longer fit.
        Turn it off only if no row with a number has changed.
        """
        return self._fit(X, y, np.asarray(labels), check)

    def _fit(self, X: Any, y: Any, labels: Any = None, check: bool = True) -> EpsilonClusterer:
        forget_fit(self)
        rows, graphs, search = self._read(X, y, keep=self.n_clusters is not None)
        self.eps_, self.copy_eps_ = self._radii(graphs, search)
        clusters = find_clusters(graphs, self.eps_, search)
        if labels is not None:
            self.kept_labels_, kept = given_clusters(graphs, labels, self.eps_, check)
            clusters = keep_clusters(graphs, clusters, kept, self.eps_, self.verbose)
        copies = graphs.chains(self.copy_eps_, self.verbose)
        self._is_growing = False
        return self._store(rows, graphs.distinct, clusters, copies, graphs.resources)

    @available_if(lambda self: self.metric != "precomputed")
    def partial_fit(self, X: Any, y: Any = None) -> EpsilonClusterer:
        """Add rows. Each joins the first cluster of its class that it extends, or opens one.

        The radii stay, and so does every earlier row's cluster. Attributes describe all the rows
        so far, in the order of their arrival. If nothing is fitted yet, this fits.
        It keeps a copy of X, unless that is the first batch and a memory map, and a pickle holds
        all the rows. Each call reads all of them, so add them in large batches.
        """
        if not self.__sklearn_is_fitted__():
            self.fit(X, y)
            self._rows = self._rows if isinstance(X, np.memmap) else self._rows.copy()
            self._is_growing = True
            return self
        metric, resources = self._checked()
        if self._fitted_with != (self.metric, self.per_class):
            raise ValueError("metric or per_class has changed since the fit. Call fit again.")
        X = metric.check(X, resources, estimator=self, reset=False)
        rows, n_old = self._rows.append(X, y if self.per_class else None), len(self.labels_)
        resources = resources.after_rows(len(rows.codes), ROW_BYTES)
        rows, distinct = rows.distinct(resources.threads)
        before, chains = fitted_clusters(self, rows.names, distinct)
        added = np.bincount(distinct.inverse[n_old:], minlength=distinct.points.size)
        clusters = grow_clusters(
            metric, distinct, before, added, self.eps_, resources, self.verbose
        )
        copies = copy_groups(
            metric, distinct.points, self.copy_eps_, resources, self.verbose, chains
        )
        self._store(rows, distinct, clusters, copies, resources)._is_growing = True
        return self

    def sweep(self, X: Any, y: Any = None, eps_values: Any = None) -> pd.DataFrame:
        """Bracket the fewest clusters at many ε, from one search of the rows. Nothing is fitted.

        The values share `effort`, so a count can be slightly above a fit's. By default a dozen
        of them run from almost no neighbours to about 50 a row, with this clusterer's own ε.

        Returns
        -------
        DataFrame
            By rising `eps`: `clusters`, `lower_bound`, and the `mean_degree` of distinct rows.
            ``attrs["eps"]`` is this clusterer's own ε.
        """
        check_radii(eps_values)
        model = clone(self).set_params(copy_eps=1.0)  # No near-copies are looked for.
        _, graphs, search = model._read(X, y, keep=True)
        own = self.eps_ if hasattr(self, "eps_") else model._radii(graphs, search)[0]
        return sweep(graphs, eps_values, own, search)

    def _resources(self) -> Resources:
        return graph_resources(self.n_jobs, self.max_memory, self.device)

    def _read(self, X: Any, y: Any, keep: bool) -> tuple[Rows, ClassGraphs, Search]:
        metric, resources = self._checked()
        X = metric.check(X, resources, estimator=self)
        resources = resources.after_rows(len(X), ROW_BYTES)
        rows, distinct = Rows.of(X, y if self.per_class else None).distinct(resources.threads)
        search = Search(draw_seed(self.random_state), float(self.effort), self.verbose)
        return rows, ClassGraphs(metric, distinct, resources, keep), search

    def _radii(self, graphs: ClassGraphs, search: Search) -> tuple[float, float]:
        eps, copy_eps = self.eps, self.copy_eps
        if "auto" in (eps, copy_eps) or self.n_clusters is not None:
            needs_eps = eps == "auto" or self.n_clusters is not None
            threads = graphs.resources.threads
            radii = automatic_radii(graphs.metric, graphs.distinct, threads, needs_eps)
            copy_eps = radii.copy_eps if copy_eps == "auto" else copy_eps
            eps = radii.eps if eps == "auto" else eps
            if self.n_clusters is not None:
                eps = eps_for_count(graphs, self.n_clusters, radii.eps, search)
        return float(eps), float(copy_eps)

    def _store(
        self,
        rows: Rows,
        distinct: Distinct,
        clusters: Clusters,
        copies: np.ndarray,
        resources: Resources,
    ) -> EpsilonClusterer:
        """Set the attributes, once nothing can fail: an interrupted call changes none."""
        metric, threads = get_metric(self.metric), resources.threads
        firsts, inverse = distinct.points.rows, distinct.inverse
        dominating = firsts[find_centres(metric, distinct, clusters.labels, threads)]
        labels, distances = clusters.labels[inverse], np.zeros(len(inverse))
        others = np.flatnonzero(firsts[inverse] != dominating[labels])
        ends = Points(rows.values, others), Points(rows.values, dominating[labels[others]])
        distances[others] = metric.paired(*ends, threads)
        originals = firsts[np.unique(copies, return_index=True)[1]]
        independent, degrees = np.sort(firsts[clusters.independent]), clusters.degrees[inverse]
        conflicts = rows.conflicts(copies[inverse])
        chosen = dominating, independent, originals, conflicts
        summary, kept = (
            summarize(rows, clusters, degrees, *chosen),
            rows.keep(metric, dominating, resources),
        )

        self._rows = rows
        self._summary, self._dominating = summary, kept
        self._fitted_with: tuple = self.metric, self.per_class
        self.n_clusters_ = self._n_features_out = len(dominating)
        self.labels_, self.cluster_sizes_ = labels, np.bincount(labels)
        self.dominating_indices_, self.degrees_ = dominating, degrees
        self.independent_indices_, self.lower_bound_ = independent, len(independent)
        self.copy_labels_, self.conflict_indices_ = copies[inverse], conflicts
        self.component_labels_ = clusters.components[inverse]
        self.n_near_copies_ = len(labels) - len(originals)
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
        return class_table(columns.pop("class"), columns)

    def predict(self, X: Any) -> np.ndarray:
        """The cluster of the nearest dominating row within ε, of any class, or else -1.

        With ``metric="precomputed"``, X holds each new row's distances to all the fitted rows.
        """
        return nearest_within(*self._compared(X))

    def transform(self, X: Any) -> sp.csr_matrix | np.ndarray:
        """Closeness, ``1 - distance / eps_``, to each dominating row within ε; zero to the rest."""
        closeness = nearby(*self._compared(X))
        closeness.data = 1 - closeness.data / self.eps_
        return closeness if self.sparse_output else closeness.toarray()

    def graph(self) -> sp.csr_matrix:
        """The ε-graph of all the rows, within their classes. It is searched for again."""
        check_is_fitted(self)
        metric, resources = get_metric(self.metric), self._resources()
        points = self._rows.unchanged(np.arange(len(self.labels_)), resources.threads)
        return graph_by_class(metric, points, self._rows.groups, self.eps_, resources)

    def cluster_graph(self) -> sp.csr_matrix:
        """The ε-graph of the dominating rows, whatever their classes: a row for each cluster."""
        check_is_fitted(self)
        if self.metric == "precomputed":
            raise ValueError("With metric='precomputed', no distances between clusters are kept.")
        resources = self._resources()
        dominating = self._dominating_points(resources)
        return stored_graph(get_metric(self.metric), dominating, None, self.eps_, resources)

    def _compared(self, X: Any) -> tuple[Metric, Points, Points, float, Resources]:
        check_is_fitted(self)
        metric, resources = get_metric(self.metric), self._resources()
        X = metric.check(X, resources, estimator=self, reset=False, row_bytes=8)
        points = Points.of(X)
        return metric, points, self._dominating_points(resources), self.eps_, resources

    def _dominating_points(self, resources: Resources) -> Points:
        if self._dominating is None:
            return self._rows.unchanged(self.dominating_indices_, resources.threads)
        return self._dominating

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        if not self.__sklearn_is_fitted__():
            state.pop("_rows", None)  # From before a refit that failed.
        elif not self._is_growing:
            state["_rows"] = self._rows.without_values()
            if self._dominating is None:
                state["_dominating"] = self._dominating_points(Resources.of(self.n_jobs)).copy()
        return state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "distances_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        precomputed = self.metric == "precomputed"
        tags.input_tags.pairwise = tags.input_tags.positive_only = precomputed
        tags.input_tags.sparse = not precomputed
        tags.transformer_tags.preserves_dtype = ["float64"]
        return tags
