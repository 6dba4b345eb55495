"""Real datasets and folders for the plugin's tests."""

import fiftyone as fo
import numpy as np
from PIL import Image
from sklearn.datasets import load_digits

X, y = (part[:150] for part in load_digits(n_class=3, return_X_y=True))


def digits_dataset(names=("zero", "one", "two")):
    """150 labelled samples with vectors, and no media."""
    dataset = fo.Dataset()
    dataset.add_samples(
        fo.Sample(
            f"/nowhere/{row}.png",
            tags=["even" if row % 2 == 0 else "odd"],
            ground_truth=fo.Classification(label=names[y[row]]),
            vectors=X[row],
        )
        for row in range(len(X))
    )
    return dataset


def digits_folder(root, names=("zero", "one", "two"), count=60):
    for row in range(count):
        path = root / names[y[row]] / f"{row:03}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((X[row].reshape(8, 8) * 15).astype(np.uint8)).save(path)
    return root


def snapshot(dataset):
    """Everything stored for a dataset, but for when it last changed."""
    dataset.reload()
    collections = [
        c for c in (dataset._sample_collection, dataset._frame_collection) if c is not None
    ]
    documents = [list(c.find({}, {"last_modified_at": False})) for c in collections]
    schemas = dataset.get_field_schema(flat=True), dataset.get_frame_field_schema(flat=True)
    settings = dataset.app_config.to_dict(), dataset.list_saved_views(), dict(dataset.info)
    return [list(schema or ()) for schema in schemas], dataset.list_runs(), settings, documents
