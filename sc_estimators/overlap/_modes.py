"""Dispersity by the modes found in a class's rows.

A critic separates any split that was made on the same features, even one Gaussian's. So a split
counts only across a real dip in the density. Half of the rows choose an axis, and three equally
wide windows along it; the other half count. With a single peak, the middle window cannot be
emptier than both of the others. Then the halves swap.
"""

from __future__ import annotations

import math
import warnings

import numpy as np
from scipy.stats import norm
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import GaussianMixture

from .._jit import kernel
from .._progress import stage
from .._threads import serial_blas, thread_map
from ..critic import Split
from ..neighbors import Points
from ._divergence import in_bits, pair_losses

MIN_ROWS = 30
_MAX_ROWS, _MAX_DIRECTIONS, _ROWS_A_DIRECTION = 2048, 12, 20
_LEAST_SHARE = 0.1  # Of the class, on each side of a dip: a few outliers are not a mode.
_DEPTH = 2.5  # In standard errors. A flat density, the worst case, passes a few times in 1,000.
_GRID, _MAX_LEVELS = 64, 32


def dispersity_of_modes(
    X: np.ndarray, split: Split, n_classes: int, seed: int, threads: int, verbose: bool
) -> np.ndarray:
    """For each class, the divergence between its two modes in bits; 0 if it has one."""
    leaders = split.leaders()  # Copies would pile up into peaks.
    points = Points(X, leaders.rows)
    cells = _lattice_cells(X[points.sample(1024).rows])
    spans = [span for span in leaders.spans() if span.stop - span.start >= MIN_ROWS]

    def find(span: slice) -> list[np.ndarray]:
        rng = np.random.default_rng(seed)
        rows = X[rng.permutation(leaders.rows[span])[:_MAX_ROWS]]
        for column, edges in cells.items():
            cell = np.searchsorted(edges[1:-1], rows[:, column])
            rows[:, column] = edges[cell] + np.diff(edges)[cell] * rng.random(len(rows))
        return _dips(_leading_coordinates(rows, rng))

    dispersity = np.full(n_classes, np.nan)
    with serial_blas(), stage("Finding modes", len(spans), verbose) as advance:
        for span, dips in zip(spans, thread_map(find, spans, threads), strict=True):
            divergences = list(map(_divergence, dips))
            dispersity[leaders.codes[span.start]] = np.mean(divergences or 0)
            advance(1)
    return dispersity


def _lattice_cells(sample: np.ndarray) -> dict[int, np.ndarray]:
    """The edges between the levels of each column of counts or rounded values.

    Their gaps are not dips, so each value is spread over its cell. Two levels are two modes.
    """
    ordered = np.sort(sample, axis=0)
    counts = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    cells = {}
    for column in np.flatnonzero((counts > 2) & (counts <= min(_MAX_LEVELS, len(sample) / 2))):
        levels = np.pad(np.unique(ordered[:, column]), 1, "reflect", reflect_type="odd")
        cells[int(column)] = levels[:-1] / 2 + levels[1:] / 2
    return cells


def _leading_coordinates(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The rows along their leading principal directions, in which no outlier has much say."""
    count = min(_MAX_DIRECTIONS, len(rows) // _ROWS_A_DIRECTION)
    is_narrow = rows.shape[1] <= count  # All directions are kept, so units need not matter.
    sample = rows[:15]
    rows = rows - np.sort(sample, axis=0)[len(sample) // 2]
    scale = np.abs(rows[:MIN_ROWS]).max(axis=0 if is_narrow else None)
    rows = (rows / np.where(scale > 0, scale, 1)).clip(-1e6, 1e6).astype(np.float32, copy=False)
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows))
    reach = 2 * np.quantile(lengths, 1 - _LEAST_SHARE / 2) or 1
    tamed = rows * (reach / np.maximum(lengths, reach))[:, None]
    tamed -= tamed.mean(axis=0)
    basis = rng.standard_normal((rows.shape[1], count + 4), np.float32)
    for _ in range(3):
        basis = np.linalg.qr(tamed.T @ (tamed @ basis))[0]
    _, spreads, axes = np.linalg.svd((tamed @ basis).astype(np.float64), full_matrices=False)
    kept = np.flatnonzero(spreads[:count] > 1e-4 * spreads[0])
    return rows @ basis @ (axes[kept].T / spreads[kept])


def _dips(coordinates: np.ndarray) -> list[np.ndarray]:
    """For each half of the rows that shows a real dip: its values along the axis, 0 at the dip."""
    if not coordinates.size:
        return []
    first, second = np.array_split(coordinates, 2)
    found = []
    for choosing, counting in ((first, second), (second, first)):
        axes = _two_means_axes(choosing)
        best, starts, width = _deepest_windows(np.sort(axes @ choosing.T))
        values = np.sort(counting @ axes[best])
        counts = np.searchsorted(values, starts + width) - np.searchsorted(values, starts)
        span = starts[2] + width - starts[0] or 1
        found.append((_depth(*counts.astype(float)), (values - starts[1] - width / 2) / span))
    if sum(depth for depth, _ in found) / math.sqrt(2) < _DEPTH:
        return []
    return [values for depth, values in found if depth >= _DEPTH / math.sqrt(2)]


def _two_means_axes(coordinates: np.ndarray) -> np.ndarray:
    """Each coordinate's axis, and the axis between the two means that settle from there."""
    centred = coordinates - coordinates.mean(axis=0)
    axes = start = np.eye(centred.shape[1])
    borders = np.zeros((len(axes), 1))
    for _ in range(16):
        upper = (axes @ centred.T > borders).astype(float)
        axes = upper @ centred  # The two sides' sums are this and its negative.
        sizes = upper.sum(axis=1, keepdims=True).clip(1, len(centred) - 1)
        borders = (
            (axes**2).sum(axis=1, keepdims=True) * (1 / sizes - 1 / (len(upper.T) - sizes)) / 2
        )
    return np.vstack([start, axes])


@kernel
def _depth(left: float, middle: float, right: float) -> float:
    """By how many standard errors the middle count lies below the lesser of the others."""
    lesser = min(left, right)
    return (lesser - middle) / math.sqrt(max(lesser + middle, 1))


@kernel
def _deepest_windows(projections: np.ndarray) -> tuple[int, np.ndarray, float]:
    """Of sorted values along several axes: the axis, the windows' three starts, and their width."""
    n = projections.shape[1]
    deepest, best, starts, best_width = -np.inf, 0, np.zeros(3), 0.0
    below = np.empty(_GRID + 1, np.int64)
    for axis in range(len(projections)):
        values = projections[axis]
        low, high = values[n // 30], values[n - 1 - n // 30]
        step = 1.5 * (high - low) / _GRID
        origin, seen = (low + high - step * _GRID) / 2, 0
        for edge in range(_GRID + 1):
            while seen < n and values[seen] < origin + edge * step:
                seen += 1
            below[edge] = seen
        for width in (4, 6, 9, 12, 16):
            # Blurred counts favour windows that will hold in the other half too.
            counts = (below[width:] - below[:-width]).astype(np.float64)
            for _ in range(width * width // 8):
                counts[1:-1] = (counts[:-2] + counts[1:-1] + counts[2:]) / 3
            for middle in range(width, len(counts) - width):
                share = (below[middle] + below[middle + width]) / (2 * n)
                if not _LEAST_SHARE <= share <= 1 - _LEAST_SHARE:
                    continue
                left = counts[: middle - width + 1].argmax()
                right = middle + width + counts[middle + width :].argmax()
                depth = _depth(counts[left], counts[middle], counts[right])
                if depth >= deepest:
                    deepest, best, best_width = depth, axis, width * step
                    starts[0], starts[1], starts[2] = left * step, middle * step, right * step
                    starts += origin
    return best, starts, best_width


def _divergence(values: np.ndarray) -> float:
    """The Jensen–Shannon divergence in bits between two Gaussians, fitted from either side of 0."""
    values = values[np.abs(values) < 3]  # The windows span 1.
    sides = values[values < 0], values[values >= 0]
    mixture = GaussianMixture(
        2,
        covariance_type="spherical",
        init_params="random",
        random_state=0,
        weights_init=[len(side) / len(values) for side in sides],
        means_init=[[side.mean()] for side in sides],
        precisions_init=[1 / (side.var() + 1e-6) for side in sides],
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        mixture.fit(values[:, None])
    means, spreads = mixture.means_, np.sqrt(mixture.covariances_)[:, None]
    nodes, weights = np.polynomial.hermite_e.hermegauss(32)
    draws = means + spreads * nodes
    own, other = (norm.logpdf(draws, means[::way], spreads[::way]) for way in (1, -1))
    return float(1 - in_bits(np.average(pair_losses(own, other).mean(axis=0), weights=weights)))
