"""The search on a GPU. Two Triton kernels, and array code that CuPy and NumPy both run.

Nothing is proven here. The frame, the plan, the floors and the rounding margins are the CPU's own
functions, applied to arrays. Only int8 codes are screened; what survives is measured in float64,
so a search with many edges is left to the CPU, which settles those in bulk.
"""

from ._csr import assemble_on_gpu
from ._distances import coordinates, distances_to_means, pair_distances
from ._search import PRODUCT_COST, block_rows, search_blocks
from ._trial import GRAPH, can_assemble, is_ready, is_worth_a_gpu

__all__ = [
    "GRAPH",
    "PRODUCT_COST",
    "assemble_on_gpu",
    "block_rows",
    "can_assemble",
    "coordinates",
    "distances_to_means",
    "is_ready",
    "is_worth_a_gpu",
    "pair_distances",
    "search_blocks",
]
