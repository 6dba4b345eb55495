"""Connected components and core numbers of a stored graph: by cuGraph where it pays."""

from __future__ import annotations

import numpy as np
import pandas as pd
import scipy.sparse as sp
from scipy.sparse.csgraph import connected_components

from .. import _cugraph, cliques
from .._resources import Resources

_LEAST_GPU_ENTRIES = 2**23  # An estimate of where loading the graph there begins to pay.


def components(graph: sp.csr_matrix, resources: Resources) -> np.ndarray:
    """Each vertex's component. They are numbered by their first vertex."""
    if not graph.nnz:
        return np.arange(graph.shape[0])
    if _is_for_cugraph(graph, resources):
        return _cugraph.components(graph).astype(np.intp)
    # In a symmetric graph the strong components are the same, and need no transposed copy.
    return pd.factorize(connected_components(graph, connection="strong")[1])[0]


def heaviest_clique(
    graph: sp.csr_matrix, weights: np.ndarray, known: int, resources: Resources
) -> tuple[int, bool]:
    """`clique_number`. A large graph is pruned on any device, so that all give the same answer."""
    library = _cugraph if _is_for_cugraph(graph, resources) else cliques
    cores = library.core_numbers(graph) if graph.nnz >= _LEAST_GPU_ENTRIES else None
    return cliques.clique_number(graph, weights, known, cores)


def _is_for_cugraph(graph: sp.csr_matrix, resources: Resources) -> bool:
    """cuGraph is optional even with device="cuda"."""
    is_wanted = resources.device != "cpu" and graph.nnz >= _LEAST_GPU_ENTRIES
    return is_wanted and _cugraph.CUGRAPH.serves("auto")
