"""What a model sees of each item: an image, a frame, a crop of either, or frames of a video."""

from __future__ import annotations

import hashlib
import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import ceil, floor
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
from PIL import Image

from sc_estimators.embedding import Source, open_image

from ._database import MEDIA_TYPE
from ._places import Place

FRAMES_PER_VIDEO = 8
# A seek decodes from the last key frame, so a short way ahead it is cheaper to read on.
_FARTHEST_WITHOUT_SEEK = 30
_WHOLE_VIDEO = (1, 0)


class Media(NamedTuple):
    """An item's part of a file."""

    path: str
    span: tuple[int, ...] = ()
    """For a video, the first and last frame, from 1. A last frame of 0 is its end."""
    box: tuple[float, ...] | None = None
    """For a patch, its left, top, width and height as shares; empty if the label has none."""

    def stamp(self) -> bytes:
        """Eight bytes that change when the picture does; none if the file is out of reach."""
        try:
            status = Path(self.path).stat()
        except OSError:
            return b""
        state = f"{self.path} {status.st_size} {status.st_mtime_ns}"
        parts = "".join(f" {number!r}" for number in (*self.span, *(self.box or ())))
        return hashlib.sha256(os.fsencode(state + parts)).digest()[:8]

    def sources(self, reader: Reader) -> list[Source]:
        """The images whose vectors, averaged, are the item's."""
        if not self.span and self.box is None:
            return [self.path]
        first, last = self.span or (1, 1)
        count = min(last - first + 1, FRAMES_PER_VIDEO) if last >= first else FRAMES_PER_VIDEO
        return [_Picture(self, (number + 0.5) / count, reader) for number in range(count)]


def media_expressions(place: Place) -> dict[str, Any]:
    """What `media_of` needs of each sample in a view of items, as a MongoDB projection."""
    shown = dict.fromkeys(("filepath", MEDIA_TYPE, "frame_number", "support"), True)
    if place.noun != "patches":
        return shown
    return {**shown, "box": f"${place.field}.bounding_box", "points": f"${place.field}.points"}


def media_of(row: dict[str, Any], place: Place, has_support: bool) -> Media:
    """A file that is not a video counts as an image, until it fails to open as one."""
    span: tuple[int, ...] = ()
    if place.frames == "video":
        span = (row["frame_number"],) * 2
    elif row[MEDIA_TYPE] == "video":
        span = tuple((has_support and row.get("support")) or _WHOLE_VIDEO)
    return Media(row["filepath"], span, _box(row) if place.noun == "patches" else None)


def _box(row: dict[str, Any]) -> tuple[float, ...]:
    if not (points := row.get("points")):
        return tuple(map(float, row.get("box") or ()))
    # A polyline holds lists of points, and a keypoint just one, with NaN for those out of sight.
    lists: Iterable[Any] = points if not points[0] or isinstance(points[0][0], list) else [points]
    corners = np.array([point[:2] for part in lists for point in part], float).reshape(-1, 2)
    corners = corners[np.isfinite(corners).all(axis=1)]
    if not len(corners):
        return ()
    return (*corners.min(axis=0).tolist(), *np.ptp(corners, axis=0).tolist())


class Reader(threading.local):
    """Keeps each thread's last file open, so that the next item in it costs little."""

    path: str | None = None
    number = 0
    image: Image.Image
    video: Any

    def read(self, media: Media, share: float) -> Image.Image:
        """The image; or of a video, the frame that far through the span."""
        if media.path != self.path:
            self.path = None
            if media.span:
                self.video, self.number = _open_video(media.path), 0
            else:
                self.image = open_image(media.path)
            self.path = media.path
        if media.span:
            first, last = media.span
            last = last or int(self.video.get(cv2.CAP_PROP_FRAME_COUNT))
            self._go_to(max(first + floor(share * (last - first + 1)), 1))
        return self.image

    def _go_to(self, number: int) -> None:
        if number == self.number:
            return
        if not 0 < number - self.number <= _FARTHEST_WITHOUT_SEEK:
            self.video.set(cv2.CAP_PROP_POS_FRAMES, number - 1)
            self.number = number - 1
        is_there = all(self.video.grab() for _ in range(number - self.number))
        pixels = self.video.retrieve()[1] if is_there else None
        if pixels is None:
            self.path = None
            raise OSError(f"it has no frame {number}")
        self.image, self.number = Image.fromarray(cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB)), number


def _open_video(path: str) -> Any:
    if not Path(path).is_file():  # OpenCV would take it for an address, or a pattern.
        raise FileNotFoundError("there is no such file")
    if not (video := cv2.VideoCapture(path)).isOpened():
        raise OSError("OpenCV cannot decode it")
    return video


@dataclass
class _Picture:
    media: Media
    share: float
    reader: Reader = field(repr=False)

    def __call__(self) -> Image.Image:
        image, box = self.reader.read(self.media, self.share), self.media.box
        if box is None:
            return image.copy()  # The caller may close it.
        if len(box) == 4 and np.isfinite(box).all() and min(box[2:]) > 0:
            # Rounding first keeps an edge that lies on a pixel's from taking in the next.
            edges = np.clip([*box[:2], box[0] + box[2], box[1] + box[3]], 0, 1) * (image.size * 2)
            left, top, right, bottom = edges.round(3)
            if left < right and top < bottom:
                return image.crop((floor(left), floor(top), ceil(right), ceil(bottom)))
        raise ValueError("the label covers none of the image")
