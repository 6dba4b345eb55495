"""What a run's curation measures found, in plain words."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import pandas as pd

if TYPE_CHECKING:
    from .runs import AnalysisResults

_VARIANT = {
    "samples": "{:,}",
    "tree_nodes": "a tree of {:,.0f} nodes",
    "mlp_accuracy": "an MLP at {:.1%}",
    "max_overlap": "overlap up to {:.2f}",
}


def curation_findings(results: AnalysisResults) -> Iterator[str]:
    """A sentence or two for each measure that the run has."""
    fields = results.config.fields
    if found := results.coreset:
        yield f"Selected for the budget: {found['n_selected']:,}, the lowest in {fields['rank']}."
    if found := results.budget_curve:
        yield _budgets(pd.DataFrame(found["curve"]))
    if found := results.conflicts:
        yield (
            f"With a neighbour under another label (closer than {found['eps']:.3g}): "
            f"{found['n_listed']:,}. Of those, {found['n_outvoted']:,} are outvoted: the highest "
            f"in {fields['conflict']}."
        )
    if "hardness" in fields:
        yield f"The hardest are the highest in {fields['hardness']}."
    if found := results.splits:
        yield _splits(found)
    if found := results.made_splits:
        parts = map("{} ({:,})".format, found["tag"], found["samples"])
        yield f"Tagged as splits with no near-copy between them: {'; '.join(parts)}."
    if found := results.saturation:
        yield _saturation(found, results.config.place.singular)
    if found := results.variants:
        yield from _variants(found)


def _variants(found: dict[str, Any]) -> Iterator[str]:
    table = pd.DataFrame(found["table"])
    yield f"Variants at ε = {found['eps']:.3g}, with vectors from {found['vectors'] or 'an array'}:"
    for row in table.to_dict("records"):
        parts = [
            form.format(row[name]) for name, form in _VARIANT.items() if pd.notna(row.get(name))
        ]
        yield f"{row['variant']}: {row['clusters']:,} clusters of {', '.join(parts)}."


def _budgets(curve: pd.DataFrame) -> str:
    shown = curve.iloc[:-1:2] if len(curve) > 4 else curve
    parts = [
        f"{row.n_train:,}: {row.coreset:.1%} against {row.random:.1%}"
        + (", within noise" if row.gain_low <= 0 <= row.gain_high else "")
        for row in shown.itertuples()
    ]
    last = curve.iloc[-1]
    end = f" With {last.n_train:,.0f}: {last.coreset:.1%}." if len(shown) < len(curve) else ""
    return f"Held-out accuracy by budget, selected against random: {'; '.join(parts)}.{end}"


def _splits(found: dict[str, Any]) -> str:
    line = (
        f"Of {found['n_test']:,} in the test split, {found['n_leaked']:,} have a near-copy in "
        f"training (closer than {found['copy_eps']:.3g}), and {found['n_uncovered']:,} are unlike "
        f"all of it (none closer than {found['eps']:.3g}, or a class that it lacks)."
    )
    least = _ranked(found["coverage"], "test_covered")[:3]
    return f"{line} Least covered: {'; '.join(least)}." if len(least) > 1 else line


def _saturation(found: dict[str, Any], item: str) -> str:
    line = (
        f"The next {item} is new (none of its class closer than {found['eps']:.3g}) with a chance "
        f"of {found['new_chance']:.0%}."
    )
    ranked = _ranked(found["per_class"], "new_chance")
    return f"{line} Highest: {ranked[-1]}. Lowest: {ranked[0]}." if len(ranked) > 1 else line


def _ranked(table: dict[str, list[Any]], column: str) -> list[str]:
    """The named classes that have a share in `column`, with it, by rising share."""
    pairs = [
        pair for pair in zip(table[column], table["class"], strict=True) if all(map(pd.notna, pair))
    ]
    return [f"{name} ({share:.0%})" for share, name in sorted(pairs, key=lambda pair: pair[0])]
