"""Our delegated jobs on a dataset, of which the App itself shows nothing."""

from __future__ import annotations

import re
from typing import Any

from bson import ObjectId
from fiftyone.factory import DelegatedOperationPagingParams
from fiftyone.operators import types
from fiftyone.operators.delegated import DelegatedOperationService

from .. import PLUGIN_NAME
from ..operators import OPERATORS
from ..operators._running import verbatim
from ._page import Page

_MOST_JOBS, _MOST_CHARACTERS = 5, 600
_LABELS = {f"{PLUGIN_NAME}/{operator.naming[0]}": operator.naming[1] for operator in OPERATORS}


def open_jobs(dataset: Any) -> list[Any]:
    """Those that wait, run or have failed, the newest first: one more than are shown."""
    return DelegatedOperationService().list_operations(
        dataset_name=dataset.name,
        operator={"$in": list(_LABELS)},
        run_state={"$ne": "completed"},
        paging=DelegatedOperationPagingParams(limit=_MOST_JOBS + 1),
    )


def dismiss(job_id: str) -> None:
    """FiftyOne keeps an archived job's record."""
    DelegatedOperationService().archive_operation(ObjectId(job_id))


def add_jobs(page: Page, jobs: list[Any]) -> None:
    for job in jobs[:_MOST_JOBS]:
        name, label = f"job{job.id}", _LABELS[job.operator]
        if job.run_state == "failed":
            cause = _cause(job.result and job.result.error)
            page.box.view(name, types.Error(label=verbatim(f"{label} failed. {cause}")))
            page.button("Hide this failure", page.panel.on_dismiss, {"job": str(job.id)})
        elif job.run_state == "running":
            stage = job.status.label if job.status and job.status.label else "Starting"
            page.box.view(name, types.Notice(label=verbatim(f"{label} is running. {stage}.")))
        else:
            waiting = f"{label} is waiting for a worker: `fiftyone delegated launch`."
            page.box.view(name, types.Notice(label=waiting))
    if len(jobs) > _MOST_JOBS:
        page.text("There are older jobs too.", color="text.secondary")


def _cause(traceback: str | None) -> str:
    """The message that follows a traceback's last frame."""
    message = re.split(r'^  File ".*\n(?:    .*\n)*', traceback or "", flags=re.MULTILINE)[-1]
    message = re.sub(r"^(ValueError|[\w.]+\.ExecutionError): ", "", message.strip())
    message = message or "No cause was recorded."
    return message if len(message) <= _MOST_CHARACTERS else f"{message[:_MOST_CHARACTERS]}…"
