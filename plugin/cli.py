"""The command `sample-complexity`. FiftyOne is imported late, so that `--help` is instant."""

from __future__ import annotations

import socket
import sys
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from . import PLUGIN_NAME
from ._arguments import make_parser


def _install(database_only: bool) -> None:
    from ._install import ensure_database, install_plugin

    if not database_only:
        print(f"Installed {PLUGIN_NAME} in {install_plugin()}")
    if (program := ensure_database()) is not None:
        print(f"FiftyOne now uses {program}")


def _doctor() -> None:
    from sc_estimators._backends import describe_backends

    lines, is_well = describe_backends()
    for part, line in lines.items():
        print(f"{part:<11}{line}")
    if not is_well:
        raise ValueError("A GPU library failed its check, so device='auto' uses the CPU for it.")


def _reproduce(**options: Any) -> None:
    from sc_estimators.studies.paper import reproduce

    report = reproduce(verbose=sys.stderr.isatty(), **options)
    print(f"{report.read_text(encoding='utf-8')}\nWrote {report}")


def _demo(target: str | None, **options: Any) -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        options["no_app"] = True
    if target is None:
        from ._digits import write_digits

        # Pixels tell such small digits apart well, and need no download.
        target, options = str(write_digits()), {"model": "pixels", **options}
    _analyze(target, **options)


def _analyze(
    target: str,
    no_app: bool = False,
    address: str | None = None,
    port: int | None = None,
    **options: Any,
) -> None:
    import fiftyone as fo

    from ._analysis import analyze
    from ._install import ensure_database
    from ._items import vector_fields
    from ._report import printable

    ensure_database()
    write_files = _file_writer(options)
    # In a container FiftyOne would otherwise serve the images on every interface.
    address = address or fo.config.default_app_address
    port = None if no_app else _app_port(address, port, fo.config.default_app_port)
    before = fo.list_datasets()
    dataset = _open(target)
    try:
        results = analyze(dataset, verbose=sys.stderr.isatty(), **options)
    except ValueError:
        if dataset.name not in before and not vector_fields(dataset):
            dataset.delete()  # Bad input leaves nothing behind.
        raise
    print(f"Dataset {printable(dataset.name)}\n\n{results}", flush=True)
    write_files(results)
    if not no_app:
        session = fo.launch_app(dataset, address=address, port=port)
        print(f"\nThe App is at {session.url}. Press Ctrl-C to stop.", flush=True)
        session.wait(-1)


def _update(target: str, key: str | None = None, **options: Any) -> None:
    from ._folders import load_folder
    from ._install import ensure_database
    from ._listing import load_run, meant_run
    from ._report import printable
    from ._updating import update_run

    ensure_database()
    write_files, dataset = _file_writer(options), _open(target, load=False)
    key = load_run(dataset, meant_run(dataset, key)).key
    if (folder := Path(target).expanduser()).is_dir():
        load_folder(folder)
    results = update_run(dataset, key, verbose=sys.stderr.isatty(), **options)
    print(f"Dataset {printable(dataset.name)}\n\n{results}", flush=True)
    write_files(results)


def _export(target: str, key: str | None = None, **options: Any) -> None:
    if not {"report", "csv"} & options.keys():
        raise ValueError("Name what to write, with --report FILE, --csv FILE or both.")
    from ._install import ensure_database
    from ._listing import load_run, meant_run

    ensure_database()
    write_files, dataset = _file_writer(options), _open(target, load=False)
    write_files(load_run(dataset, meant_run(dataset, key)))


def _file_writer(options: dict[str, Any]) -> Callable[[Any], None]:
    """Take the files' options out of `options`, and check them before any long work."""
    from ._report import printable
    from .export import check_destination, export_csv, export_report

    overwrite, thumbnails = options.pop("overwrite", False), not options.pop("no_thumbnails", False)
    exports: dict[str, Callable[..., Path]] = {
        "report": partial(export_report, thumbnails=thumbnails),
        "csv": export_csv,
    }
    paths = {n: check_destination(options.pop(n), overwrite) for n in exports if n in options}
    if len(set(paths.values())) < len(paths):
        raise ValueError("--report and --csv name the same file.")

    def write(results: Any) -> None:
        for name, path in paths.items():
            exports[name](results, path, overwrite=overwrite, verbose=sys.stderr.isatty())
            print(f"Wrote {printable(path)}", flush=True)

    return write


def _open(target: str, load: bool = True) -> Any:
    """The dataset that `target` names, or that holds the folder that it names.

    With `load`, the folder's new images are added first.
    """
    import fiftyone as fo

    from ._folders import dataset_from, folder_of, load_folder

    folder = Path(target).expanduser()
    named = fo.load_dataset(target) if fo.dataset_exists(target) else None
    if not folder.is_dir():
        if named is None:
            raise ValueError(f"{target!r} is neither a folder nor a FiftyOne dataset.")
        return named
    if named is not None and folder_of(named) != folder.resolve():
        raise ValueError(
            f"{target!r} names both a folder and another dataset. Write ./{target} for the "
            "folder, or run from another directory for the dataset."
        )
    if (dataset := load_folder(folder) if load else dataset_from(folder.resolve())) is None:
        raise ValueError(f"The folder {target!r} has not been analyzed.")
    return dataset


def _app_port(address: str, wanted: int | None, usual: int) -> int:
    """The port that the user wants, which must be free; or else the usual one, or any."""
    try:
        probe = socket.create_server((address, usual if wanted is None else wanted))
    except (OSError, OverflowError) as error:
        if wanted is not None:
            raise ValueError(f"The App cannot use port {wanted}: {error}") from error
        probe = socket.create_server((address, 0))
    with probe:
        return int(probe.getsockname()[1])


_COMMANDS: dict[str, Callable[..., None]] = {
    "install": _install,
    "doctor": _doctor,
    "analyze": _analyze,
    "demo": _demo,
    "update": _update,
    "export": _export,
    "reproduce": _reproduce,
}


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(make_parser().parse_args(arguments))
    try:
        _COMMANDS[options.pop("command")](**options)
    except ModuleNotFoundError as error:
        if error.name != "fiftyone":
            raise
        print("error: FiftyOne is not installed. Run `pip install fiftyone`.", file=sys.stderr)
        return 1
    except (ValueError, OSError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0
