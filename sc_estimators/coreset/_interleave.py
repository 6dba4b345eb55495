"""Merge ordered lists, so that every prefix of the result holds each list's share."""

from __future__ import annotations

import heapq
from collections.abc import Sequence

import numpy as np

from .._jit import kernel


def interleave(lists: Sequence[np.ndarray], masses: Sequence[float]) -> np.ndarray:
    """Each list's first item comes before any second one, the heaviest first.

    From then on, an item is due when its list's share of the prefix has grown to hold it whole,
    and may go once the share holds any of it. Taking the earliest due (Balinski and Young's quota
    method) keeps each list within one item of its share, but for those first items.
    """
    sizes = np.array([len(items) for items in lists])
    places = np.concatenate([np.arange(size) for size in sizes])
    steps = (np.sum(masses) / np.asarray(masses, float)).repeat(sizes)
    opens, dues = places * steps, np.where(places, (places + 1) * steps, -1 / steps)
    by_opening = np.argsort(opens, kind="stable")
    return np.concatenate(lists)[by_opening[_schedule(opens[by_opening], dues[by_opening])]]


@kernel
def _schedule(opens: np.ndarray, dues: np.ndarray) -> np.ndarray:
    order, waiting, opened = np.empty(len(opens), np.int64), [(dues[0], np.int64(0))], np.int64(1)
    for turn in range(len(opens)):
        while opened < len(opens) and (opens[opened] < turn + 1 - 1e-6 or not waiting):
            heapq.heappush(waiting, (dues[opened], opened))
            opened += 1
        order[turn] = heapq.heappop(waiting)[1]
    return order
