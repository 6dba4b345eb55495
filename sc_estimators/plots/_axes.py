"""New axes, and scales for counts."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

_MAX_LINEAR_RATIO = 20
_is_off_screen = ContextVar("is_off_screen", default=False)


@contextmanager
def off_screen() -> Iterator[None]:
    """Keep new figures from pyplot, which holds on to them, and needs the main thread."""
    token = _is_off_screen.set(True)
    try:
        yield
    finally:
        _is_off_screen.reset(token)


def new_axes(width: float, height: float, layout: Any = "constrained", **options: Any) -> Any:
    """The axes of a new figure, sized in inches; `options` go to `pyplot.subplots`."""
    if _is_off_screen.get():
        from matplotlib.figure import Figure

        return Figure((width, height), layout=layout).subplots(**options)
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=(width, height), layout=layout, **options)[1]


def count_ticks(axis: Axis) -> None:
    """Tick a linear axis at whole numbers, as in 12,000."""
    from matplotlib.ticker import MaxNLocator

    axis.set_major_locator(MaxNLocator("auto", steps=[1, 2, 5, 10], integer=True, min_n_ticks=1))
    axis.set_major_formatter("{x:,.0f}")


def fit_scale(ax: Axes, name: str, low: float, high: float, whole: bool = True) -> None:
    """Give the axis `name`, "x" or "y", a log scale if its values span a wide range."""
    from matplotlib.ticker import LogLocator, NullFormatter

    axis = getattr(ax, f"{name}axis")
    if low > 0 and high > _MAX_LINEAR_RATIO * low:
        ax.set(**{f"{name}scale": "log"})
        if high < 300 * low:
            axis.set_major_locator(LogLocator(subs=(1, 3)))
        if whole and high < 100_000:
            axis.set_major_formatter("{x:,g}")
        elif not whole and high < 300 * low:
            axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    elif whole and axis.get_scale() == "linear":
        count_ticks(axis)
