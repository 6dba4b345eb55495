"""The command `sample-complexity`. FiftyOne is imported late, so that `--help` is instant."""

from __future__ import annotations

import argparse
import socket
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any


def _radius(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor 'auto'") from None


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sample-complexity",
        description="Find how few samples can stand for a dataset, and which classes overlap.",
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    install = commands.add_parser("install", help="register the plugin with FiftyOne")
    install.add_argument(
        "--database-only", action="store_true", help="only make sure that FiftyOne has a MongoDB"
    )
    install.set_defaults(command=_install)
    doctor = commands.add_parser("doctor", help="show the back ends in use, and check the GPU")
    doctor.set_defaults(command=_doctor)

    # Options that are not given stay absent, so that the SDK's defaults are the only ones.
    shared = argparse.ArgumentParser(add_help=False, argument_default=argparse.SUPPRESS)
    labels = shared.add_mutually_exclusive_group()
    labels.add_argument("--label-field", metavar="FIELD", help="the field that holds the classes")
    labels.add_argument(
        "--no-labels", dest="label_field", action="store_const", const=None, help="use no labels"
    )
    shared.add_argument("--embeddings", metavar="FIELD", help="use this field's vectors")
    shared.add_argument("--model", help="dinov2-small, pixels, a timm name or torchvision/NAME")
    size = shared.add_mutually_exclusive_group()
    size.add_argument("--eps", type=_radius, help="the radius of a cluster, or auto")
    size.add_argument("--n-clusters", type=int, metavar="K", help="find the radius that keeps K")
    shared.add_argument("--copy-eps", type=_radius, help="the radius of near-copies, or auto")
    shared.add_argument("--metric", help="euclidean, cosine, or another of scikit-learn's")
    shared.add_argument("--effort", type=float, help="scales the search for fewer clusters")
    shared.add_argument(
        "--capacity", action="store_true", help="also probe how big a model must be"
    )
    shared.add_argument("--key", help="the run to create or replace")
    shared.add_argument("--device", help="auto, cpu or cuda")
    shared.add_argument("--n-jobs", type=int, metavar="N", help="threads; -1 is all cores")
    shared.add_argument("--max-memory", metavar="SIZE", help="for clustering, such as 4GiB")
    shared.add_argument("--no-app", action="store_true", help="print the summary and exit")
    shared.add_argument("--address", help="the address that the App listens on")
    shared.add_argument("--port", type=int, help="the App's port")

    analyze = commands.add_parser("analyze", parents=[shared], help="analyze a folder or dataset")
    analyze.add_argument("target", metavar="FOLDER_OR_DATASET")
    analyze.set_defaults(command=_analyze)
    demo = commands.add_parser(
        "demo", parents=[shared], help="analyze scikit-learn's digits, or a folder"
    )
    demo.add_argument("target", metavar="FOLDER", nargs="?")
    demo.set_defaults(command=_demo)
    return parser


def _install(database_only: bool) -> None:
    from ._install import PLUGIN_NAME, ensure_database, install_plugin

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
    from ._report import printable
    from ._vectors import vector_fields

    ensure_database()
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
    if not no_app:
        session = fo.launch_app(dataset, address=address, port=port)
        print(f"\nThe App is at {session.url}. Press Ctrl-C to stop.", flush=True)
        session.wait(-1)


def _open(target: str) -> Any:
    """The dataset that `target` names, or that holds the folder that it names."""
    import fiftyone as fo

    from ._folders import folder_of, load_folder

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
    return load_folder(folder)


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


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and return its exit status."""
    options = vars(_parser().parse_args(arguments))
    try:
        options.pop("command")(**options)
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
