"""What this installation would compute with."""

from __future__ import annotations

from importlib.util import find_spec

from . import _device
from ._cugraph import CUGRAPH
from ._resources import Resources, describe_size
from .neighbors import GRAPH


def describe_backends() -> tuple[dict[str, str], bool]:
    """A line for each part, and whether all is well. Each GPU library gets its trial."""
    resources = Resources.of(-1)
    screen = "int8 with AVX512-VNNI" if _device.has_vnni() else "float32 through BLAS"
    lines = {
        "CPU": f"{resources.threads} threads; the graph's screen is {screen}",
        "Memory": f"max_memory='auto' is {describe_size(resources.memory)} now",
        "Dask": "installed" if find_spec("distributed") else "not installed",
    }
    is_well = True
    for part, backend in (("Graph", GRAPH), ("Components", CUGRAPH), ("Networks", _device.TORCH)):
        outcome = backend.outcome()
        if isinstance(outcome, str):
            lines[part] = f"GPU: {outcome} passed the check"
        elif isinstance(outcome, _device.MissingError):
            lines[part] = f"CPU: {outcome}"
        else:
            lines[part], is_well = f"CPU: the GPU check FAILED with {outcome!r}", False
    return lines, is_well
