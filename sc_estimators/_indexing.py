"""The one use of scikit-learn's `_safe_indexing`, which is documented but may change."""

from __future__ import annotations

from typing import Any

import numpy as np
from sklearn.utils import _safe_indexing, indexable


def take_rows(values: Any, rows: np.ndarray) -> Any:
    """Some rows of an array, a list, a DataFrame or a sparse matrix, as the same kind."""
    return None if values is None else _safe_indexing(indexable(values)[0], rows)
