"""Connected components and core numbers on the GPU, through pylibcugraph 26.10.

Each takes a symmetric CSR with no self-edges, and returns a host array with an entry for every
vertex. Call them only once `CUGRAPH` serves.
"""

from __future__ import annotations

from collections.abc import Callable
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
import pandas as pd
import scipy.sparse as sp

from . import _device
from ._device import Backend, MissingError, to_host


def components(graph: sp.csr_matrix) -> np.ndarray:
    """Each vertex's component. They are numbered from 0 by their first vertex, as SciPy does."""
    if not graph.nnz:
        return np.arange(graph.shape[0], dtype=np.int32)
    labels = _by_vertex(
        graph,
        lambda library, handle, loaded: library.weakly_connected_components(
            handle, loaded, None, None, None, None, do_expensive_check=False
        ),
    )
    return pd.factorize(labels)[0].astype(np.int32)  # cuGraph names each after any member.


def core_numbers(graph: sp.csr_matrix) -> np.ndarray:
    """For each vertex, the largest k such that it lies in a subgraph of least degree k."""
    if not graph.nnz:
        return np.zeros(graph.shape[0], np.int32)
    # 26.10 counts incoming edges whatever it is told. A version that heeds "bidirectional" would
    # count each edge twice, and double the result.
    return _by_vertex(
        graph,
        lambda library, handle, loaded: library.core_number(
            handle, loaded, degree_type="incoming", do_expensive_check=False
        ),
    )


def _by_vertex(
    graph: sp.csr_matrix, algorithm: Callable[[Any, Any, Any], tuple[Any, Any]]
) -> np.ndarray:
    """Load `graph` on the GPU, and put the (vertices, values) of `algorithm` in vertex order."""
    xp, library = _device.cupy(), import_module("pylibcugraph")
    # cuGraph allocates on its own, and cannot use what CuPy keeps in reserve.
    xp.get_default_memory_pool().free_all_blocks()
    # cuGraph works on the per-thread stream, and never waits for CuPy's current one, on which it
    # also zeroes its results. The null stream alone is ordered with it, both ways.
    with xp.cuda.Stream.null:
        # cuGraph holds no reference to these, and may read them until the results are back.
        offsets = xp.asarray(graph.indptr)
        indices = xp.asarray(graph.indices[: graph.nnz], dtype=offsets.dtype)
        handle = library.ResourceHandle()
        loaded = library.SGGraph(
            handle,
            library.GraphProperties(is_symmetric=True, is_multigraph=False),
            offsets,
            indices,
            renumber=False,
            input_array_format="CSR",  # The offsets count the vertices, isolated ones too.
        )
        vertices, values = map(to_host, algorithm(library, handle, loaded))
    if len(vertices) != graph.shape[0]:
        raise RuntimeError(
            f"cuGraph answered for {len(vertices):,} of {graph.shape[0]:,} vertices."
        )
    ordered = np.empty(graph.shape[0], np.int32)
    ordered[vertices] = values
    return ordered


def _try_cugraph() -> str:
    if find_spec("pylibcugraph") is None:
        raise MissingError("pylibcugraph cannot be found. Run: pip install pylibcugraph-cu13")
    # A triangle with a tail, a pair, and the isolated vertices 0, 4 and 8.
    ends = np.array([(1, 3), (3, 5), (1, 5), (5, 7), (2, 6)], np.int32).T
    half = sp.csr_matrix((np.ones(ends.shape[1], bool), tuple(ends)), shape=(9, 9))
    graph = half + half.T
    if components(graph).tolist() != [0, 1, 2, 1, 3, 1, 2, 1, 4]:
        raise ArithmeticError("the components of a known graph are wrong")
    if core_numbers(graph).tolist() != [0, 2, 1, 2, 0, 2, 1, 1, 0]:
        raise ArithmeticError("the core numbers of a known graph are wrong")
    return f"pylibcugraph {import_module('pylibcugraph').__version__}"


CUGRAPH = Backend("cuGraph", _try_cugraph)
