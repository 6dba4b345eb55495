"""Cliques of a graph: arrays in, arrays out.

A graph is a symmetric CSR with sorted indices and no self-edges. Searches are bounded by
counted steps, never by the clock, so a result depends on the graph and the seed alone.
"""

from ._largest import clique_number
from ._partition import Partition, partition_cliques
from ._streamed import fit_stream

__all__ = ["Partition", "clique_number", "fit_stream", "partition_cliques"]
