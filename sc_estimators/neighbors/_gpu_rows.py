"""Rows that lie on a GPU. Work on all of them stays there; a few are fetched where that serves."""

from __future__ import annotations

from typing import Any

import numpy as np

from .. import _device
from .._threads import blocks, thread_map
from .._validation import as_floats, check_finite, check_vectors, float_type
from ._frame import Points

_MOST_PIECE_VALUES = 2**25
_PIECE_SHARE = 128  # A piece's float64 temporaries then take about half of what is free.


class GpuRows:
    """A CuPy array of floats. An index gives NumPy rows, so any code for the CPU can read it."""

    def __init__(self, array: Any) -> None:
        self.array = array
        self.shape, self.dtype = array.shape, array.dtype
        self.itemsize, self.nbytes = array.itemsize, array.nbytes

    @classmethod
    def checked(cls, X: Any, name: str, **options: Any) -> GpuRows:
        """`check_vectors` for a CUDA tensor or a CuPy array."""
        xp = _device.cupy()
        if hasattr(X, "requires_grad"):
            import torch

            with torch.cuda.device(X.device):  # It exports only from its current GPU.
                X = xp.from_dlpack(X.detach().float() if X.dtype == torch.bfloat16 else X.detach())
        X = xp.asarray(X)  # A copy, if it lies on another GPU than CuPy's current one.
        # scikit-learn checks the shape and the type, on a stand-in.
        check_vectors(np.zeros((min(len(X), 1), *X.shape[1:]), X.dtype), name, **options)
        check_finite(X, name)
        return cls(X if min(X.strides) > 0 else X.copy())  # torch has no negative strides.

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, rows: np.ndarray) -> np.ndarray:
        with self.array.device:  # Another thread may be set to another GPU.
            return self.array[_device.cupy().asarray(rows)].get()

    def __reduce__(self) -> tuple:
        """A pickle holds a NumPy array, so that it loads without a GPU."""
        return as_floats, (self.array.get(),)

    def max(self, axis: int) -> np.ndarray:
        return self.array.max(axis=axis).get()

    def min(self, axis: int) -> np.ndarray:
        return self.array.min(axis=axis).get()


def is_resident(*sides: Points) -> bool:
    """Whether all these rows lie on the GPU."""
    return all(isinstance(points.values, GpuRows) for points in sides)


def pieces(count: int, dimensions: int) -> list[slice]:
    """Cut `count` rows so that the work on each part fits the GPU's free memory."""
    values = min(_device.free_gpu_memory() // _PIECE_SHARE, _MOST_PIECE_VALUES)
    return blocks(count, max(values // dimensions, 1))


def on_gpu(points: Points, threads: int) -> Points:
    """`points`, sent to the GPU unless they are there."""
    if is_resident(points):
        return points
    xp, dimensions = _device.cupy(), points.values.shape[1]
    array = xp.empty((points.size, dimensions), float_type(points.values.dtype))
    parts = blocks(points.size, max(2**20 // dimensions, 1))
    gathered = thread_map(lambda part: points.take(part).copy().values, parts, threads)
    for part, values in zip(parts, gathered, strict=True):
        array[part].set(values)  # On this thread, and so on the caller's stream.
    return Points.of(GpuRows(array))


def as_float64(points: Points) -> Any:
    """The values of resident `points`, as a CuPy array."""
    import torch

    xp = _device.cupy()
    values = points.values.array[xp.asarray(points.rows)]
    if values.dtype != np.float32:
        return values.astype(np.float64)
    # CuPy would read a subnormal float32 as zero.
    wide = xp.empty(values.shape, np.float64)
    torch.from_dlpack(wide).copy_(torch.from_dlpack(values))[:1, :1].tolist()  # That waits.
    return wide
