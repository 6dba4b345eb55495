import shutil
from pathlib import Path

import fiftyone.brain as fob
import numpy as np
import pytest
from PIL import Image

import fiftyone_sample_complexity as fosc
from sc_estimators.embedding import _embedder
from tests.datasets import digits_folder, snapshot


@pytest.fixture
def images(tmp_path):
    return fosc.load_folder(digits_folder(tmp_path))


@pytest.fixture
def loaded(monkeypatch):
    """The paths of the images that get decoded."""
    paths, load = [], _embedder.load_image
    monkeypatch.setattr(_embedder, "load_image", lambda p, size: paths.append(p) or load(p, size))
    return paths


def analyze(samples, **options):
    return fosc.analyze(samples, None, **{"model": "pixels", **options})


def test_by_default_dinov2_embeds_once(images, loaded):
    before = snapshot(images)
    first = fosc.analyze(images)
    assert np.linalg.norm(images.values("embedding_dinov2_small"), axis=1) == pytest.approx(1)
    assert fosc.analyze(images).serialize() == first.serialize()
    assert len(loaded) == 60
    images.delete_run("sc")
    assert snapshot(images) == before


def test_only_new_and_changed_files_are_embedded_again(images, loaded):
    paths = images.values("filepath")
    analyze(images.limit(50).select_fields(), key="sc")
    analyze(images.limit(10), key="sc")
    loaded.clear()
    shutil.copy(paths[0], paths[30])
    Path(paths[40]).unlink()
    results = analyze(images.select_fields(), key="sc")
    assert sorted(loaded) == [paths[30], paths[40], *paths[50:]]
    assert results.near_copy_groups == [images.values("id")[0:31:30]]
    assert list(results.left_out) == [images.values("id")[40]]


def test_a_vector_knows_its_file_without_any_run(images, loaded):
    paths = images.values("filepath")
    analyze(images, embeddings="mine")
    images.delete_runs()
    shutil.copy(paths[0], paths[1])
    edited = images.skip(5).first()
    edited["mine"] = np.zeros_like(edited["mine"])
    edited.save()
    copy = images.last().copy()
    copy.filepath = shutil.copy(paths[2], paths[2] + ".png")
    images.add_sample(copy)
    loaded.clear()
    assert analyze(images, embeddings="mine").n_near_copies == 2
    assert sorted(loaded) == sorted([paths[1], copy.filepath])
    assert not images[edited.id]["mine"].any()


def test_stored_vectors_serve_while_the_storage_is_out_of_reach(images, tmp_path):
    first = analyze(images)
    shutil.rmtree(tmp_path)
    assert analyze(images).serialize() == first.serialize()


def test_the_input_size_suits_the_dataset_and_not_the_first_view(images):
    Image.new("RGB", (2, 2)).save(images.first().filepath)
    analyze(images.limit(1))
    assert len(images.first()["embedding_pixels"]) == 8 * 8 * 3


def test_naming_our_field_keeps_it(images):
    analyze(images)
    analyze(images, embeddings="embedding_pixels")
    images.delete_runs()
    assert images.count("embedding_pixels") == 60


def test_vectors_go_with_the_last_run_that_uses_them(images):
    analyze(images, key="a")
    fosc.analyze(images, None, "embedding_pixels", key="b")
    images.delete_run("a")
    assert images.count("embedding_pixels") == 60
    images.delete_run("b")
    assert not images.has_field("embedding_pixels")


def test_vectors_stay_if_the_user_named_the_field_or_brain_uses_them(images, loaded):
    analyze(images, embeddings="mine", key="a")
    analyze(images, embeddings="mine", key="a")
    assert len(loaded) == 60
    analyze(images, key="b")
    fob.compute_similarity(images, embeddings="embedding_pixels", brain_key="index")
    images.delete_runs()
    assert images.count("mine") == images.count("embedding_pixels") == 60
    with pytest.raises(ValueError, match="not one that we filled from 'dinov2-small'"):
        analyze(images, embeddings="mine", model="dinov2-small")


def test_a_field_of_the_users_is_neither_reused_nor_overwritten(images):
    images.set_values("embedding_pixels", np.ones((60, 3)))
    assert analyze(images).config.embeddings_field == "embedding_pixels_2"
    assert np.array_equal(images.values("embedding_pixels"), np.ones((60, 3)))
