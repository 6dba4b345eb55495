"""What operators share: their target, and an SDK call with its progress and errors on screen."""

from __future__ import annotations

import re
import string
import time
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

from fiftyone.operators import types
from tqdm import tqdm

from sc_estimators import report_progress

from .._database import saved_view_stages

Result = TypeVar("Result")
_SECONDS_BETWEEN_UPDATES = 0.3
_SECONDS_BEFORE_ETA = 2


def target_of(ctx: Any) -> Any:
    """The dataset, view or selection to work on, as the App shows it."""
    request = ctx.request_params
    # FiftyOne ignores the sidebar's filters when the view has a name.
    if request.get("view_name") and (request.get("filters") or request.get("extended")):
        request["view"] = saved_view_stages(ctx.dataset, request.pop("view_name"))
    return ctx.target_view()


def verbatim(text: str) -> str:
    """Escape text for a notice, whose label the App renders as Markdown."""
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", text)


def success(ctx: Any, text: str) -> Any:
    """The message that ends a generator operator with one sentence."""
    return _alone(ctx, types.Success(label=verbatim(text)))


def _alone(ctx: Any, view: types.View) -> Any:
    outputs = types.Object()
    outputs.view("outcome", view)
    return ctx.ops.show_output(types.Property(outputs).to_json(), {})


def cause_of(error: Exception) -> str:
    """Our own errors are sentences. Another's message may be a bare key, or empty."""
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"


def with_eta(stage: str, share: float, seconds: float) -> str:
    """A stage's name and, once it has run long enough to tell, the time that it still needs."""
    if seconds < _SECONDS_BEFORE_ETA or not 0 < share < 1:
        return stage
    return f"{stage} ({tqdm.format_interval(seconds * (1 - share) / share)} left)"


def run_visibly(ctx: Any, work: Callable[[], Result]) -> Generator[Any, None, Result]:
    """Yield the App's progress messages while `work` runs, and return its result."""
    latest = {"label": "Starting", "progress": 0.0}

    starts: dict[str, float] = {}

    def listen(name: str, share: float) -> None:
        if not share:
            starts[name] = time.monotonic()
        latest.update(label=with_eta(name, share, time.monotonic() - starts[name]), progress=share)

    def run() -> Result:
        with report_progress(listen):
            return work()

    # A generator cannot yield from within a callback, so the work needs a thread of its own.
    pool = ThreadPoolExecutor(1)
    future = pool.submit(copy_context().run, run)
    pool.shutdown(wait=False)
    while not future.done():
        if ctx.delegated:
            ctx.set_progress(**latest)
        else:
            yield ctx.ops.set_progress(**latest)
        wait([future], _SECONDS_BETWEEN_UPDATES)
    try:
        return future.result()
    except Exception as error:
        if not ctx.delegated:  # The App shows nothing of a generator's exception.
            yield _alone(ctx, types.Error(label=verbatim(f"The run failed. {cause_of(error)}")))
        raise
