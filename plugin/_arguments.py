"""What the command `sample-complexity` accepts."""

from __future__ import annotations

import argparse
from typing import Any


def _radius(text: str) -> float | str:
    try:
        return text if text == "auto" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither a number nor 'auto'") from None


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="sample-complexity",
        description="Find how few samples can stand for a dataset, and which classes overlap.",
    )
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    install = commands.add_parser("install", help="register the plugin with FiftyOne")
    install.add_argument(
        "--database-only", action="store_true", help="only make sure that FiftyOne has a MongoDB"
    )
    commands.add_parser("doctor", help="show the back ends in use, and check the GPU")

    # Options that are not given stay absent, so that the SDK's defaults are the only ones.
    quiet: dict[str, Any] = {"add_help": False, "argument_default": argparse.SUPPRESS}
    files = argparse.ArgumentParser(**quiet)
    files.add_argument("--report", metavar="FILE", help="write the findings and plots as HTML")
    files.add_argument("--csv", metavar="FILE", help="write each sample's results")
    files.add_argument("--no-thumbnails", action="store_true", help="keep images out of the report")
    files.add_argument("--overwrite", action="store_true", help="replace those files if they exist")
    machine = argparse.ArgumentParser(**quiet)
    machine.add_argument("--device", help="auto, cpu or cuda")
    machine.add_argument("--n-jobs", type=int, metavar="N", help="threads; -1 is all cores")
    stored = argparse.ArgumentParser(**quiet)
    stored.add_argument("target", metavar="FOLDER_OR_DATASET")
    stored.add_argument("--key", help="the run, if there are several")

    shared = argparse.ArgumentParser(**quiet)
    labels = shared.add_mutually_exclusive_group()
    labels.add_argument("--label-field", metavar="FIELD", help="the field that holds the classes")
    labels.add_argument(
        "--no-labels", dest="label_field", action="store_const", const=None, help="use no labels"
    )
    shared.add_argument(
        "--patches-field", metavar="FIELD", help="measure this field's objects or clips, or frames"
    )
    shared.add_argument(
        "--embeddings", metavar="FIELD", help="use this field's or similarity index's vectors"
    )
    shared.add_argument(
        "--model", help="dinov2-small, pixels, a timm or zoo name, or torchvision/NAME"
    )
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
    shared.add_argument("--max-memory", metavar="SIZE", help="for clustering, such as 4GiB")
    shared.add_argument("--no-app", action="store_true", help="print the summary and exit")
    shared.add_argument("--address", help="the address that the App listens on")
    shared.add_argument("--port", type=int, help="the App's port")

    parents = [shared, machine, files]
    analyze = commands.add_parser("analyze", parents=parents, help="analyze a folder or dataset")
    analyze.add_argument("target", metavar="FOLDER_OR_DATASET")
    demo = commands.add_parser(
        "demo", parents=parents, help="analyze scikit-learn's digits, or a folder"
    )
    demo.add_argument("target", metavar="FOLDER", nargs="?")
    commands.add_parser(
        "update", parents=[stored, machine, files], help="take changed samples into a run"
    )
    commands.add_parser(
        "export", parents=[stored, files], help="write a stored run's report or CSV"
    )
    paper = commands.add_parser(
        "reproduce",
        parents=[machine],
        argument_default=argparse.SUPPRESS,
        help="rerun the paper's experiments",
    )
    paper.add_argument(
        "names", metavar="NAME", nargs="*", help="table1 to 4, figure1 to 5, claim or tradeoff"
    )
    paper.add_argument(
        "--data", metavar="FOLDER", action="append", help="read data sets here, and download none"
    )
    paper.add_argument("--out", metavar="FOLDER", help="for the report and the cache")
    paper.add_argument("--quick", action="store_true", help="only check that everything runs")
    return parser
