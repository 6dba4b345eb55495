"""The heatmap of overlap between classes."""

from __future__ import annotations

import math
from numbers import Integral
from typing import TYPE_CHECKING, Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ._axes import new_axes
from ._names import as_written, shorten

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_WITH_VALUES = 12
_MAX_TICKS = 50


class OverlapDisplay:
    """A heatmap of the overlap between classes. The diagonal is grey, and NaN is hatched.

    Parameters
    ----------
    overlap : array-like of shape (k, k)
    classes : sequence of length k

    Attributes
    ----------
    ax_ : Axes
    figure_ : Figure
    image_ : AxesImage
    colorbar_ : Colorbar or None
    texts_ : dict
        The printed values, by row and column of the image.
    shown_ : ndarray
        The positions in `classes` of the classes drawn.
    """

    def __init__(self, overlap: Any, classes: Any) -> None:
        self.overlap = overlap
        self.classes = classes

    @classmethod
    def from_estimator(cls, scorer: Any, **options: Any) -> OverlapDisplay:
        """Draw a fitted `JSOverlapScorer`. `options` go to `plot`."""
        check_is_fitted(scorer, "overlap_")
        return cls(scorer.overlap_, scorer.classes_).plot(**options)

    def plot(
        self,
        ax: Axes | None = None,
        *,
        max_classes: int | None = 30,
        include_values: bool | None = None,
        vmax: float | None = None,
        cmap: Any = "Blues",
        colorbar: bool = True,
    ) -> OverlapDisplay:
        """Draw on `ax`, or on a new figure.

        Parameters
        ----------
        max_classes : int or None
            Of more classes than this, show those that overlap most with another. None shows all.
        include_values : bool, optional
            Print the values in the cells; by default, for up to 12 classes.
        vmax : float, optional
            The top of the colour scale; by default the largest overlap between two classes,
            rounded up to a tenth.
        cmap : str or Colormap
        colorbar : bool
        """
        overlap, classes = np.asarray(self.overlap, float), list(self.classes)
        total = len(classes)
        if overlap.shape != (total, total) or not total:
            raise ValueError(
                "overlap must be a square matrix with a row for each of one or more classes, "
                f"but has shape {overlap.shape} for {total:,} classes."
            )
        if not (max_classes is None or (isinstance(max_classes, Integral) and max_classes >= 2)):
            raise ValueError(f"max_classes must be 2 or more, or None, got {max_classes!r}.")
        largest = np.fmax.reduce(np.where(np.eye(total, dtype=bool), np.nan, overlap), axis=1)
        self.shown_ = np.sort(np.argsort(-largest, kind="stable")[:max_classes])  # NaN sorts last.
        values, count = overlap[np.ix_(self.shown_, self.shown_)], len(self.shown_)
        ticks = range(0, count, math.ceil(count / _MAX_TICKS))
        names = [shorten(classes[self.shown_[tick]]) for tick in ticks]
        longest = max(map(len, names))
        if include_values is None:
            include_values = count <= _MAX_WITH_VALUES
        if vmax is None:
            vmax = math.ceil(10 * np.fmax.reduce(largest, initial=0.1)) / 10

        if ax is None:
            side = max(3, 0.42 * len(ticks) if include_values else 0.2 * len(ticks))
            ax = new_axes(side + 0.1 * longest + 1.6, side + 0.1 * longest + 0.9, "compressed")
        self.ax_, self.figure_ = ax, ax.figure
        self._draw_cells(values, cmap, vmax)
        self.texts_ = self._print_values(values) if include_values else {}
        self.colorbar_ = None
        if colorbar:
            label = "Overlap (0 is separable, 1 the same)"
            self.colorbar_ = ax.figure.colorbar(self.image_, ax=ax, label=label)

        fits_across = longest * len(ticks) <= 30
        ax.set_xticks(ticks, names, rotation=0 if fits_across else 90)
        ax.set_yticks(ticks, names)
        as_written([*ax.get_xticklabels(), *ax.get_yticklabels()])
        ax.set_title(
            "Overlap between classes"
            if count == total
            else f"The {count:,} of {total:,} classes that overlap most"
        )
        if np.isnan(overlap).any():
            where = "hatched" if np.isnan(values).any() else "not shown"
            ax.set_xlabel(f"Unscored classes ({where}): {np.isnan(largest).sum():,}")
        return self

    def _draw_cells(self, values: np.ndarray, cmap: Any, vmax: float) -> None:
        """Three layers: hatching that shows through NaN, the values, and a grey diagonal."""
        from matplotlib.patches import Rectangle

        ax, count = self.ax_, len(values)
        if np.isnan(values).any():
            style: dict[str, Any] = {"facecolor": "white", "edgecolor": "0.55", "linewidth": 0}
            ax.add_patch(Rectangle((-0.5, -0.5), count, count, hatch="////", zorder=-1, **style))
        diagonal = np.where(np.diag(np.isfinite(values.diagonal())), 0.8, np.nan)
        ax.imshow(diagonal, cmap="gray", vmin=0, vmax=1, interpolation="nearest", zorder=0.1)
        self.image_ = ax.imshow(values, cmap=cmap, vmin=0, vmax=vmax, interpolation="nearest")
        ax.grid(False)

    def _print_values(self, values: np.ndarray) -> dict[tuple[int, int], Any]:
        is_dark = self.image_.to_rgba(values)[..., :3] @ [0.3, 0.59, 0.11] < 0.5
        style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": "small"}
        return {
            (i, j): self.ax_.text(j, i, f"{value:.2f}", c="w" if is_dark[i, j] else "k", **style)
            for (i, j), value in np.ndenumerate(values)
            if i != j and not np.isnan(value)
        }
