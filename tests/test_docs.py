"""The examples in the README and `docs/` run, and their links lead somewhere."""

import re
import shlex
from pathlib import Path
from unittest.mock import Mock

import matplotlib
import matplotlib.pyplot as plt
import numpy as np
import pytest
from sklearn.datasets import load_digits

matplotlib.use("Agg")
ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# Set-up, which `.ci/run` and the tests of packaging do, and benchmarks, which are timed by hand.
NOT_RUN = re.compile(r"(make|pip|git|export|fiftyone) |.*-m benchmarks\.")


def examples(page):
    return re.findall(r"^```(python|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def users_data(folder, text):
    """What a page takes the reader to have: folders and files, and datasets by name."""
    import fiftyone as fo

    import fiftyone_sample_complexity as fosc
    from tests import datasets, kinds

    X, y = load_digits(return_X_y=True)
    np.save("embeddings.npy", X / np.linalg.norm(X, axis=1, keepdims=True))
    np.save("labels.npy", y)
    dataset = fosc.load_folder(datasets.digits_folder(folder / "photos", ("cat", "dog", "fox"), 45))
    labels = dataset.values("ground_truth.label")
    logits = 3 * np.eye(3)[np.unique(labels, return_inverse=True)[1]]
    dataset.set_values("predictions", [fo.Classification(logits=row) for row in logits])
    dataset.set_values("camera", [f"camera {row % 2}" for row in range(45)])
    dataset.set_values("clip", X[:45])
    fosc.analyze(dataset.clone("my-dataset"), embeddings="clip", verbose=False)
    names = {"dataset": dataset}
    if "scenes" in text:
        clouds = fo.Dataset()
        clouds.add_samples(
            fo.Sample(f"/{row}.pcd", category=str(y[row] % 2), shape_vectors=X[row])
            for row in range(20)
        )
        scenes, videos = kinds.patches(folder).dataset, kinds.clips(folder).dataset
        videos.ensure_frames()
        names |= {"scenes": scenes, "videos": videos, "clouds": clouds}
    return names


def run_command(line):
    from fiftyone_sample_complexity._arguments import make_parser
    from fiftyone_sample_complexity.cli import main

    if NOT_RUN.match(line) or not (words := shlex.split(line, comments=True)):
        return
    assert words[0] == "sample-complexity", line
    if words[1] == "reproduce":  # It needs the data sets. tests/studies runs it.
        make_parser().parse_args(words[1:])
    else:
        assert main(words[1:]) == 0, line


@pytest.mark.parametrize("page", filter(examples, PAGES), ids=lambda page: page.name)
def test_the_examples_run(page, mongodb, tmp_path, monkeypatch):
    import fiftyone as fo

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(fo, "launch_app", Mock())  # It would wait for Ctrl-C.
    text = "".join(code for _, code in examples(page))
    try:
        names = users_data(tmp_path, text) if re.search(r"fosc|photos|\.npy", text) else {}
        for language, code in examples(page):
            steps = code.replace("\\\n", "").splitlines() if language == "sh" else [code]
            for step in steps:
                for written in ("report.html", "samples.csv"):
                    Path(written).unlink(missing_ok=True)
                run_command(step) if language == "sh" else exec(step, names)
    finally:
        plt.close("all")
        fo.delete_datasets("*")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{path}#{anchor}"
