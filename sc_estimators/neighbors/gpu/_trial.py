"""When the GPU serves, and the known case that it must get right first."""

from __future__ import annotations

import numpy as np

from ... import _device
from ..._resources import Resources
from .._cascade import SHORT_ROW, Block, Plan
from .._edges import Edges
from .._frame import Frame, Points
from .._gpu_rows import is_resident, on_gpu
from .._hashes import row_hashes
from .._plan import plan_codes
from ._csr import ENTRY_BYTES, assemble_on_gpu
from ._distances import distances_to_means, pair_distances
from ._search import PRODUCT_COST, search_blocks

# Estimates. Two cores search the larger number in seconds, as long as CUDA may take to start.
_LEAST_PAIRS, _LEAST_UNASKED_PAIRS = 2**22, 2**35
_LEAST_ENTRIES = 2**18
_LEAST_FREE = 2**30


def is_ready(resources: Resources) -> bool:
    """Whether the GPU is allowed, has passed its trial, and has room for a search's buffers."""
    return GRAPH.serves(resources.device) and _device.make_room(_LEAST_FREE)


def is_worth_a_gpu(points: Points, pairs: int, resources: Resources) -> bool:
    """Whether to search so many pairs there. Narrow rows are faster on the CPU, by their bounds."""
    is_asked = resources.device == "cuda" or is_resident(points)
    is_large = pairs >= (_LEAST_PAIRS if is_asked else _LEAST_UNASKED_PAIRS)
    is_suited = is_large and points.values.shape[1] > SHORT_ROW and resources.cluster is None
    return is_suited and is_ready(resources)


def can_assemble(found: list[Edges], mirror: bool, resources: Resources) -> bool:
    """Whether the GPU is in use already, and these edges are many, yet fit there."""
    if resources.device == "cpu" or not GRAPH.has_passed():
        return False
    entries = sum(batch.size for batch in found) * (1 + mirror)
    return _LEAST_ENTRIES <= entries < _device.free_gpu_memory() // 2 // ENTRY_BYTES


def _try_graph() -> str:
    """Whole numbers, so that the truth is exact, with pairs at exactly ε and ragged tiles."""
    _device.require("cupy", "triton")
    xp, eps = _device.cupy(), 12.0
    _device.require_int8_products()
    X = np.random.default_rng(0).integers(-1, 3, (150, 70)).astype(np.float32)
    truth = np.sqrt(np.square(X[:, None] - X).sum(axis=2, dtype=np.float64))
    host = Points.of(X).copy()
    points, frame = on_gpu(host, 1), Frame.around(host, False, eps)
    plan, block = (
        Plan(eps, frame, plan_codes(host, frame, 1, 1, PRODUCT_COST, 0)),
        Block(points, None),
    )
    found = list(search_blocks(plan, block, block, 0, 1))
    indices, indptr = assemble_on_gpu(found, host.rows, host.rows, True)
    rows, columns = np.nonzero((truth < eps) & (truth > 0))
    backwards = pair_distances(points, points.take(slice(None, None, -1)), False)
    spread = distances_to_means(points, np.full(len(X), 1 / len(X)), np.array([0, len(X)]), False)
    checks = {
        "edges": np.array_equal(indices, columns),
        "degrees": np.array_equal(np.diff(indptr), np.bincount(rows, minlength=len(X))),
        "distances": np.array_equal(backwards, truth[:, ::-1].diagonal()),
        "centres": np.allclose(spread, np.linalg.norm(X - X.mean(axis=0), axis=1)),
        "hashes": np.array_equal(row_hashes(points, 1), row_hashes(host, 1)),
    }
    if wrong := [name for name, is_right in checks.items() if not is_right]:
        raise ArithmeticError(f"it gave wrong {' and '.join(wrong)}")
    import triton

    return f"CuPy {xp.__version__} and Triton {triton.__version__}"


GRAPH = _device.Backend("The graph search", _try_graph)
