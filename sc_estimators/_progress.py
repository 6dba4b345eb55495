"""One progress hook. Work announces stages; a terminal bar or a listener shows them."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from tqdm.auto import tqdm

Listener = Callable[[str, float], None]
_listener: ContextVar[Listener | None] = ContextVar("progress_listener", default=None)
_BAR = "{l_bar}{bar}| {elapsed}<{remaining}"


@contextmanager
def report_progress(listener: Listener) -> Iterator[None]:
    """Call ``listener(stage, share_done)`` for work started from this thread, with no bars."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


@contextmanager
def stage(name: str, total: float, verbose: bool) -> Iterator[Callable[[float], object]]:
    """Open a stage of `total` steps, and yield the function that counts steps done."""
    try:
        with _display(name, total, verbose) as advance:
            yield advance
    except SystemError as error:  # What numba makes of a Ctrl-C as a kernel returns arrays.
        cause: BaseException | None = error
        while isinstance(cause, SystemError):
            cause = cause.__cause__
        if isinstance(cause, KeyboardInterrupt):
            raise cause from None
        raise


@contextmanager
def _display(name: str, total: float, verbose: bool) -> Iterator[Callable[[float], object]]:
    listener = _listener.get()
    if listener is not None:
        done = 0.0

        def advance(steps: float) -> None:
            nonlocal done
            done += steps
            listener(name, min(done / max(total, 1), 1.0))

        advance(0)
        yield advance
        advance(total)  # Shares that were added up may fall just short.
    elif verbose:
        with tqdm(desc=name, total=total, delay=0.5, leave=False, bar_format=_BAR) as bar:
            yield lambda steps: bar.update(min(steps, total - bar.n))
    else:
        yield lambda steps: None
