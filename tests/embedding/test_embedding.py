import pickle

import numpy as np
import pytest
import torch
import torchvision
from PIL import Image
from sklearn.datasets import load_sample_image

from sc_estimators.embedding import ImageEmbedder, _embedder, _networks
from sc_estimators.embedding._images import load_image

PHOTO = Image.fromarray(load_sample_image("china.jpg")).resize((48, 32))
GREY = PHOTO.convert("L")


def save_rotated(path):
    exif = Image.Exif()
    exif[0x0112] = 6  # "Turn clockwise to view."
    PHOTO.transpose(Image.Transpose.ROTATE_90).save(path, quality=100, subsampling=0, exif=exif)


def save_ink_on_nothing(path):
    ink = Image.new("RGBA", GREY.size, "black")
    ink.putalpha(GREY.point(lambda level: 255 - level))
    ink.save(path)


def save_16_bit(path):
    Image.fromarray(np.asarray(GREY).astype(np.uint16) * 257).save(path)


VARIANTS = {
    "rotated.JPG": (save_rotated, PHOTO),
    "cmyk.tif": (PHOTO.convert("CMYK").save, PHOTO),
    "opaque.png": (PHOTO.convert("RGBA").save, PHOTO),
    "grey.png": (GREY.save, GREY),
    "palette.gif": (GREY.save, GREY),
    "transparent.png": (save_ink_on_nothing, GREY),
    "deep.png": (save_16_bit, GREY),
    "deep.tif": (save_16_bit, GREY),
    "float.tif": (Image.fromarray(np.asarray(GREY) / np.float32(255)).save, GREY),
    "float-255.tif": (GREY.convert("F").save, GREY),
    "int32.tif": (GREY.convert("I").save, GREY),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_images_load_as_a_viewer_shows_them(name, tmp_path):
    save, seen = VARIANTS[name]
    save(tmp_path / name)
    expected = np.asarray(seen.convert("RGB").resize((32, 32)), float)
    assert np.abs(load_image(str(tmp_path / name), 32) - expected).mean() < 1


@pytest.fixture
def photos(tmp_path):
    """A photo, a rough JPEG of it, and another photo."""
    paths = [str(tmp_path / name) for name in ("a.png", "a.jpg", "b.png")]
    PHOTO.save(paths[0])
    PHOTO.save(paths[1], quality=90)
    Image.fromarray(load_sample_image("flower.jpg")).resize((48, 32)).save(paths[2])
    return paths


def test_broken_files_are_named_and_the_rest_go_on(photos, tmp_path):
    whole = (tmp_path / "a.jpg").read_bytes()
    (tmp_path / "cut.jpg").write_bytes(whole[: len(whole) * 3 // 4])
    (tmp_path / "text.png").write_text("not an image")
    broken = [str(tmp_path / name) for name in ("cut.jpg", "text.png", "gone.png")]
    (batch,) = ImageEmbedder("pixels").batches([broken[0], photos[0], *broken[1:]])
    assert batch.indices == [1] and list(batch.failures) == [0, 2, 3]
    assert "truncated" in batch.failures[0]
    assert batch.vectors[0] == pytest.approx(load_image(photos[0], 48).ravel() / 255)


@pytest.mark.parametrize(
    ("model", "size", "width"), [("dinov2-small", 112, 384), ("resnet18.a1_in1k", 224, 512)]
)
def test_pretrained_networks_give_unit_vectors_that_tell_photos_apart(photos, model, size, width):
    embedder = ImageEmbedder(model)
    (batch,) = embedder.batches(photos)
    photo, copy, other = batch.vectors
    assert embedder.size == size and batch.vectors.shape == (3, width)
    assert np.linalg.norm(batch.vectors, axis=1) == pytest.approx(1, abs=1e-5)
    assert np.linalg.norm(photo - copy) < 0.7 * np.linalg.norm(photo - other)


@pytest.mark.parametrize(
    ("name", "width"),
    [("resnet18", 512), ("mobilenet_v3_small", 1024), ("squeezenet1_1", 512), ("googlenet", 1024)],
)
def test_torchvision_models_lose_their_classifier(photos, name, width, monkeypatch):
    """With untrained weights, because torchvision's own come from outside the model hub."""
    build = torchvision.models.get_model
    options = {"aux_logits": False, "init_weights": False} if name == "googlenet" else {}
    monkeypatch.setattr(torchvision.models, "get_model", lambda n, weights: build(n, **options))
    (batch,) = ImageEmbedder(f"torchvision/{name}").batches(photos)
    assert batch.vectors.shape == (3, width)


def test_an_unknown_model_names_the_choices(photos):
    with pytest.raises(ValueError, match=r"Unknown model 'nope'.*pixels"):
        next(ImageEmbedder("nope").batches(photos))


def test_threads_and_rounding_leave_the_vectors_and_their_order(photos, monkeypatch):
    paths, threads = [*photos, "gone.png"] * 5, torch.get_num_threads()
    monkeypatch.setattr(_embedder, "_CPU_BATCH_SIZE", 1)
    batches = []
    for batch in ImageEmbedder(n_jobs=2, device="cpu").batches(paths):
        assert torch.get_num_threads() == threads
        batches += [batch] * len(batch.indices)
    assert [batch.indices for batch in batches] == [[i] for i in range(20) if i % 4 < 3]
    monkeypatch.setattr(_networks, "has_bfloat16", lambda: False)
    exact = np.vstack([batch.vectors for batch in ImageEmbedder(device="cpu").batches(photos)])
    errors = np.vstack([batch.vectors for batch in batches]) - np.tile(exact, (5, 1))
    assert np.linalg.norm(errors, axis=1).max() < 0.05


def test_a_network_neither_heeds_nor_changes_the_callers_torch_settings():
    images, state = np.asarray(PHOTO.resize((56, 56)))[None].copy(), torch.get_rng_state()
    expected = _networks.Network("dinov2-small", "cpu")(images)
    assert torch.equal(torch.get_rng_state(), state)
    torch.set_default_dtype(torch.float64)
    try:
        network = pickle.loads(pickle.dumps(_networks.Network("dinov2-small", "cpu")))
        assert np.array_equal(network(images), expected)
    finally:
        torch.set_default_dtype(torch.float32)
