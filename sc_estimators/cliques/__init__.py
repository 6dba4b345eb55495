"""Cliques of a graph: arrays in, arrays out.

A graph is a symmetric CSR with sorted indices and no self-edges. Searches are bounded by
counted steps, never by the clock, so a result depends on the graph and the seed alone.

`partition_cliques` removes the vertices that an exact rule settles (`_reductions`), and starts
from first fit (`_greedy`). Then two local searches close in on the optimum, from above
(`_cover`) and from below (`_independent`).
"""

from ._largest import clique_number
from ._partition import partition_cliques

__all__ = ["clique_number", "partition_cliques"]
