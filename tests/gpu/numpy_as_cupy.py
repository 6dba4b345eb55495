"""NumPy in the place of CuPy, with CuPy's strictness, so that CI notices a misplaced array.

An `Array` cannot be read by NumPy or mixed with its arrays, and it flushes subnormal float32 when
it converts them. `NAMES` lists all that it offers; a test looks those up in the real CuPy.
"""

from contextlib import nullcontext

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

__version__ = "on NumPy"
NAMES = """add arange argpartition concatenate einsum empty maximum nonzero ones rint
searchsorted sqrt take_along_axis zeros zeros_like""".split()  # noqa: SIM905
METHODS = "T all any copy dtype itemsize max min nbytes shape sort strides sum view".split()  # noqa: SIM905
fetched = []
"""The size of each array that was brought to the host."""


def _unwrap(value):
    if isinstance(value, np.ndarray) and value.ndim:
        raise TypeError("A NumPy array was mixed with arrays on the GPU.")
    if isinstance(value, list | tuple):
        return type(value)(map(_unwrap, value))
    return value._values if isinstance(value, Array) else value


def _wrap(value):
    if isinstance(value, tuple):
        return tuple(map(_wrap, value))
    return Array(np.asarray(value)) if isinstance(value, np.ndarray | np.generic) else value


def _call(function, *arguments, **options):
    with np.errstate(all="ignore"):
        return _wrap(function(*_unwrap(arguments), **{k: _unwrap(v) for k, v in options.items()}))


class Array(NDArrayOperatorsMixin):
    __cuda_array_interface__ = None
    device = nullcontext()

    def __init__(self, values):
        self._values = values

    def get(self):
        fetched.append(self._values.size)
        return self._values.copy()

    def set(self, values):
        assert values.dtype == self._values.dtype and values.shape == self._values.shape
        self._values[:] = values

    def astype(self, dtype, copy=True):
        values = self._values
        if values.dtype == np.float32:
            values = np.where(np.abs(values) < np.finfo(np.float32).tiny, 0, values)
        return Array(values.astype(dtype))

    def __getattr__(self, name):
        if name not in METHODS:
            raise AttributeError(name)
        found = getattr(self._values, name)
        return (lambda *a, **k: _call(found, *a, **k)) if callable(found) else _wrap(found)

    def __array__(self, *_, **__):
        raise TypeError("An array on the GPU was read as a NumPy array.")

    def __array_ufunc__(self, ufunc, method, *arguments, **options):
        return _call(getattr(ufunc, method), *arguments, **options)

    def __array_function__(self, function, types, arguments, options):
        return __getattr__(function.__name__)(*arguments, **options)

    def __getitem__(self, index):
        return _wrap(self._values[_unwrap(index)])

    def __setitem__(self, index, value):
        self._values[_unwrap(index)] = _unwrap(value)

    def __len__(self):
        return len(self._values)

    def __bool__(self):
        return bool(self._values)

    def __dlpack__(self, **options):
        return self._values.__dlpack__(**options)

    def __dlpack_device__(self):
        return self._values.__dlpack_device__()


def asarray(values):
    return values if isinstance(values, Array) else Array(np.array(values))


def __getattr__(name):
    if name not in NAMES:
        raise AttributeError(name)
    function = getattr(np, name)
    return function if name == "add" else lambda *a, **k: _call(function, *a, **k)
