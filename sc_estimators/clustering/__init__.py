"""ε-clusters of distinct rows, class by class: neighbours and cliques put together."""

from ._clusters import Clusters, find_centres, find_clusters
from ._earlier import fitted_clusters, given_clusters
from ._graphs import ClassGraphs
from ._growth import grow_clusters, keep_clusters
from ._lookup import graph_by_class
from ._partitions import Search
from ._rows import Rows
from ._search import eps_for_count
from ._summary import summarize
from ._sweep import check_radii, count_by_class, sweep

__all__ = [
    "ClassGraphs",
    "Clusters",
    "Rows",
    "Search",
    "check_radii",
    "count_by_class",
    "eps_for_count",
    "find_centres",
    "find_clusters",
    "fitted_clusters",
    "given_clusters",
    "graph_by_class",
    "grow_clusters",
    "keep_clusters",
    "summarize",
    "sweep",
]
