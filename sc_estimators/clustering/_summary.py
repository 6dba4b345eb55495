"""A fit's figures, class by class."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..theory import clique_lower_bound, cluster_lower_bound
from ._clusters import Clusters
from ._rows import Rows


def summarize(
    rows: Rows, clusters: Clusters, degrees: np.ndarray, *chosen: np.ndarray
) -> dict[str, Any]:
    """`chosen` are the rows that dominate, are independent, stand for near-copies, and conflict."""
    names, groups = rows.names, rows.groups
    samples = np.bincount(groups)
    dominating, independent, originals, conflicts = (
        np.bincount(groups[some], minlength=len(names)) for some in chosen
    )
    by_class = np.split(degrees[np.argsort(groups)], samples.cumsum()[:-1])
    return {
        "class": names,
        "samples": samples,
        "clusters": dominating,
        "lower_bound": independent,
        "max_clique": clusters.clique_numbers,
        "max_clique_exact": clusters.clique_numbers_exact,
        "eq5_clusters": list(map(cluster_lower_bound, by_class)),
        "eq6_clique": list(map(clique_lower_bound, by_class)),
        "near_copies": samples - originals,
        "conflicts": conflicts,
    }
