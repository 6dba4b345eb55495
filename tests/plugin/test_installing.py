"""The wheel and the copied repository, each in an environment that lacks this checkout.

An environment links to the libraries of the one that runs the tests, so nothing is downloaded.
"""

import os
import shutil
import subprocess
import sys
import sysconfig
import tomllib
import venv
import zipfile
from email import message_from_bytes
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.datasets import digits_dataset, digits_folder, snapshot

ROOT = Path(__file__).parents[2]
PACKAGES = {"sc_estimators": "sc_estimators", "plugin": "fiftyone_sample_complexity"}
PLUGIN = "@sc/sample-complexity"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
OURS = ("sc_estimators", "fiftyone_sample_complexity", "__editable__")
REQUIRED = {
    Requirement(line)
    for line in (ROOT / "requirements.txt").read_text().splitlines()
    if not line.startswith("#")
}


class Environment:
    def __init__(self, folder, hidden=()):
        venv.create(folder / "venv", symlinks=True)
        self.folder, self.variables = folder, dict(os.environ)
        self.variables.pop("PYTHONPATH", None)
        self.variables["FIFTYONE_PLUGINS_DIR"] = str(folder / "plugins")
        self.libraries = Path(sysconfig.get_path("purelib", vars={"base": folder / "venv"}))
        for entry in Path(sysconfig.get_path("purelib")).iterdir():
            if not entry.name.startswith((*OURS, *hidden)):
                (self.libraries / entry.name).symlink_to(entry)

    def run(self, program, *arguments):
        done = subprocess.run(
            [self.folder / "venv/bin" / program, *arguments],
            cwd=self.folder,
            env=self.variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def install(self, wheel):
        self.run("python", "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile", wheel)

    def requirements(self):
        """What `fiftyone plugins requirements` lists after FiftyOne itself."""
        command = "python", "-c", "from fiftyone.core.cli import main; main()"
        printed = self.run(*command, "plugins", "requirements", PLUGIN, "--print")
        own, *others = map(Requirement, printed.split())
        assert str(own) in PROJECT["optional-dependencies"]["fiftyone"]
        return set(others)


def copy_repository(target):
    """With numba's cache, which spares a minute of compiling."""
    for package in PACKAGES:
        shutil.copytree(ROOT / package, target / package)
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy2(path, target)
    return target


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    """Built in a copy, since setuptools would add whatever an earlier build left in `build/`."""
    source = copy_repository(tmp_path_factory.mktemp("source"))
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=source, check=True)
    [built] = (source / "dist").glob("*.whl")
    return built


def test_the_wheel_holds_every_file_of_both_packages_and_the_licence(wheel):
    expected = {
        f"{name}/{path.relative_to(ROOT / folder).as_posix()}"
        for folder, name in PACKAGES.items()
        for path in (ROOT / folder).rglob("[!.]*")
        if path.is_file() and "__pycache__" not in path.parts
    }
    with zipfile.ZipFile(wheel) as archive:
        names = set(archive.namelist())
        [info] = {name.partition("/")[0] for name in names - expected}
        metadata = message_from_bytes(archive.read(f"{info}/METADATA"))
        assert archive.read(f"{info}/licenses/LICENSE") == (ROOT / "LICENSE").read_bytes()
    assert expected <= names and metadata["License-Expression"] == "Apache-2.0"
    needed = map(Requirement, metadata.get_all("Requires-Dist"))
    assert {requirement for requirement in needed if not requirement.marker} == REQUIRED


def test_the_wheel_runs_without_fiftyone_where_no_cache_can_be_written(wheel, tmp_path):
    environment = Environment(tmp_path, hidden=("fiftyone", "eta", "bson", "pymongo"))
    environment.install(wheel)
    # Permissions do not bind root, but nobody can make a folder where a file is.
    for package in (environment.libraries / "sc_estimators").rglob("__init__.py"):
        package.with_name("__pycache__").touch()
    environment.variables.update(HOME=os.devnull, XDG_CACHE_HOME=os.devnull, NUMBA_CACHE_DIR="")
    program = """
import sc_estimators.studies.paper
from fiftyone_sample_complexity.cli import main
from sc_estimators import _jit, epsilon_graph
assert _jit.random_below.stats.cache_path is None
assert (main(["doctor"]), main(["install"])) == (0, 1)
print(epsilon_graph([[0.0], [0.5], [9.0]], eps=1).nnz)
"""
    assert environment.run("python", "-c", program).split()[-1] == "2"


def test_the_wheel_runs_the_demo_and_installs_the_plugin(wheel, tmp_path):
    environment = Environment(tmp_path)
    environment.install(wheel)
    for cache in (ROOT / "sc_estimators").rglob("__pycache__"):
        copy = environment.libraries / cache.relative_to(ROOT)
        shutil.copytree(cache, copy, ignore=shutil.ignore_patterns("*.pyc"))
    folder = digits_folder(tmp_path / "from-the-wheel")
    options = ["--model", "pixels", "--n-clusters", "12", "--report", "report.html"]
    printed = environment.run("sample-complexity", "demo", folder, *options)
    assert "12 of 60 samples" in printed and "12 of 60" in (tmp_path / "report.html").read_text()
    environment.run("sample-complexity", "install")
    assert environment.requirements() == REQUIRED


def test_a_copied_repository_analyzes_and_after_a_restart_deletes_its_run(tmp_path):
    environment = Environment(tmp_path)
    copy_repository(tmp_path / "plugins" / PLUGIN)
    (environment.libraries / "sc_estimators/__pycache__").mkdir(parents=True)  # As pip leaves it.
    assert environment.requirements() == REQUIRED
    dataset = digits_dataset()
    dataset.persistent = True
    before = snapshot(dataset)
    program = f"""
import sys, importlib.util, fiftyone as fo, fiftyone.operators as foo
assert importlib.util.find_spec("fiftyone_sample_complexity") is None
params = dict(embeddings="vectors") if sys.argv[1] == "analyze" else dict(run="sc")
foo.execute_operator("{PLUGIN}/" + sys.argv[1], dict(dataset={dataset.name!r}, params=params))
from sc_estimators.studies.paper._lab import _release
print(_release())
"""
    release = environment.run("python", "-c", program, "analyze").split()[-1]
    assert release == PROJECT["version"]
    dataset.reload()
    results = dataset.load_run_results("sc")
    assert dataset.count_sample_tags()["dominating"] == results.n_clusters > 0
    environment.run("python", "-c", program, "delete_run")
    assert snapshot(dataset) == before
