"""A run's findings in plain words, for the terminal and the App."""

from __future__ import annotations

from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ._curation_report import curation_findings

if TYPE_CHECKING:
    from .runs import AnalysisResults

_MAX_CLASSES = 20
_MAX_EXAMPLES = 5


def printable(value: Any) -> str:
    """A user's text with control characters spelled out, so that a terminal cannot obey them."""
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in str(value))


def findings(results: AnalysisResults) -> list[str]:
    """The main answers, a sentence each."""
    total, kept = results.n_samples, results.n_clusters
    bound = results.lower_bound
    lines = [
        f"{kept:,} of {total:,} {results.noun} ({kept / total:.0%}) stand for all of them at "
        f"ε = {results.eps:.3g}. "
        + (f"No grouping has fewer than {bound:,}." if bound < kept else "No grouping has fewer."),
        f"Near-copies of another {results.config.place.singular} "
        f"(closer than {results.copy_eps:.3g}): "
        f"{results.n_near_copies:,}.",
    ]
    if results.conflict_ids:
        lines.append(
            f"{results.noun.capitalize()} with a near-copy under another label: "
            f"{len(results.conflict_ids):,}."
        )
    if results.overlap is not None:
        first, second = np.triu_indices(len(results.classes), 1)
        overlaps = np.array(results.overlap)[first, second]
        pairs = [
            f"{results.classes[first[p]]} and {results.classes[second[p]]} ({overlaps[p]:.2f})"
            for p in np.argsort(-overlaps)[:3]
            if np.isfinite(overlaps[p])
        ]
        if pairs:
            lines.append(f"Most overlap (0 is separable, 1 is alike): {'; '.join(pairs)}.")
    further = *_dispersity(results), *_capacity(results), *curation_findings(results)
    return list(map(printable, [*lines, *further]))


def _dispersity(results: AnalysisResults) -> list[str]:
    table = results.per_class
    values = zip(table["class"], table.get("dispersity", []), strict=False)
    ranked = sorted(((name, value) for name, value in values if value), key=lambda pair: -pair[1])
    field = (results.overlap_options or {}).get("group_field")
    subject = "fall into separate modes" if field is None else f"differ most by {field}"
    listed = "; ".join(f"{name} ({value:.2f})" for name, value in ranked[:3])
    more = f"; and {len(ranked) - 3:,} more" if len(ranked) > 3 and field is None else ""
    return [f"Classes that {subject} (1 is fully apart): {listed}{more}."] if ranked else []


def _capacity(results: AnalysisResults) -> list[str]:
    """How big a model is needed, if that was probed."""
    found, fewer, noun = results.capacity, results.dominating_capacity, results.noun
    if found is None:
        return []
    lines = [f"A tree that fits the labelled {noun} has {found['tree_nodes']:,} nodes."]
    if found["best_family"] is None:
        return lines
    models = "; ".join(_model(found, family) for family in found["min_capacity"])
    lines[0] += f" Smallest models near their best held-out accuracy: {models}."
    sizes, accuracies = (found["learning_curve"][name] for name in ("n_train", "accuracy"))
    if len(sizes) > 1:
        lines.append(
            f"From {sizes[-2]:,} training {noun} to {sizes[-1]:,}, accuracy went from "
            f"{accuracies[-2]:.1%} to {accuracies[-1]:.1%}."
        )
    if fewer is not None:
        lines.append(
            f"On dominating {noun} alone ({fewer['n_train']:,} of {found['n_train']:,} to train "
            f"on): {fewer['tree_nodes']:,} nodes; {_model(fewer, found['best_family'])}."
        )
    return lines


def _model(found: dict[str, Any], family: str) -> str:
    curves, capacity = found["curves"], found["min_capacity"][family]
    models = list(zip(curves["family"], curves["capacity"], strict=True))
    row = models.index((family, capacity))
    names = {"forest": f"a forest of {capacity}", "mlp": f"an MLP of width {capacity}"}
    is_last = row + 1 == len(models) or models[row + 1][0] != family
    return (
        f"{names.get(family, f'{family} at {capacity}')}{', the largest tried' * is_last} "
        f"({curves['accuracy'][row]:.1%}, from {curves['low'][row]:.1%} to "
        f"{curves['high'][row]:.1%})"
    )


def notes(results: AnalysisResults) -> list[str]:
    """What was left out or could not be measured."""
    lines = []
    if not results.finished:
        lines.append("This run is unfinished: its fields and tags are incomplete. Run it again.")
    lines += _update(results)
    if results.config.label_field is None:
        lines.append("No labels were used, so there is no class overlap.")
    elif results.n_unlabelled:
        lines.append(
            f"Unlabelled, so clustered apart and left out of overlap: {results.n_unlabelled:,}."
        )
    if logits := (results.overlap_options or {}).get("logits"):
        lines.append(f"Overlap is that of the logits in {logits}: too low if the model saw these.")
    lines += _some(results.overlap_notes)
    if results.capacity is not None:
        lines += [*results.capacity["notes"], results.capacity["bounds"]["meaning"][0]]
    lines += _some((results.variants or {}).get("notes", []))
    if results.left_out:
        lines.append(f"Left out: {len(results.left_out):,}.")
        item = results.config.place.singular.capitalize()
        examples = islice(results.left_out.items(), _MAX_EXAMPLES)
        lines += _some([f"{item} {key}: {why}" for key, why in examples], len(results.left_out))
    return list(map(printable, lines))


def _update(results: AnalysisResults) -> list[str]:
    if (update := results.last_update) is None:
        return []
    line = (
        f"The last update went from {update['before']:,} to {results.n_samples:,} "
        f"{results.noun}, of which {update['kept']:,} kept their cluster."
    )
    lacking = [
        name
        for name in update["dropped"]
        if getattr(results, name, None) is None and name not in results.config.fields
    ]
    return [f"{line} Measure again: {', '.join(lacking)}." if lacking else line]


def destination(results: AnalysisResults) -> str:
    """Where the answers were written."""
    config = results.config
    source = config.vector_source or "an array"
    slices = f", on the slice {' and '.join(config.slices)}" if config.slices else ""
    tag = f"Dominating {results.noun} are tagged {config.tag!r}. " if config.tag else ""
    labels = "" if config.label_field is None else f" and labels from {config.label_field}"
    return printable(
        f"Run {results.key!r}{slices}, with vectors from {source}{labels}. {tag}"
        f"Fields: {', '.join(config.fields.values())}."
    )


def class_table(results: AnalysisResults) -> list[dict[str, str]]:
    """A row of text for each class; of many, those that overlap most."""
    table = results.per_class
    rows = [dict(zip(table, values, strict=True)) for values in zip(*table.values(), strict=True)]
    if len(rows) > _MAX_CLASSES:
        rows = sorted(rows, key=lambda row: -(row.get("overlap") or 0))[:_MAX_CLASSES]
    texts = []
    for row in rows:
        text = {
            "class": "(no label)" if row["class"] is None else printable(row["class"]),
            results.noun: f"{row['samples']:,}",
            "dominating": f"{row['clusters']:,}",
            "near-copies": f"{row['near_copies']:,}",
        }
        if "overlap" in row:
            is_scored = row["overlap"] is not None
            text["overlap"] = f"{row['overlap']:.2f}" if is_scored else "-"
            text["with"] = printable(row["overlaps_with"]) if is_scored else "-"
        if "dispersity" in row:
            text["dispersity"] = "-" if row["dispersity"] is None else f"{row['dispersity']:.2f}"
        texts.append(text)
    if len(texts) < len(table["class"]):
        texts.append(
            dict.fromkeys(texts[0], "") | {"class": f"({len(table['class']) - len(texts):,} more)"}
        )
    return texts


def describe(results: AnalysisResults) -> str:
    """The whole report as text."""
    rows = class_table(results)
    table = pd.DataFrame(rows).to_string(index=False) if len(rows) > 1 else ""
    parts = ["\n".join(findings(results)), table, "\n".join(notes(results)), destination(results)]
    return "\n\n".join(filter(None, parts))


def _some(lines: list[str], total: int | None = None) -> list[str]:
    more = (total or len(lines)) - _MAX_EXAMPLES
    return [*lines[:_MAX_EXAMPLES], f"... and {more:,} more."] if more > 0 else lines
