"""Augmentations and changes of class, compared on a real database."""

import fiftyone as fo
import fiftyone.operators as foo
import pytest
from PIL import Image

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity._augmenting import _shrunk
from sc_estimators import studies
from tests import kinds
from tests.datasets import X, digits_folder, snapshot, y

QUICK = {"forest_sizes": [2], "mlp_widths": [], "critic": "linear", "verbose": False}


def test_a_merge_is_the_estimators_and_changes_no_sample(dataset):
    fosc.analyze(dataset, embeddings="vectors", verbose=False)
    before = snapshot(dataset)
    fosc.compare_variants(dataset, merge=[["one", "two"]], drop=["zero"], **QUICK)
    assert snapshot(dataset) == before
    results = fosc.analyze(dataset, embeddings="vectors", verbose=False)
    table = results.variant_table()
    expected = studies.compare_variants({"a": (X, y), "b": (X, y > 0)}, **QUICK).table
    assert table.index.tolist() == ["original", "merged", "dropped"]
    assert table["classes"].tolist() == [3, 2, 2] and table["samples"]["dropped"] == (y > 0).sum()
    assert table["clusters"].tolist()[:2] == expected["clusters"].tolist()
    assert f"original: {results.n_clusters} clusters" in str(results)
    with pytest.raises(ValueError, match="no class 'cat'"):
        fosc.compare_variants(dataset, "flip", merge=[["cat", "one"]], **QUICK)


def test_augmented_images_meet_the_runs_model_and_no_file_changes(tmp_path):
    dataset = fosc.load_folder(digits_folder(tmp_path))
    files = {path: path.read_bytes() for path in tmp_path.glob("*/*")}
    changes = {"same": lambda image: image, "black": lambda image: image * 0, "noise": "noise"}
    found = fosc.compare_variants(dataset, changes, model="pixels", max_samples=45, **QUICK)
    table = found.variant_table()
    assert table.loc["same"].equals(table.loc["original"]) and set(table["samples"]) == {45}
    assert table["clusters"]["black"] == 3 < table["clusters"]["same"] < table["clusters"]["noise"]
    again = fosc.compare_variants(dataset, changes, max_samples=45, n_jobs=1, **QUICK)
    assert again.variant_table().equals(table)
    assert files == {path: path.read_bytes() for path in tmp_path.glob("*/*")}


def test_own_vectors_give_way_to_a_model_and_a_lost_image_is_counted(tmp_path):
    dataset = fosc.load_folder(digits_folder(tmp_path, count=12))
    dataset.set_values("vectors", X[:12])
    dataset.add_sample(fo.Sample("/lost.png", vectors=X[13]))
    fosc.analyze(dataset, None, "vectors", verbose=False)
    results = fosc.compare_variants(dataset, "flip", **QUICK)
    assert results.variant_table()["samples"].tolist() == [12, 12]
    assert "vectors from dinov2-small" in str(results) and "cannot be read: 1" in str(results)


def test_images_keep_their_shape_on_the_way_to_a_zoo_model():
    wide = Image.new("RGB", (2048, 512))
    assert _shrunk(wide.copy, None).size == (512, 128) and _shrunk(wide.copy, 64).size == (64, 64)


def test_patches_are_cropped_before_they_are_augmented(tmp_path):
    view = kinds.patches_view(tmp_path).samples
    found = fosc.compare_variants(view, {"same": lambda image: image}, model="pixels", **QUICK)
    assert found.variant_table()["clusters"].tolist() == [found.n_clusters] * 2


def test_the_operator_takes_classes_as_text(dataset):
    dataset.set_values("digit", y.tolist())
    fosc.analyze(dataset, "digit", "vectors", verbose=False)
    params = {"run": "sc", "augmentations": [], "merge": ["0", "2"], "drop": []}
    request = {"dataset": dataset, "params": params}
    foo.execute_operator("@sc/sample-complexity/compare_variants", request)
    dataset.reload()
    results = dataset.load_run_results("sc", cache=False)
    assert results.variant_table()["classes"].to_dict() == {"original": 3, "merged": 2}
