import socket
import subprocess
import sys
from pathlib import Path

import fiftyone as fo
import pytest
import yaml

from fiftyone_sample_complexity import _install
from fiftyone_sample_complexity.cli import main
from tests.datasets import digits_folder


def test_the_demo_without_a_terminal_prints_its_summary_and_exits():
    command = [Path(sys.executable).with_name("sample-complexity"), "demo"]
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr
    tagged = fo.load_dataset("sample-complexity-digits").count_sample_tags()["dominating"]
    assert f"{tagged:,} of 1,797 samples" in done.stdout and "Most overlap" in done.stdout


def test_analyze_a_folder_and_then_its_dataset(tmp_path, capsys):
    folder = str(digits_folder(tmp_path / "digits"))
    assert main(["analyze", folder, "--model", "pixels", "--n-clusters", "12", "--no-app"]) == 0
    assert "12 of 60 samples" in capsys.readouterr().out
    options = ["--embeddings", "embedding_pixels", "--no-labels", "--eps", "0.1", "--no-app"]
    assert main(["analyze", "digits", *options]) == 0
    assert "60 of 60 samples" in capsys.readouterr().out
    assert fo.load_dataset("digits").list_runs() == ["sc", "sc_2"]


def test_the_doctor_names_each_back_end_and_fails_if_one_does(capsys, monkeypatch):
    assert main(["doctor"]) == 0
    parts = [line.split()[0] for line in capsys.readouterr().out.splitlines()]
    assert parts == ["CPU", "Memory", "Dask", "Graph", "Components", "Networks"]
    monkeypatch.setattr("sc_estimators.neighbors.GRAPH._outcome", OSError("no driver"))
    assert main(["doctor"]) == 1
    assert "FAILED with OSError('no driver')" in capsys.readouterr().out


def test_bad_input_is_one_line_and_leaves_no_dataset(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    digits_folder(tmp_path / "digits")
    assert main(["analyze", "nothing"]) == main(["analyze", "digits", "--eps", "0"]) == 1
    assert fo.list_datasets() == []
    fo.Dataset("digits", persistent=True)
    assert main(["analyze", "digits"]) == 1
    first, second, third = capsys.readouterr().err.splitlines()
    assert "neither a folder nor" in first and "eps must be" in second and "./digits" in third


def test_a_busy_port_is_refused_before_any_work(tmp_path, capsys):
    with socket.create_server(("127.0.0.1", 0)) as busy:
        port = str(busy.getsockname()[1])
        assert main(["analyze", str(digits_folder(tmp_path)), "--port", port]) == 1
    assert f"cannot use port {port}" in capsys.readouterr().err and fo.list_datasets() == []


def test_install_writes_the_repositorys_manifest(capsys):
    assert main(["install"]) == 0
    installed = Path(fo.config.plugins_dir, "@sc/sample-complexity/fiftyone.yml")
    ours = Path(__file__).parents[2] / "fiftyone.yml"
    assert yaml.safe_load(installed.read_text()) == yaml.safe_load(ours.read_text())
    assert str(installed.parent) in capsys.readouterr().out


def test_a_mongod_on_path_is_linked_only_where_fiftyone_has_none(tmp_path, monkeypatch):
    monkeypatch.setattr(fo.config, "database_uri", None)
    monkeypatch.setattr(_install, "FIFTYONE_DB_BIN_DIR", tmp_path / "bin")
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(ValueError, match="conda-forge mongodb"):
        _install.ensure_database()
    (tmp_path / "mongod").touch(mode=0o755)
    assert _install.ensure_database() == (tmp_path / "bin" / "mongod").resolve()
    assert _install.ensure_database() is None
