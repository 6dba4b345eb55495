"""Make FiftyOne ready: give it a database program, and show it the plugin."""

from __future__ import annotations

import json
import shutil
from importlib.metadata import metadata, requires
from pathlib import Path
from typing import Any

import fiftyone as fo
from fiftyone.constants import FIFTYONE_DB_BIN_DIR
from fiftyone.core.service import DatabaseService

from . import PLUGIN_NAME

_DISTRIBUTION = "fiftyone-sample-complexity"


def manifest() -> dict[str, Any]:
    """The plugin's `fiftyone.yml`. The repository's copy is not part of a wheel."""
    from .operators import OPERATORS
    from .panel import SampleComplexityPanel

    package = metadata(_DISTRIBUTION)
    return {
        "name": PLUGIN_NAME,
        "type": "plugin",
        "version": package["Version"],
        "description": package["Summary"],
        "fiftyone": {"version": ">=1.22.1"},
        "py_entry": "plugin/__init__.py",
        "operators": [operator().config.name for operator in OPERATORS],
        "panels": [SampleComplexityPanel().config.name],
    }


def install_plugin() -> Path:
    """Write a manifest, the requirements and the entry file for FiftyOne; return their folder."""
    folder = Path(fo.config.plugins_dir, PLUGIN_NAME)
    if (folder / "pyproject.toml").exists():  # A copy of the repository, which may hold edits.
        return folder
    (folder / "plugin").mkdir(parents=True, exist_ok=True)
    shutil.copyfile(Path(__file__).with_name("__init__.py"), folder / "plugin" / "__init__.py")
    (folder / "fiftyone.yml").write_text(json.dumps(manifest(), indent=2))  # JSON is YAML.
    needed = [line for line in requires(_DISTRIBUTION) or () if "extra ==" not in line]
    (folder / "requirements.txt").write_text("".join(f"{line}\n" for line in needed))
    return folder


def ensure_database() -> Path | None:
    """Link the `mongod` on PATH, which FiftyOne ignores, if it has no other; return that one."""
    own = Path(FIFTYONE_DB_BIN_DIR, DatabaseService.MONGOD_EXE_NAME)
    if fo.config.database_uri or own.is_file():
        return None
    found = shutil.which("mongod")
    if found is None:
        raise ValueError(
            "FiftyOne has no MongoDB, and there is no `mongod` on PATH. Install one, for example "
            "with `conda install -c conda-forge mongodb`, and run `sample-complexity install`; "
            "or set FIFTYONE_DATABASE_URI to a running server."
        )
    program = Path(found).resolve()
    own.parent.mkdir(exist_ok=True)
    own.unlink(missing_ok=True)  # It can only be a link to a program that has gone.
    own.symlink_to(program)
    return program
