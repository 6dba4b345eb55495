"""A dataset of each kind, on real files, with the same 36 digits as its items."""

from typing import Any, NamedTuple

import cv2
import fiftyone as fo
import numpy as np
from PIL import Image

from tests import datasets

COUNT, PER_SAMPLE, SIDE = 36, 6, 16
X, y = datasets.X[:COUNT], datasets.y[:COUNT]
NAMES = np.array(["zero", "one", "two"])[y]
# Tinted, so that a swap of channels shows.
PICTURES = (X.reshape(-1, 8, 8, 1).repeat(2, 1).repeat(2, 2) * [15, 10, 5]).astype(np.uint8)
PIXELS = PICTURES.reshape(COUNT, -1) / 255
STARTS = range(0, COUNT, PER_SAMPLE)


class Kind(NamedTuple):
    dataset: fo.Dataset
    samples: Any
    """What the user passes."""
    noun: str
    prefix: str
    """Starts the path of an item's field in the dataset."""
    options: dict[str, Any] = {}  # noqa: RUF012


def write_image(path, pixels):
    Image.fromarray(pixels).save(path)
    return str(path)


def video_sample(path, frames, **fields):
    """A lossless video, with the metadata for which FiftyOne would need ffprobe."""
    size = frames[0].shape[1::-1]
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"FFV1"), 10, size)
    assert writer.isOpened()
    for frame in frames:
        writer.write(np.ascontiguousarray(frame[..., ::-1]))
    writer.release()
    metadata = fo.VideoMetadata(total_frame_count=len(frames), frame_rate=10)
    return fo.Sample(str(path), metadata=metadata, **fields)


def attributes(row):
    return {"vectors": X[row], "site": "ab"[row % 2]}


def fields(row):
    return {"ground_truth": fo.Classification(label=NAMES[row]), **attributes(row)}


def strip(start):
    return np.hstack(PICTURES[start : start + PER_SAMPLE])


def boxes(start):
    """A detection for each digit of a `strip`."""
    return fo.Detections(
        detections=[
            fo.Detection(
                label=NAMES[start + n],
                bounding_box=[n / PER_SAMPLE, 0, 1 / PER_SAMPLE, 1],
                tags=["mine"],
                **attributes(start + n),
            )
            for n in range(PER_SAMPLE)
        ]
    )


def dataset_of(samples, dynamic=True):
    dataset = fo.Dataset()
    dataset.add_samples(list(samples), dynamic=dynamic)
    return dataset


def images(root):
    dataset = dataset_of(
        fo.Sample(write_image(root / f"{row}.png", PICTURES[row]), **fields(row))
        for row in range(COUNT)
    )
    return Kind(dataset, dataset, "samples", "")


def patches(root, dynamic=True):
    samples = [
        fo.Sample(write_image(root / f"{n}.png", strip(n)), objects=boxes(n), city=f"c{n % 4}")
        for n in STARTS
    ]
    dataset = dataset_of([*samples, fo.Sample(samples[0].filepath)], dynamic)
    return Kind(dataset, dataset, "patches", "objects.detections.", {"patches_field": "objects"})


def patches_view(root):
    """Its attributes are not declared, as by default they are not."""
    dataset = patches(root, dynamic=False).dataset
    return Kind(dataset, dataset.to_patches("objects"), "patches", "objects.detections.")


def groups(root):
    """The slice on show is a point cloud with nothing to measure."""
    samples = []
    for row in range(COUNT):
        group, path = fo.Group(), write_image(root / f"{row}.png", PICTURES[row])
        samples += [
            fo.Sample(f"/nowhere/{row}.pcd", group=group.element("cloud")),
            fo.Sample(path, group=group.element("left"), **fields(row)),
            fo.Sample(path, group=group.element("right"), **fields(row)),
        ]
    dataset = dataset_of(samples)
    return Kind(dataset, dataset, "samples", "")


def videos(root):
    dataset = dataset_of(
        video_sample(root / f"{row}.avi", [PICTURES[row]] * 3, **fields(row))
        for row in range(COUNT)
    )
    return Kind(dataset, dataset, "samples", "")


def clips(root):
    def sample(start):
        rows = range(start, start + PER_SAMPLE)
        events = [
            fo.TemporalDetection(label=NAMES[r], support=[2 * n + 1, 2 * n + 2], **attributes(r))
            for n, r in enumerate(rows)
        ]
        frames = PICTURES[rows].repeat(2, axis=0)
        labels = fo.TemporalDetections(detections=events)
        return video_sample(root / f"{start}.avi", frames, events=labels)

    dataset = dataset_of(map(sample, STARTS))
    return Kind(dataset, dataset.to_clips("events"), "clips", "events.detections.")


def frames(root, files=False):
    def sample(start):
        video = video_sample(root / f"{start}.avi", PICTURES[start : start + PER_SAMPLE])
        for number, row in enumerate(range(start, start + PER_SAMPLE), 1):
            file = {"filepath": write_image(root / f"{row}.png", PICTURES[row])} if files else {}
            video.frames[number] = fo.Frame(**fields(row), **file)
        return video

    dataset = dataset_of(map(sample, STARTS))
    view = dataset.to_frames(sample_frames=False if files else "dynamic")
    return Kind(dataset, view, "frames", "frames.")


def frame_files(root):
    return frames(root, files=True)


def frame_patches(root):
    video = video_sample(root / "strips.avi", list(map(strip, STARTS)))
    for number, start in enumerate(STARTS, 1):
        video.frames[number] = fo.Frame(objects=boxes(start))
    dataset, options = dataset_of([video]), {"patches_field": "frames.objects"}
    return Kind(dataset, dataset, "patches", "frames.objects.detections.", options)


KINDS = (images, patches, patches_view, groups, videos, clips, frames, frame_files, frame_patches)
