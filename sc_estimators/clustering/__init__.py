"""ε-clusters of distinct rows, class by class: neighbours and cliques put together."""

from ._clusters import find_clusters
from ._search import eps_for_count

__all__ = ["eps_for_count", "find_clusters"]
