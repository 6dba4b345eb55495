"""An experiment's part of the report, and its tables."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from .. import VariantComparison

# Each is a paragraph, a DataFrame or a matplotlib figure.
Section = list[Any]

_HEADINGS = {
    "clusters": "Clusters",
    "lower_bound": "Lower bound",
    "max_clique": "Clique number",
    "tree_nodes": "Nodes",
    "tree_leaves": "Leaves",
    "forest_size": "Trees needed",
    "forest_accuracy": "Forest, %",
    "mlp_width": "Width needed",
    "mlp_accuracy": "MLP, %",
    "overlap": "Overlap",
    "loss": "Loss",
    "dispersity": "Dispersity by modes",
    "loss_dispersity": "Dispersity by loss",
    "cluster_dispersity": "Dispersity by clusters",
}
_PER_CLASS = ["clusters", "lower_bound"]


def heading(column: str) -> str:
    return _HEADINGS.get(column, column)


def in_paper_units(found: VariantComparison) -> pd.DataFrame:
    """A comparison's table, with clusters as the mean of the classes, and accuracy in percent."""
    table = found.table.copy()
    table[_PER_CLASS] = table[_PER_CLASS].div(table["classes"], axis=0)
    table[table.filter(like="accuracy").columns] *= 100
    return table


def beside(ours: pd.DataFrame, papers: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """These columns of ours as text, with the paper's figure in brackets where it has one."""
    table = ours[list(columns)].map(number)
    for (row, column), value in papers.stack().dropna().items():
        if row in table.index and column in table:
            table.loc[row, column] += f" ({value:,g})"
    return table


def orderings(
    runs: list[pd.DataFrame], papers: pd.DataFrame, pairs: Iterable[tuple[str, str]]
) -> pd.DataFrame:
    """For each two variants, whether our runs put them in the paper's order, column by column."""

    def verdict(first: str, second: str, column: str) -> str:
        lead = papers.loc[first, column] - papers.loc[second, column]
        agreeing = sum(
            lead * (run.loc[first, column] - run.loc[second, column]) > 0 for run in runs
        )
        outcome = {0: "fails", len(runs): "holds"}.get(
            agreeing, f"holds in {agreeing} of {len(runs)}"
        )
        return f"{'more' if lead > 0 else 'less'}: {outcome}"

    rows = {f"{a} against {b}": {c: verdict(a, b, c) for c in papers} for a, b in pairs}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("The paper's ordering")


def agreement(found: VariantComparison, columns: Iterable[str]) -> Mapping[str, str]:
    """The rank correlation of clusters with each column, and its interval."""

    def text(column: str) -> str:
        rho, low, high = found.correlation(column)
        return "constant" if pd.isna(rho) else f"{rho:.2f} ({low:.2f} to {high:.2f})"

    return {column: text(column) for column in columns}


def number(value: Any) -> str:
    """A cell, with fewer decimals the larger it is."""
    if isinstance(value, str):
        return value
    if pd.isna(value):
        return ""
    decimals = 3 - sum(abs(value) >= step for step in (1, 10)) if isinstance(value, float) else 0
    return f"{value:,.{decimals}f}"


def markdown(table: pd.DataFrame) -> str:
    names = [str(table.index.name or "").replace("variant", "Variant"), *map(heading, table)]
    rows = [map(number, row) for row in table.itertuples()]
    return "\n".join(f"| {' | '.join(row)} |" for row in [names, ["---"] * len(names), *rows])
