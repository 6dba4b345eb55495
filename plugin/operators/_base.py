"""What all our operators have: a name, a form that is checked before Execute, and a button."""

from __future__ import annotations

from typing import Any, ClassVar

import fiftyone.operators as foo
from fiftyone.operators import types

from ._forms import flag_stale_choices, refuse


class Operator(foo.Operator):
    """A subclass gives its `naming`, and the entries of its form."""

    naming: tuple[str, str, str, str]
    """The operator's name, label, description and icon."""
    settings: ClassVar[dict[str, bool]] = {}
    """The rest of its `OperatorConfig`."""
    has_form = True

    def ask(self, ctx: Any, inputs: types.Object) -> None:
        """Add the form's entries. A ValueError is shown in place of the rest."""

    @property
    def config(self) -> foo.OperatorConfig:
        naming = dict(zip(("name", "label", "description", "icon"), self.naming, strict=True))
        return foo.OperatorConfig(**naming, dynamic=self.has_form, **self.settings)

    def resolve_input(self, ctx: Any) -> types.Property | None:
        if not self.has_form:
            return None
        inputs = types.Object()
        try:
            self.ask(ctx, inputs)
        except ValueError as error:
            refuse(inputs, str(error))
        if ctx.prompt_id:  # A program may give whatever the SDK takes, offered or not.
            flag_stale_choices(ctx, inputs)
        return types.Property(inputs, view=types.View(label=self.config.label))

    def button(self, prompt: bool) -> types.Placement:
        """The operator's button above the grid."""
        button = types.Button(label=self.config.label, icon=self.config.icon, prompt=prompt)
        return types.Placement(types.Places.SAMPLES_GRID_SECONDARY_ACTIONS, button)
