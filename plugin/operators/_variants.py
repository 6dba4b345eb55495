"""The operator that compares augmentations, or a change of classes."""

from __future__ import annotations

from typing import Any

from fiftyone.operators import types

from .._listing import load_run
from ..runs import AnalysisResults, our_runs
from ._forms import arguments, ask_for_radius, ask_for_run, flag
from ._measure import Measure


class CompareVariants(Measure):
    """Calls `compare_variants`. That needs torch, which is imported only once the form opens."""

    naming = (
        "compare_variants",
        "Compare augmentations or a class merge",
        "See what each would do to the clusters, the overlap and the size of model needed",
        "auto_fix_high",
    )

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        from sc_estimators.studies import AUGMENTATIONS
        from sc_estimators.theory._arguments import as_count

        from .._variants import MAX_SAMPLES

        ask_for_run(ctx, inputs, needs_labels=False)
        hint = "Each is applied to copies in memory"
        chosen = _several(inputs, "augmentations", "Augmentations", hint, AUGMENTATIONS)
        chosen.default = list(AUGMENTATIONS)
        if ctx.params.get("augmentations", AUGMENTATIONS):
            hint = "Each augmentation embeds so many, drawn at random"
            count = inputs.int(
                "max_samples", default=MAX_SAMPLES, label="Samples", description=hint
            )
            flag(count, ctx.params.get("max_samples"), lambda n: as_count(n, "Samples", least=2))
        elif not (ctx.params.get("merge") or ctx.params.get("drop")):
            chosen.invalid, chosen.error_message = True, "Choose these, or classes."
        if classes := _classes(ctx):
            hint = "Measured as one class. No label changes"
            merge = _several(inputs, "merge", "Classes to merge", hint, classes)
            if len(ctx.params.get("merge") or ()) == 1:
                merge.invalid, merge.error_message = True, "Choose two or more."
            _several(inputs, "drop", "Classes to drop", "No sample is deleted", classes)
        ask_for_radius(ctx, inputs, "eps", "Radius ε", "All variants are counted at this one")

    def measure(self, ctx: Any) -> AnalysisResults:
        from .._variants import compare_variants

        classes = _classes(ctx)
        merge, drop = (
            [classes.get(name, name) for name in ctx.params.get(entry) or ()]
            for entry in ("merge", "drop")
        )
        given = arguments(ctx, "augmentations", "max_samples", "eps")
        return compare_variants(merge=[merge] if merge else None, drop=drop or None, **given)


def _several(inputs: types.Object, name: str, label: str, hint: str, values: Any) -> types.Property:
    view = types.DropdownView(multiple=True)
    for value in values:
        view.add_choice(value, label=value)
    return inputs.list(name, types.String(), label=label, description=hint, view=view)


def _classes(ctx: Any) -> dict[str, Any]:
    """The chosen run's classes, by their text. Before the first run, none is known."""
    if (key := ctx.params.get("run")) not in our_runs(ctx.dataset):
        return {}
    return {str(name): name for name in load_run(ctx.dataset, key).classes}
