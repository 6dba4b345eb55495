import base64
import csv
import io
import re
import shutil

import cv2
import fiftyone as fo
import fiftyone.operators as foo
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import fiftyone_sample_complexity as fosc
from fiftyone_sample_complexity.cli import main
from fiftyone_sample_complexity.export import _csv
from tests import kinds
from tests.datasets import digits_dataset, digits_folder


def read_csv(path):
    return pd.read_csv(path, index_col="id", dtype={"id": str})


def test_the_csv_holds_each_measured_samples_results(dataset, tmp_path):
    twin = dataset.add_sample(dataset.first().copy())
    view = dataset.match_tags("even")
    results = fosc.analyze(view, embeddings="vectors")
    table = read_csv(fosc.export_csv(results, tmp_path / "rows.csv"))
    assert table.index.tolist() == view.values("id")
    assert table["filepath"].tolist() == view.values("filepath")
    assert table["label"].tolist() == view.values("ground_truth.label")
    assert list(table)[2:] == [*results.read(), "near_copy_group", "left_out"]
    for role, values in results.read().items():
        assert table[role].tolist() == pytest.approx(values.tolist()), role
    assert table["near_copy_group"].dropna().to_dict() == {dataset.first().id: 0, twin: 0}


def test_what_was_left_out_has_a_row_and_patches_are_called_patches(tmp_path):
    dataset = kinds.patches(tmp_path).dataset
    lacking = (sample := dataset.first()).objects.detections[1]
    lacking.vectors = None
    sample.save()
    results = fosc.analyze(dataset.limit(2), None, "vectors", patches_field="objects")
    table = read_csv(fosc.export_csv(results, tmp_path / "rows.csv"))
    assert len(table) == 12 and table["left_out"].dropna().to_dict() == {lacking.id: "no vector"}
    assert table.index[table["cluster"].isna()].tolist() == [lacking.id]
    assert "another patch" in str(results) and "sample" not in str(results).lower()


def test_text_stays_text_in_a_spreadsheet(tmp_path):
    formulas = ["=1+1", "+1", "-1+2", "@SUM(A1)", "\t=1", " =1", "\r=1", "\uff1d1"]
    plain = ["猫", "a.b", "$x", "<b>x</b>", 'a,"b"\nc', "-1", "1=1"]
    dataset = digits_dataset()
    dataset.set_values("name", (formulas + plain) * 10)
    path = fosc.export_csv(fosc.analyze(dataset, "name", "vectors"), tmp_path / "rows.csv")
    assert path.read_bytes().startswith(b"\xef\xbb\xbf")
    with path.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    expected = [f"'{name}" for name in formulas] + plain
    assert [row["label"] for row in rows] == expected * 10
    assert {row["confused_with"] for row in rows} <= set(expected)


@pytest.mark.parametrize("name", ["export_csv", "export_report"])
def test_a_file_is_replaced_only_when_asked(dataset, tmp_path, name):
    export, results = getattr(fosc, name), fosc.analyze(dataset, None, "vectors")
    (path := tmp_path / "mine").write_text("mine")
    for wrong, cause in {path: "exists", tmp_path: "is a folder", path / "x": "no folder"}.items():
        with pytest.raises(ValueError, match=cause):
            export(results, wrong, overwrite=wrong != path)
    with pytest.raises(TypeError, match="load_run_results"):
        export(dataset, path, overwrite=True)
    assert path.read_text() == "mine"
    assert export(results, str(path), overwrite=True) == path and path.stat().st_size > 5000
    assert list(tmp_path.iterdir()) == [path]


def test_a_failure_or_a_file_that_appears_meanwhile_costs_nothing(dataset, tmp_path, monkeypatch):
    results, path = fosc.analyze(dataset, None, "vectors"), tmp_path / "rows.csv"
    monkeypatch.setattr(_csv, "_cells", lambda column: [path.write_text("mine")])
    with pytest.raises(FileExistsError):
        fosc.export_csv(results, path)
    monkeypatch.setattr(_csv, "_cells", lambda value: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        fosc.export_csv(results, path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and path.read_text() == "mine"


def test_the_command_writes_both_for_a_new_and_for_a_stored_run(tmp_path, capsys):
    folder = digits_folder(tmp_path / "digits", ("<script>", "=1+1", "猫"))
    shutil.copy(folder / "<script>" / "000.png", folder / "猫" / "copy.png")
    report, rows, figures = tmp_path / "report.html", tmp_path / "rows.csv", plt.get_fignums()
    analyze = ["analyze", str(folder), "--model", "pixels", "--no-app"]
    files = ["--report", str(report), "--csv", str(rows)]
    rows.touch()
    assert main([*analyze, *files]) == 1 and fo.list_datasets() == []
    assert "rows.csv' exists" in capsys.readouterr().err
    assert main([*analyze, *files, "--overwrite"]) == 0
    page, results = report.read_text(), fo.load_dataset("digits").load_run_results("sc")
    assert f"{results.n_clusters} of 61 samples" in page and len(read_csv(rows)) == 61
    assert "&lt;script&gt;" in page and "<script" not in page and plt.get_fignums() == figures
    assert set(re.findall(r'(?:src|href)="(\w+)', page)) == {"data"}
    copies = page.split("<h2>Near-copies")[1].split("<h2>")[0]
    original = Image.open(folder / "猫" / "copy.png")
    errors = [np.abs(shown.mean(axis=2) - original).mean() for shown in thumbnails(copies)]
    assert len(errors) == 2 and max(errors) < 15

    assert main(["export", "digits", *files[:2], "--no-thumbnails", "--overwrite"]) == 0
    assert "image/jpeg" not in report.read_text() and "image/png" in report.read_text()
    assert main(["export", "digits"]) == main(["export", "digits", *files[:1], "x", "--key", "k"])
    first, second = capsys.readouterr().err.splitlines()
    assert "Name what to write" in first and "no run 'k'" in second


def thumbnails(page):
    codes = re.findall('image/jpeg;base64,([^"]+)', page)
    return [np.asarray(Image.open(io.BytesIO(base64.b64decode(code)))) for code in codes]


def test_further_measures_reach_both_files_until_an_update_drops_them(tmp_path):
    dataset = fosc.load_folder(digits_folder(tmp_path / "digits"))
    dataset.tag_samples("train")
    twin = dataset.first().copy()
    twin.tags = ["test"]
    dataset.add_sample(twin)
    results = fosc.analyze(dataset, model="pixels")  # What is added later is exported too.
    fosc.probe_capacity(dataset, mlp_widths=[2], forest_sizes=[1])
    for measure in ("sweep_eps", "check_budget", "measure_saturation", "compare_splits"):
        getattr(fosc, measure)(dataset)
    fosc.rank_hard_samples(dataset)
    page = fosc.export_report(results, tmp_path / "report.html").read_text()
    assert page.count('class="plot"') == 6
    assert len(thumbnails(page.split("<h2>Leaks")[1].split("<h2>")[0])) == 2
    table = read_csv(fosc.export_csv(results, tmp_path / "rows.csv"))
    assert table["leaked"].dropna().to_dict() == {twin.id: True}

    dataset.delete_samples(twin)
    dropped = fosc.update_run(dataset).last_update["dropped"]
    assert dropped == ["capacity", "budget_curve", "splits", "eps_curve", "saturation", "hardness"]
    assert not {"sc_leaked", "sc_hardness"} & dataset.get_field_schema().keys()
    page = fosc.export_report(results, tmp_path / "report.html", overwrite=True).read_text()
    assert page.count('class="plot"') == 2 and "<h2>Leaks" not in page


def test_patches_are_shown_as_crops_and_listed_with_their_samples(tmp_path):
    Image.fromarray(np.uint8([[0] * 16 + [255] * 16] * 16)).save(path := tmp_path / "halves.png")
    dataset = fo.Dataset("halves", persistent=True)
    for _ in range(3):
        halves = [fo.Detection(label=str(x), bounding_box=[x, 0, 0.5, 1]) for x in (0, 0.5)]
        dataset.add_sample(fo.Sample(path, things=fo.Detections(detections=halves)))
    files = ["--report", str(tmp_path / "report.html"), "--csv", str(tmp_path / "rows.csv")]
    options = ["--patches-field", "things", "--model", "pixels", "--no-app"]
    assert main(["analyze", "halves", *options, *files]) == 0
    table = read_csv(tmp_path / "rows.csv")
    assert table.index.tolist() == dataset.values("things.detections.id", unwind=True)
    assert table["sample_id"].tolist() == np.repeat(dataset.values("id"), 2).tolist()
    assert table["label"].tolist() == [0, 0.5] * 3 and set(table["filepath"]) == {str(path)}
    shown = thumbnails((tmp_path / "report.html").read_text())
    assert {(image.shape, image.mean()) for image in shown} == {((16, 16, 3), v) for v in (0, 255)}


def test_frames_and_clips_are_shown_and_listed_with_their_place(tmp_path):
    video = cv2.VideoWriter(
        str(path := tmp_path / "a.avi"), cv2.VideoWriter_fourcc(*"MJPG"), 5, (16, 16)
    )
    for level in (0, 0, 200, 200):
        video.write(np.full((16, 16, 3), level, np.uint8))
    video.release()
    clips = [fo.TemporalDetection(label="a", support=[3, last]) for last in (3, 4)]
    sample = fo.Sample(path, events=fo.TemporalDetections(detections=clips))
    sample.metadata = fo.VideoMetadata(total_frame_count=4)
    sample.frames.update({number: fo.Frame() for number in range(1, 5)})
    (dataset := fo.Dataset()).add_sample(sample)
    for field, column, places, levels in [
        ("frames", "frame_number", [1, 2, 3, 4], {0, 200}),
        ("events", "support", ["[3, 3]", "[3, 4]"], {200}),
    ]:
        results = fosc.analyze(dataset, patches_field=field, model="pixels", eps=1.0)
        table = read_csv(fosc.export_csv(results, tmp_path / f"{field}.csv"))
        assert table[column].tolist() == places and set(table["sample_id"]) == {sample.id}
        page = fosc.export_report(results, tmp_path / f"{field}.html").read_text()
        assert {round(image.mean(), -2) for image in thumbnails(page)} == levels
        assert fosc.update_run(dataset, results.key).last_update["kept"] == len(places)


def test_the_operators_write_only_their_own_kind_of_file(dataset, tmp_path):
    def execute(name, path, **params):
        params |= {"path": str(tmp_path / path)}
        foo.execute_operator(
            f"@sc/sample-complexity/{name}", {"dataset": dataset, "params": params}
        )

    fosc.analyze(dataset, None, "vectors")
    execute("export_csv", "rows.csv")
    execute("export_report", "report.html")
    assert len(read_csv(tmp_path / "rows.csv")) == 150
    assert "of 150 samples" in (tmp_path / "report.html").read_text()
    with pytest.raises(Exception, match="exists"):
        execute("export_csv", "rows.csv")
    with pytest.raises(Exception, match=r"must end in \.html"):
        execute("export_report", "rows.csv", overwrite=True)
