"""The report's plots, as images within the page."""

from __future__ import annotations

import base64
import io
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from sc_estimators import ClusterSizeDisplay, EpsilonCurveDisplay
from sc_estimators.plots._axes import off_screen

from ..runs import AnalysisResults

_DOTS_PER_INCH, _PIXELS_PER_INCH = 160, 80


def data_url(content: bytes, kind: str) -> str:
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def plots(results: AnalysisResults) -> dict[str, dict[str, Any]]:
    """The `url` and `width` of each plot that the run has the figures for."""
    wanted: dict[str, tuple[Any, Callable[[], Any]]] = {
        "sizes": (True, lambda: _sizes(results)),
        "radius": (results.eps_curve, lambda: _radius(results)),
        "overlap": (results.overlap, results.plot_overlap),
        "capacity": (results.capacity, results.plot_capacity),
        "budget": (results.budget_curve, results.plot_budget),
        "saturation": (results.saturation, results.plot_saturation),
        "variants": (results.variants, results.plot_variants),
    }
    with off_screen(), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The tables spell the names out.
        return {name: _picture(draw().figure_) for name, (has, draw) in wanted.items() if has}


def _sizes(results: AnalysisResults) -> ClusterSizeDisplay:
    if (table := results.cluster_sizes) is not None:
        return ClusterSizeDisplay(np.repeat(table["size"], table["clusters"])).plot()
    return ClusterSizeDisplay(results.dominating_view().values(results.path("cluster_size"))).plot()


def _radius(results: AnalysisResults) -> EpsilonCurveDisplay:
    eps, clusters, bounds = map((results.eps_curve or {}).get, ("eps", "clusters", "lower_bound"))
    return EpsilonCurveDisplay(eps, clusters, bounds, results.eps).plot()


def _picture(figure: Any) -> dict[str, Any]:
    figure.savefig(file := io.BytesIO(), format="png", dpi=_DOTS_PER_INCH, facecolor="white")
    width = round(figure.get_figwidth() * _PIXELS_PER_INCH)
    return {"url": data_url(file.getvalue(), "png"), "width": width}
