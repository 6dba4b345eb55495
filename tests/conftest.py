"""Shared set-up. Nothing here imports FiftyOne, so the estimators' tests run without it."""

import os
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from sc_estimators import _device
from sc_estimators.neighbors import _blocks, _bounds, _narrow
from tests.servers import free_port, mongod_path, serve

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# FiftyOne reads these when it is imported. They keep the tests away from the user's own data.
HOME = Path(tempfile.mkdtemp(prefix="sample-complexity-tests-"))
DATABASE_PORT = free_port()
os.environ.update(
    FIFTYONE_CONFIG_PATH=str(HOME / "config.json"),
    FIFTYONE_DATABASE_URI=f"mongodb://127.0.0.1:{DATABASE_PORT}",
    FIFTYONE_DEFAULT_DATASET_DIR=str(HOME / "datasets"),
    FIFTYONE_PLUGINS_DIR=str(HOME / "plugins"),
    FIFTYONE_DO_NOT_TRACK="true",
    FIFTYONE_SHOW_PROGRESS_BARS="false",
)

try:
    _device.cupy()
except _device.MissingError:
    os.environ["TRITON_INTERPRET"] = "1"  # Triton reads it on import, which timm can bring about.


def pytest_unconfigure():
    shutil.rmtree(HOME, ignore_errors=True)


@pytest.fixture(scope="session")
def mongodb():
    """A real MongoDB, with the plugin installed."""
    (HOME / "db").mkdir()
    command = [mongod_path(), "--dbpath", HOME / "db", "--port", DATABASE_PORT]
    with serve(
        [*command, "--bind_ip", "127.0.0.1", "--nounixsocket"], DATABASE_PORT, HOME / "db.log"
    ):
        import atexit

        import fiftyone as fo
        from fiftyone.core.odm import database

        from fiftyone_sample_complexity._install import install_plugin

        fo.list_datasets()
        install_plugin()
        yield
        # At exit FiftyOne would wait half a minute for the server that has gone.
        atexit.unregister(database._delete_non_persistent_datasets_if_allowed)


@pytest.fixture(params=["vnni", "float32"])
def screen(request, monkeypatch):
    """Run a test on each way of multiplying codes, however few its rows and columns are."""
    monkeypatch.setattr(_blocks, "_MOST_DIRECT_WORK", 0)
    monkeypatch.setattr(_narrow, "_MOST_COLUMNS", 0)
    if request.param == "float32":
        monkeypatch.setattr(_device, "has_vnni", lambda: False)
    elif not _device.has_vnni():
        pytest.skip("This processor has no AVX512-VNNI.")


@pytest.fixture
def always_bounded(monkeypatch):
    """Sort rows and bound their tiles, however few they are."""
    monkeypatch.setattr(_bounds, "_ROWS_PER_COLUMN", 0)
    monkeypatch.setattr(_bounds, "_LEAST_ROWS", 1)
    monkeypatch.setattr(_blocks, "_MOST_DIRECT_WORK", 0)
    monkeypatch.setattr(_bounds.Bounds, "is_useful", lambda *_: True)
