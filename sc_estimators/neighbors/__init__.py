"""Exact neighbours.

Two rows are neighbours when their distance, as `_distances` defines it, is strictly below ε.
For Euclidean and cosine distances few pairs ever reach that definition:

1. `_frame` centres and scales the rows, so that any data fits float32.
2. `_arrange` sorts them into compact runs, and `_bounds` skips or accepts whole pairs of runs.
3. `_plan` picks, from a sample, how many principal directions to keep.
4. `_blocks` cuts the search to the size of the memory, and `_remote` sends blocks to a cluster.
5. `_codes` quantises each row twice to int8: its short projection, and its full length. It
   holds the proof that no bound drawn from them loses or invents an edge.
6. `_screen` multiplies the short codes tile by tile, and keeps one bit for each pair.
7. `_cascade` settles the pairs whose bit is set: by the full codes where they are sure (a block
   at a time, if `_crowded`), and otherwise from the rows themselves.

`gpu` takes the place of steps 5 to 7 on a GPU, and `_narrow` of 3 to 7 in up to four dimensions.

The result is a stream of `_edges`. Degrees and components are read from it in passing; `_stored`
and `_csr` make a matrix of it. `_metrics` puts that path and scikit-learn's other metrics behind
one interface, on which `_distinct` (an order that depends on content alone), `_copies`, `_radii`
and `_nearest` build.
"""

from ._blocks import LEAST_REMOTE_PAIRS
from ._copies import copy_groups
from ._csr import MAX_PAIRS, assemble, gather
from ._distinct import Distinct, distinct_rows
from ._edges import Advance, Components, Degrees, Edges, bands, reporting
from ._frame import Frame, Points
from ._graph import epsilon_graph, get_metric, graph_resources
from ._hashes import row_hashes
from ._metrics import Metric, old_then_new
from ._nearest import find_nearest, least_columns, nearby, nearby_in_parts, nearest_within, touching
from ._radii import automatic_radii, coverage_radius, leak_radius
from ._stored import TooManyEdgesError, graph_within, stored_graph
from .gpu import GRAPH

__all__ = [
    "GRAPH",
    "LEAST_REMOTE_PAIRS",
    "MAX_PAIRS",
    "Advance",
    "Components",
    "Degrees",
    "Distinct",
    "Edges",
    "Frame",
    "Metric",
    "Points",
    "TooManyEdgesError",
    "assemble",
    "automatic_radii",
    "bands",
    "copy_groups",
    "coverage_radius",
    "distinct_rows",
    "epsilon_graph",
    "find_nearest",
    "gather",
    "get_metric",
    "graph_resources",
    "graph_within",
    "leak_radius",
    "least_columns",
    "nearby",
    "nearby_in_parts",
    "nearest_within",
    "old_then_new",
    "reporting",
    "row_hashes",
    "stored_graph",
    "touching",
]
