"""The main job through each interface, beside what a FiftyOne user would run instead.

It makes temporary datasets in your FiftyOne database, and needs `sample-complexity install`.
"""

import logging
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import fiftyone as fo
import fiftyone.brain as fob
import fiftyone.operators as foo
import numpy as np
import timm
import torch
from PIL import Image
from sklearn.ensemble import RandomForestClassifier
from sklearn.model_selection import cross_val_predict, train_test_split
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import StandardScaler

import fiftyone_sample_complexity as fosc
from benchmarks import datasets
from benchmarks.timing import best_time, print_machine, print_row
from sc_estimators import CapacityProbe, EpsilonClusterer
from sc_estimators.embedding import ImageEmbedder


def compare(job, size, ours, peer_name, peer_seconds, repeats=3):
    seconds = best_time(ours, repeats)[0]
    times = f"{seconds:.3g} s", peer_name, f"{peer_seconds:.3g} s"
    print_row(job, f"{size:,}", *times, f"{peer_seconds / seconds:.1f}×")


def clusters(X):
    dataset = fo.Dataset()
    dataset.add_samples(fo.Sample(f"/{row}.jpg", vectors=vector) for row, vector in enumerate(X))
    dataset.persistent = True
    try:
        eps = EpsilonClusterer().fit(X).eps_

        def brain(embeddings):
            return best_time(
                lambda: fob.compute_near_duplicates(dataset, eps, embeddings=embeddings), 2
            )[0]

        compare(
            "`EpsilonClusterer.fit`",
            len(X),
            lambda: EpsilonClusterer().fit(X),
            "Brain, given the array",
            brain(X),
        )
        from_field = brain("vectors")
        context = {"dataset": dataset, "params": {"embeddings": "vectors"}}
        for job, run in {
            "`analyze`": lambda: fosc.analyze(dataset, embeddings="vectors", verbose=False),
            "Operator": lambda: foo.execute_operator("@sc/sample-complexity/analyze", context),
        }.items():
            compare(job, len(X), run, "Brain, from the field", from_field)

        def process(*command):
            return lambda: subprocess.run(command, check=True, capture_output=True)

        script = (
            "import fiftyone as fo, fiftyone.brain as fob; fob.compute_near_duplicates("
            f"fo.load_dataset({dataset.name!r}), {eps}, embeddings='vectors')"
        )
        command = Path(sys.executable).with_name("sample-complexity")
        ours = process(command, "analyze", dataset.name, "--embeddings", "vectors", "--no-app")
        peer = best_time(process(sys.executable, "-c", script), 2)[0]
        compare("Command", len(X), ours, "Brain, in a script", peer)
    finally:
        dataset.delete()


def on_own_thread(function, *arguments):
    """A thread that has run torch keeps its OpenMP pool, which halves the next thread's speed.

    Operators work on a thread of their own, and in the App's server no other holds a pool.
    """
    with ThreadPoolExecutor(1) as pool:
        return pool.submit(function, *arguments, verbose=False).result()


def measures(X, y):
    """The peers read the vectors and labels with `values`, and store nothing."""
    dataset = fo.Dataset()
    dataset.add_samples(
        fo.Sample(f"/{row}.jpg", vectors=X[row], ground_truth=fo.Classification(label=str(y[row])))
        for row in range(len(X))
    )

    def read():
        vectors, names = dataset.values(["vectors", "ground_truth.label"])
        return StandardScaler().fit_transform(vectors), np.unique(names, return_inverse=True)[1]

    def cross_validate():
        model = MLPClassifier(early_stopping=True)
        cross_val_predict(model, *read(), method="predict_proba", n_jobs=-1)

    def loop():
        X_train, X_test, y_train, y_test = train_test_split(*read(), test_size=0.2)
        grids = CapacityProbe()
        models = [RandomForestClassifier(size, n_jobs=-1) for size in grids.forest_sizes]
        models += [MLPClassifier((width,), early_stopping=True) for width in grids.mlp_widths]
        for model in models:
            model.fit(X_train, y_train).score(X_test, y_test)

    try:
        on_own_thread(fosc.analyze, dataset, "auto", "vectors")
        for name, peer_name, peer in [
            ("score_overlap", "MLP, 5 folds", best_time(cross_validate, 2)[0]),
            ("probe_capacity", "A loop over both grids", best_time(loop, 1)[0]),
        ]:
            sdk = partial(on_own_thread, getattr(fosc, name), dataset)
            context = {"dataset": dataset, "params": {"run": "sc"}}
            operator = partial(foo.execute_operator, f"@sc/sample-complexity/{name}", context)
            compare(f"`{name}`", len(X), sdk, peer_name, peer, 2)
            compare("Its operator", len(X), operator, peer_name, peer, 2)
    finally:
        dataset.delete()


def embedding(pixels):
    """The peer runs the same network at the same input size, in torch's default float32."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [f"{folder}/{row}.png" for row in range(len(pixels))]
        for path, image in zip(paths, pixels, strict=True):
            Image.fromarray(np.uint8(image.reshape(32, 32, 3) * 255)).save(path)

        def peer():
            name = "vit_small_patch14_dinov2.lvd142m"
            model = timm.create_model(name, pretrained=True, num_classes=0, img_size=112).eval()
            transform = timm.data.create_transform(112)
            with torch.inference_mode():
                for batch in np.array_split(paths, len(paths) // 32):
                    model(torch.stack([transform(Image.open(path)) for path in batch]))

        compare(
            "Embedding, DINOv2",
            len(paths),
            lambda: list(ImageEmbedder().batches(paths)),
            "A timm loop",
            best_time(peer, 1)[0],
            1,
        )


def main():
    fo.config.show_progress_bars = False
    logging.getLogger("fiftyone").setLevel(logging.ERROR)
    print_machine()
    X, y = datasets.cifar10(datasets.RESNET)
    print_row("Job", "Rows", "Ours", "Peer", "Peer's time", "Ratio", header=True)
    for step in (30, 1):
        clusters(X[::step].copy())
    for step in (30, 1):
        measures(X[::step].copy(), y[::step])
    embedding(datasets.cifar10("pixels", ["test"])[0][:2000])


if __name__ == "__main__":
    main()
