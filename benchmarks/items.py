"""Reading and writing samples, patches and frames, beside `values` and `set_values`.

Ours is all of `analyze` but the estimators. It makes temporary datasets in your FiftyOne database.
"""

import argparse
import time
from unittest.mock import patch

import fiftyone as fo
import fiftyone.core.utils as fou
import numpy as np
from bson import ObjectId

import fiftyone_sample_complexity as fosc
from benchmarks.timing import print_machine, print_row
from fiftyone_sample_complexity import _analysis
from fiftyone_sample_complexity._fields import RESULT_FIELDS

PER_IMAGE, PER_VIDEO = 10, 100


def copies(like, X, **fields):
    """Stored documents like one, each with its own vector: `add_samples` would be slow."""
    return [
        like | {"_id": ObjectId(), "vectors": fou.serialize_numpy_array(vector), **fields}
        for vector in X
    ]


def refill(collection, documents):
    collection.delete_many({})
    collection.insert_many(documents)


def samples(dataset, X):
    dataset.add_sample(fo.Sample("/0.jpg", vectors=X[0]))
    refill(dataset._sample_collection, copies(dataset._sample_collection.find_one(), X))
    return dataset, ""


def patches(dataset, X):
    box = fo.Detection(label="a", bounding_box=[0, 0, 1, 1], vectors=X[0])
    dataset.add_sample(fo.Sample("/0.jpg", boxes=fo.Detections(detections=[box])), dynamic=True)
    like = dataset._sample_collection.find_one({}, {"_id": False})
    lists = (
        copies(like["boxes"]["detections"][0], part) for part in np.split(X, len(X) // PER_IMAGE)
    )
    documents = [like | {"boxes": like["boxes"] | {"detections": boxes}} for boxes in lists]
    refill(dataset._sample_collection, documents)
    return dataset.to_patches("boxes"), "boxes."


def frames(dataset, X):
    videos = [fo.Sample(f"/{number}.mp4") for number in range(len(X) // PER_VIDEO)]
    videos[0].frames[1] = fo.Frame(filepath="/0.jpg", vectors=X[0])
    ids = dataset.add_samples(videos)
    documents = copies(dataset._frame_collection.find_one(), X)
    for row, frame in enumerate(documents):
        frame.update(_sample_id=ObjectId(ids[row // PER_VIDEO]), frame_number=row % PER_VIDEO + 1)
    refill(dataset._frame_collection, documents)
    return dataset.to_frames(), ""


def compare(make, X):
    """The seconds that each side takes, on a dataset of its own."""
    find, found, seconds = _analysis.find, [], []

    def timed_find(*arguments):
        start = time.perf_counter()
        found.append(find(*arguments))
        seconds.append(start - time.perf_counter())
        return found[0]

    def ours(view, prefix):
        with patch.object(_analysis, "find", timed_find):
            fosc.analyze(view, None, "vectors", eps=1, copy_eps=0.1, verbose=False)

    def peer(view, prefix):
        np.stack(view.values(["id", f"{prefix}vectors"])[1])
        for role, column in found[0].columns.items():
            view._dataset.add_sample_field(prefix + role, RESULT_FIELDS[role][0])
            view.set_values(prefix + role, column)

    for side in (ours, peer):
        dataset = fo.Dataset()
        try:
            arguments, start = make(dataset, X), time.perf_counter()
            side(*arguments)
            seconds.append(time.perf_counter() - start)
        finally:
            dataset.delete()
    estimators, our, their = seconds
    return our - estimators, their


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=100_000, help=f"a multiple of {PER_VIDEO}")
    rows = parser.parse_args().rows
    fo.config.show_progress_bars = False
    print_machine()
    print_row(f"{rows:,} × 512", "Ours", "`values` and `set_values`", "Ratio", header=True)
    X = np.random.default_rng(0).normal(size=(rows, 512)).astype(np.float32)
    for make in (samples, patches, frames):
        our, their = compare(make, X)
        print_row(make.__name__, f"{our:.3g} s", f"{their:.3g} s", f"{their / our:.1f}×")
