"""ε-clusters of distinct rows, class by class: neighbours and cliques put together."""

from ._clusters import Clusters, find_clusters
from ._search import eps_for_count

__all__ = ["Clusters", "eps_for_count", "find_clusters"]
