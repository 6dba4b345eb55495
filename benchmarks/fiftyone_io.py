"""Reading, writing and embedding, beside FiftyOne's own calls; and a run on a million samples.

It makes temporary datasets in your FiftyOne database. SC_CIFAR10 is as in `datasets.py`.
"""

import argparse
import logging
import os
import tempfile
from contextlib import contextmanager
from itertools import product
from pathlib import Path
from unittest.mock import patch

import fiftyone as fo
import fiftyone.core.utils as fou
import fiftyone.utils.torch as fout
import numpy as np
import timm
import torch
from joblib import cpu_count
from PIL import Image
from sklearn.datasets import load_sample_images, make_blobs
from torchvision import transforms

import fiftyone_sample_complexity as fosc
from benchmarks import datasets
from benchmarks.timing import best_time, print_machine, print_row, time_and_memory
from fiftyone_sample_complexity import _analysis
from fiftyone_sample_complexity._fields import RESULT_FIELDS
from sc_estimators import EpsilonClusterer
from sc_estimators._threads import blocks

PHOTO_SIZE = 2048, 1536
PEER_BATCH_SIZES, PEER_TRIAL_IMAGES = (4, 16, 64), 128


@contextmanager
def temporary_dataset():
    dataset = fo.Dataset()
    try:
        yield dataset
    finally:
        dataset.delete()


def add_vectors(dataset, X, y):
    """Insert copies of a first sample's document: `add_samples` would take most of the time."""
    if not len(dataset):
        label = fo.Classification(label=str(y[0]))
        dataset.add_sample(fo.Sample("/0.jpg", vectors=X[0], ground_truth=label))
        X, y = X[1:], y[1:]
    like = dataset._sample_collection.find_one({}, {"_id": False})
    for block in blocks(len(X), 10_000):
        dataset._sample_collection.insert_many(
            like
            | {
                "filepath": f"/{block.start + row}.jpg",
                "vectors": fou.serialize_numpy_array(vector),
                "ground_truth": like["ground_truth"] | {"label": str(name)},
            }
            for row, (vector, name) in enumerate(zip(X[block], y[block], strict=True))
        )


def reading_and_writing(rows, repeats):
    """Ours is all of `analyze` but the estimators, whose answers are replayed."""
    X, y = datasets.stretched(*(part[:rows] for part in datasets.cifar10(datasets.RESNET)), rows)
    with temporary_dataset() as dataset:
        add_vectors(dataset, X, y)
        find, answers = _analysis.find, []

        def find_once(*arguments):
            answers.append(answers[0] if answers else find(*arguments))
            return answers[0]

        def ours():
            with patch.object(_analysis, "find", find_once):
                fosc.analyze(dataset, embeddings="vectors", verbose=False)

        def peer():
            _, _, vectors = dataset.values(["id", "ground_truth.label", "vectors"])
            np.stack(vectors)
            for role, column in answers[0].columns.items():
                dataset.add_sample_field(f"peer_{role}", RESULT_FIELDS[role][0])
                dataset.set_values(f"peer_{role}", column)
            dataset.match({"peer_dominating": True}).tag_samples("peer")

        ours()
        our_runs, peer_runs = [], []
        for _ in range(repeats):  # Each starts from a dataset that has no results.
            dataset.delete_run("sc")
            peer_runs.append(time_and_memory(peer)[:2])
            dataset.delete_sample_fields([f"peer_{role}" for role in answers[0].columns])
            dataset.untag_samples("peer")
            our_runs.append(time_and_memory(ours)[:2])
    print_row("Reading and writing", "Ours", "`values` and `set_values`", "Ratio", header=True)
    cells = ("{:.3g} s, {:.2f} GiB".format(*min(runs)) for runs in (our_runs, peer_runs))
    print_row(f"{rows:,} × {X.shape[1]}", *cells, f"{min(peer_runs)[0] / min(our_runs)[0]:.1f}×")


def large_run(rows):
    """Each step's time, and what it adds to this process's memory."""
    X, y = make_blobs(rows + rows // 100, 8, centers=10, center_box=(-3, 3), random_state=0)
    X = X.astype(np.float32)
    print_row(f"{rows:,} × 8", "Time", "Memory", header=True)
    with temporary_dataset() as dataset, tempfile.TemporaryDirectory() as folder:

        def step(name, function):
            seconds, gibibytes, result = time_and_memory(function)
            print_row(name, f"{seconds:.3g} s", f"{gibibytes:.2f} GiB")
            return result

        add_vectors(dataset, X[:rows], y[:rows])
        results = step("`analyze`", lambda: fosc.analyze(dataset, "auto", "vectors", verbose=False))
        assert results.finished and len(results.items()) == rows
        assert len(dataset.match_tags("dominating")) == results.n_clusters
        step("Loading the run", lambda: dataset.load_run_results("sc", cache=False))
        add_vectors(dataset, X[rows:], y[rows:])
        results = step("`update_run`, 1% more", lambda: fosc.update_run(dataset, verbose=False))
        assert len(results.items()) == len(X)
        step("`export_csv`", lambda: fosc.export_csv(results, Path(folder, "run.csv")))
        step("`export_report`", lambda: fosc.export_report(results, Path(folder, "run.html")))
        step("`delete_run`", lambda: dataset.delete_run("sc"))


def write_photos(folder, count):
    """Crops of scikit-learn's two photos, enlarged, with a sensor's noise."""
    rng, photos = np.random.default_rng(0), load_sample_images().images
    noise = rng.normal(0, 4, (*PHOTO_SIZE[::-1], 3)).astype(np.int16)
    for row in range(count):
        top, left = rng.integers(100, size=2)
        image = Image.fromarray(photos[row % 2][top:, left:]).resize(PHOTO_SIZE)
        noisy = np.clip(np.asarray(image) + noise, 0, 255).astype(np.uint8)
        Image.fromarray(noisy).save(path := f"{folder}/{row}.jpg", quality=90)
        yield path


def peer_model(model, side):
    """The same network at the same input size, as FiftyOne's zoo wraps one."""
    if model == datasets.DINO:
        name, options = "vit_small_patch14_dinov2.lvd142m", {"img_size": side}
    else:
        name, options = model, {}
    network = timm.create_model(name, pretrained=True, num_classes=0, **options)
    steps = (
        transforms.Resize((side, side), transforms.InterpolationMode.BICUBIC),
        transforms.ToTensor(),
        transforms.Normalize(network.pretrained_cfg["mean"], network.pretrained_cfg["std"]),
    )
    config = {
        "model": network.to(memory_format=torch.channels_last),
        "transforms": transforms.Compose(steps),
        "ragged_batches": False,
        "as_feature_extractor": True,
        "device": "cpu",
    }
    return fout.TorchImageModel(fout.TorchImageModelConfig(config))


def embedding(name, paths, model, repeats):
    """Both load the network, embed the images and store the vectors, on all the CPU's cores."""
    with temporary_dataset() as dataset:
        dataset.add_samples(map(fo.Sample, paths))

        def ours():
            reader = EpsilonClusterer(device="cpu")
            return _analysis.read_inputs(dataset, None, "ours", model, None, reader).X

        def peer(samples, network, batch_size, workers):
            options = {"batch_size": batch_size, "num_workers": workers, "skip_failures": False}
            samples.compute_embeddings(network, "peer", **options)

        X = ours()
        side = dataset.get_field("ours").info["sample_complexity"]["size"]
        few, network = dataset.limit(PEER_TRIAL_IMAGES), peer_model(model, side)
        best = min(
            product(PEER_BATCH_SIZES, sorted({0, cpu_count() // 2, cpu_count()})),
            key=lambda settings: best_time(lambda: peer(few, network, *settings), 1)[0],
        )
        seconds, peer_seconds = [], []
        for _ in range(repeats):
            dataset.delete_sample_fields(["ours", "peer"])
            seconds.append(best_time(ours, 1)[0])
            peer_seconds.append(
                best_time(lambda: peer(dataset, peer_model(model, side), *best), 1)[0]
            )
        theirs = np.stack(dataset.values("peer"))
    cosine = np.mean((X * theirs).sum(axis=1) / np.linalg.norm(theirs, axis=1))
    rates = (f"{len(paths) / min(times):.1f}" for times in (seconds, peer_seconds))
    cells = "{}, {}".format(*best), f"{min(peer_seconds) / min(seconds):.1f}×", f"{cosine:.4f}"
    print_row(f"{len(paths):,} {name}", f"{model}, {side} px", *rates, *cells)


def embeddings(small, large, models, repeats):
    if "SC_CIFAR10" not in os.environ:
        raise SystemExit(datasets.__doc__)
    cifar = sorted(map(str, Path(os.environ["SC_CIFAR10"], "cifar10-test").glob("*/[!.]*")))
    peer = "`compute_embeddings`", "Its batch, workers"
    print_row("JPEGs", "Model", "Ours, images/s", *peer, "Ratio", "Mean cosine", header=True)
    with tempfile.TemporaryDirectory() as folder:
        photos = list(write_photos(folder, large))
        for model in models:
            embedding("of CIFAR-10", cifar[:: len(cifar) // small][:small], model, repeats)
            embedding("of {} × {}".format(*PHOTO_SIZE), photos, model, repeats)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=["io", "embedding", "million"])
    parser.add_argument("--rows", type=int, help="samples, or small images, if not the usual")
    parser.add_argument("--photos", type=int, default=384)
    parser.add_argument("--models", nargs="+", default=[datasets.DINO, datasets.RESNET])
    parser.add_argument("--repeats", type=int, default=2)
    given = parser.parse_args()
    fo.config.show_progress_bars = False
    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    print_machine()
    if given.part == "io":
        reading_and_writing(given.rows or 100_000, given.repeats)
    elif given.part == "embedding":
        embeddings(given.rows or 2000, given.photos, given.models, given.repeats)
    else:
        large_run(given.rows or 1_000_000)


if __name__ == "__main__":
    main()
