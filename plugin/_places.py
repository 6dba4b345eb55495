"""The kinds of thing that a run can measure, and where each kind lives in its dataset.

A run measures items: samples, frames, patches or clips. It reads them from a view in which each
is a sample, and stores its results on what that view was generated from.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import fiftyone as fo

from ._database import select_slices

FRAMES = "frames"
# The labels that can be items: their noun, and the list in them, if they hold several.
ITEM_LABELS = {
    fo.Detections: ("patches", "detections"),
    fo.Polylines: ("patches", "polylines"),
    fo.Keypoints: ("patches", "keypoints"),
    fo.TemporalDetection: ("clips", None),
    fo.TemporalDetections: ("clips", "detections"),
}


class Place(NamedTuple):
    """Items are samples or frames, or else labels in one field of those."""

    noun: str = "samples"
    frames: str | None = None
    """For items in frames, where the images are: in "files" of their own, or in the "video"."""
    field: str | None = None
    members: str | None = None
    """The list in `field` that holds the labels, unless it holds just one."""

    @property
    def singular(self) -> str:
        return "patch" if self.noun == "patches" else self.noun.removesuffix("s")

    @property
    def prefix(self) -> str:
        """What starts the path of an item's field in the dataset."""
        parts = (self.frames and FRAMES, self.field, self.members)
        return "".join(f"{part}." for part in parts if part)

    @property
    def view_prefix(self) -> str:
        """What starts it in a view of the items."""
        return f"{self.field}." if self.field else ""

    @property
    def has_tags(self) -> bool:
        return self.field is not None or self.frames is None

    def in_view(self, path: str) -> str:
        """A path in the dataset, as a view of the items has it."""
        return _swap(path, self.prefix, self.view_prefix)

    def in_dataset(self, path: str) -> str:
        """The inverse of `in_view`."""
        return _swap(path, self.view_prefix, self.prefix)

    def generate(self, samples: Any) -> Any:
        """A view with a sample for each item in these samples, as they are now."""
        if self.frames == "files":
            samples = samples.to_frames()
        elif self.frames:
            samples = samples.to_frames(sample_frames="dynamic", sparse=True)
        if self.field is None:
            return samples
        return (samples.to_clips if self.noun == "clips" else samples.to_patches)(self.field)

    def narrow(self, samples: Any, path: str, value: Any) -> Any:
        """The samples, showing only the items with this value. Unlike a generated view, it is
        no copy, so it never goes stale."""
        is_wanted = fo.ViewField(path.removeprefix(self.prefix)) == value
        if self.field is not None:
            return samples.filter_labels(f"{FRAMES}." * bool(self.frames) + self.field, is_wanted)
        return samples.match_frames(is_wanted) if self.frames else samples.match({path: value})


SAMPLES = Place()


def label_type(field: Any) -> Any:
    """The class of the document in a field; None for any other field."""
    return getattr(field, "document_type", None)


def place_at(samples: Any, path: str) -> Place | None:
    """The place of the labels in a field, or of the frames; None if neither is at `path`."""
    schema = samples.get_frame_field_schema()
    frames = None
    if schema is not None and path.partition(".")[0] == FRAMES:
        frames = "files" if "filepath" in schema else "video"
        if path == FRAMES:
            return Place(FRAMES, frames)
    if (kind := label_type(samples.get_field(path))) not in ITEM_LABELS:
        return None
    noun, members = ITEM_LABELS[kind]
    return Place(noun, frames, path.removeprefix(f"{FRAMES}.") if frames else path, members)


def across_slices(dataset: fo.Dataset, slices: list[str] | None = None) -> Any:
    """The dataset's samples; of a grouped one, those of these slices or else of all."""
    if dataset.media_type != "group":
        return dataset
    present = [name for name in slices or () if name in dataset.group_slices]
    return select_slices(dataset, present or None)


def _swap(path: str, old: str, new: str) -> str:
    return new + path.removeprefix(old) if path.startswith(old) else path
