"""Cliques of a graph: arrays in, arrays out.

A graph is a symmetric CSR with sorted indices and no self-edges. Searches are bounded by
counted steps, never by the clock, so a result depends on the graph and the seed alone.

`partition_cliques` removes the vertices that an exact rule settles (`_reductions`), and starts
from first fit (`_greedy`). Then two local searches close in on the optimum, from above
(`_cover`) and from below (`_independent`). `_streamed` runs first fit on a graph that is
not stored.
"""

from ._largest import clique_number, core_numbers
from ._partition import Partition, partition_cliques
from ._streamed import fit_stream

__all__ = ["Partition", "clique_number", "core_numbers", "fit_stream", "partition_cliques"]
