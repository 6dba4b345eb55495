"""An item's results, with what it is: its ID, its place in a file, and its label."""

from __future__ import annotations

from typing import Any

from .._database import SAMPLE_ID, TEXT_ID
from ..runs import AnalysisResults


def row_expressions(results: AnalysisResults) -> dict[str, Any]:
    """Each column by its name, as a MongoDB projection of the run's `items`."""
    place = results.config.place
    paths = {
        "filepath": "filepath",
        "sample_id": place.prefix and SAMPLE_ID,
        "frame_number": place.frames and "frame_number",
        "support": place.noun == "clips" and "support",
        "label": results.label_path(),
        **{role: results.path(role) for role in results.config.fields},
    }
    return {"id": TEXT_ID["_id"]} | {name: f"${path}" for name, path in paths.items() if path}
