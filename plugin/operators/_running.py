"""Run an SDK call from a generator operator, with its progress and its errors on screen."""

from __future__ import annotations

import re
import string
from collections.abc import Callable, Generator
from concurrent.futures import ThreadPoolExecutor, wait
from contextvars import copy_context
from typing import Any, TypeVar

from fiftyone.operators import types

from sc_estimators import report_progress

Result = TypeVar("Result")
_SECONDS_BETWEEN_UPDATES = 0.3


def verbatim(text: str) -> str:
    """Escape text for a notice, whose label the App renders as Markdown."""
    return re.sub(f"[{re.escape(string.punctuation)}]", r"\\\g<0>", text)


def run_visibly(ctx: Any, work: Callable[[], Result]) -> Generator[Any, None, Result]:
    """Yield the App's progress messages while `work` runs, and return its result."""
    latest = {"label": "Starting", "progress": 0.0}

    def run() -> Result:
        with report_progress(lambda name, share: latest.update(label=name, progress=share)):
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
            outputs = types.Object()
            outputs.view("error", types.Error(label=verbatim(f"The run failed. {error}")))
            yield ctx.ops.show_output(types.Property(outputs).to_json(), {})
        raise
