"""`sample-complexity reproduce`, at its quick size, on digits saved in each data set's format."""

import gzip
import re
import tarfile

import numpy as np
import pytest
from PIL import Image
from scipy.io import savemat
from sklearn.datasets import load_digits

from fiftyone_sample_complexity.cli import main
from sc_estimators.studies import _spaces
from sc_estimators.studies.paper import EXPERIMENTS, _datasets, _lab, reproduce

X, y = (part[:400] for part in load_digits(return_X_y=True))
GREY = np.pad(
    (X.reshape(-1, 8, 8) * 15).astype(np.uint8).repeat(3, 1).repeat(3, 2), [[0], [2], [2]]
)
COLOUR = np.pad(GREY, [[0], [2], [2]])[..., None] // np.array([1, 2, 3], np.uint8)
SPLITS = {"train": slice(200), "test": slice(200, None)}


def write_idx(folder, prefix, rows, suffix=".gz"):
    folder.mkdir(parents=True, exist_ok=True)
    for kind, array in (("images-idx3", GREY[rows]), ("labels-idx1", y[rows].astype(np.uint8))):
        data = np.array([2048 + array.ndim, *array.shape], ">i4").tobytes() + array.tobytes()
        data = gzip.compress(data) if suffix else data
        (folder / f"{prefix}-{kind}-ubyte{suffix}").write_bytes(data)


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    root = tmp_path_factory.mktemp("data")
    for split, rows in SPLITS.items():
        images = root / ("cifar10-test" if split == "test" else "packed")
        for row in range(400)[rows]:
            (folder := images / _datasets.CIFAR_CLASSES[y[row]]).mkdir(parents=True, exist_ok=True)
            Image.fromarray(COLOUR[row]).save(folder / f"{row}.png")
            (folder / ".DS_Store").touch()
        labels = np.where(y[rows], y[rows], 10)[:, None].astype(np.uint8)  # SVHN calls 0 "10".
        savemat(root / f"{split}_32x32.mat", {"X": COLOUR[rows].transpose(1, 2, 3, 0), "y": labels})
        write_idx(root / "FashionMNIST/raw", "t10k" if split == "test" else split, rows, "")
    with tarfile.open(root / "cifar10-train-20k.tar.gz", "w:gz") as archive:
        archive.add(root / "packed", "cifar10-train")
    write_idx(root, "t10k", SPLITS["test"])
    return root


@pytest.mark.parametrize(
    ("name", "split"),
    [*((name, "test") for name in _datasets.TITLES), ("cifar10", "train"), ("svhn", "train")],
)
def test_each_format_gives_its_images_and_labels(data, name, split):
    found, rows = _datasets.load(name, split, [data], None), SPLITS[split]
    pixels = (GREY if "mnist" in name else COLOUR)[rows]
    assert sorted(zip(found.y, map(bytes, found.pixels.copy()), strict=True)) == sorted(
        zip(y[rows], map(bytes, pixels), strict=True)
    )


def test_the_quick_size_runs_every_experiment_and_resumes(data, tmp_path, monkeypatch, capsys):
    command = ["reproduce", "--quick", "--data", str(data), "--out", str(tmp_path)]
    compare, calls = _lab.compare_variants, []

    def interrupted(*arguments, **options):
        calls.append(tuple(arguments[0]))
        if len(calls) == 2:
            raise KeyboardInterrupt
        return compare(*arguments, **options)

    monkeypatch.setattr(_lab, "compare_variants", interrupted)
    assert main(command) == 130
    assert "## Table 2" in (tmp_path / "report-quick.md").read_text()
    assert main(command) == 0
    report = (tmp_path / "report-quick.md").read_text()
    assert report in capsys.readouterr().out and "Not measured" not in report
    assert report.count("\n## ") == len(EXPERIMENTS) == 11
    assert re.search(r"\| cutout \| [\d.]+ \| [\d.]+ \(730\) \|", report)
    assert "140 of MNIST's other test images" in report and "200 of SVHN's training" in report
    assert all(Image.open(tmp_path / name).size for name in re.findall(r"\((\S+png)\)", report))

    for slow in ("compare_variants", "pgd", "train_lenet", "train_resnet"):
        monkeypatch.setattr(_lab, slow, None)
    monkeypatch.setattr(_spaces, "outputs", None)
    again = reproduce(["table4", "claim"], out=tmp_path, data=data, quick=True, verbose=False)
    assert again.read_text().partition("## ")[2] in report


def test_missing_and_broken_data_and_a_folder_in_use(tmp_path):
    write_idx(tmp_path / "data/fashion-mnist", "t10k", slice(None))
    options = {"data": tmp_path / "data/fashion-mnist", "quick": True, "verbose": False}
    report = reproduce("table1", out=tmp_path / "out", **options).read_text()
    assert "Not measured: MNIST's test split is in none" in report and "Gaussians" in report
    with pytest.raises(ValueError, match=r"Nothing was measured\. CIFAR-10's test split"):
        reproduce("table2", out=tmp_path / "out", **options)
    with pytest.raises(ValueError, match="holds other files"):
        reproduce("figure1", out=tmp_path, **options)
    with pytest.raises(ValueError, match="no experiment 'table9'"):
        reproduce("table9", out=tmp_path / "out", **options)
    (options["data"] / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(b"0" * 999)[:-9])
    with pytest.raises(ValueError, match=r"Cannot read .*t10k-images"):
        reproduce("figure5", out=tmp_path / "out", **options)


def test_torchvisions_raw_folder_is_named_by_its_parent(tmp_path):
    write_idx(folder := tmp_path / "FashionMNIST/raw", "t10k", slice(None))
    assert len(_datasets.load("fashion-mnist", "test", [folder], None).y)
    with pytest.raises(_datasets.MissingDataError):
        _datasets.load("mnist", "test", [folder], None)
