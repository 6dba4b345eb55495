"""Exact neighbours.

Two rows are neighbours when their distance, as `_distances` defines it, is strictly below ε.
For Euclidean and cosine distances few pairs ever reach that definition:

1. `_frame` centres and scales the rows, so that any data fits float32.
2. `_plan` picks, from a sample, how many principal directions to keep.
3. `_codes` quantises each row twice to int8: its short projection, and its full length. It
   holds the proof that no bound drawn from them loses or invents an edge.
4. `_screen` multiplies the short codes tile by tile, and keeps one bit for each pair.
5. `_cascade` settles the pairs whose bit is set: by the full codes where they are sure, and
   otherwise from the rows themselves.
6. `_csr` assembles the edges.

`_metrics` puts that path and scikit-learn's other metrics behind one interface, on which
`_distinct` (an order that depends on content alone), `_copies` and `_radii` build.
"""

from ._copies import copy_groups
from ._csr import TooManyEdgesError
from ._distinct import Distinct, distinct_rows
from ._frame import Points
from ._graph import epsilon_graph, get_metric
from ._metrics import Metric
from ._radii import automatic_radii

__all__ = [
    "Distinct",
    "Metric",
    "Points",
    "TooManyEdgesError",
    "automatic_radii",
    "copy_groups",
    "distinct_rows",
    "epsilon_graph",
    "get_metric",
]
