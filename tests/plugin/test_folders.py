import fiftyone as fo
import pytest
from PIL import Image

import fiftyone_sample_complexity as fosc
from tests.datasets import digits_folder


def folder_with(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (4, 4)).save(root / name, "PNG")
    return root


@pytest.mark.parametrize(
    ("names", "labels", "tags"),
    [
        (["cat/a.JPG", "dog/b.png", "dog/more/c.webp"], ["cat", "dog", "dog"], []),
        (["a.png", "cat/b.png"], [None, "cat"], []),
        (["cat/a.png"], ["cat"], []),
        (["unpacked/cat/a.png", "unpacked/dog/b.png"], ["cat", "dog"], []),
        (["test/cat/a.png", "train/dog/b.png"], ["cat", "dog"], ["test", "train"]),
        (["a.png", "data/cat/b.png", "data/dog/c.png"], [None, "cat", "dog"], []),
        (["seg_test/cat/a.png", "seg_train/dog/b.png"], ["cat", "dog"], ["seg_test", "seg_train"]),
        (["new/a.png", "test/b.png", "train/c/d.png"], [None, None, "c"], ["new", "test", "train"]),
        (["train/cat/a.png", "train/images/b.png"], ["cat", None], ["train"]),
        (["bus/a.png", "train/b.png"], ["bus", "train"], []),
        (["$x/a.png", "$x/._a.png", ".git/b.png", "__MACOSX/c.png", "猫/d.png"], ["$x", "猫"], []),
    ],
)
def test_subfolders_are_labels(tmp_path, names, labels, tags):
    dataset = fosc.load_folder(folder_with(tmp_path, *names))
    assert dataset.values("ground_truth.label") == labels
    assert dataset.distinct("tags") == tags


def test_clutter_and_broken_images_leave_the_result_as_it_was(tmp_path):
    clean = fosc.analyze(fosc.load_folder(digits_folder(tmp_path / "clean")), model="pixels")
    root = digits_folder(tmp_path / "messy")
    (root / ".DS_Store").write_bytes(b"\0")
    (root / "one" / "notes.txt").write_text("notes")
    (root / "one" / "up").symlink_to(root)
    (root / "one" / "cut.png").write_bytes((root / "one" / "001.png").read_bytes()[:60])
    Image.open(root / "zero" / "000.png").convert("RGBA").save(root / "zero" / "000.png")
    (root / "two" / "002.png").rename(root / "two" / "002.PNG")
    messy = fosc.analyze(fosc.load_folder(root), model="pixels")
    assert messy.per_class == clean.per_class
    assert len(messy.left_out) == 1 and "cut.png" in str(messy)


def test_loading_again_adds_new_images_and_no_other_dataset_is_taken(tmp_path):
    theirs = fo.Dataset("My Pets")
    dataset = fosc.load_folder(folder_with(tmp_path / "my_pets", "a.png"))
    assert dataset.name == "my-pets-2" and dataset.persistent and len(theirs) == 0
    dataset.name = "renamed"
    assert fosc.load_folder(folder_with(tmp_path / "my_pets", "b.png")) is dataset
    assert len(dataset) == 2
    assert fosc.load_folder(folder_with(tmp_path / "猫", "a.png")).name == "images"


def test_a_folder_without_images_makes_no_dataset(tmp_path):
    with pytest.raises(ValueError, match="no images under"):
        fosc.load_folder(tmp_path)
    assert fo.list_datasets() == []
