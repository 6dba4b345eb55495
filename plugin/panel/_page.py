"""One drawing of the panel: what it shows, and the widgets that its tabs are made of."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

from fiftyone.operators import types

from ..operators._running import verbatim
from ..runs import AnalysisResults


@dataclass
class Page:
    """Widgets are added to `box`. The App keeps their values in its state, under `path`."""

    panel: Any
    ctx: Any
    box: types.Object
    results: AnalysisResults = None  # type: ignore[assignment]  # Only the frame does without.
    path: str = ""

    def value(self, name: str, default: Any = None) -> Any:
        found = self.ctx.panel.get_state(self.path + name)
        return default if found is None else found

    def row(self, name: str) -> Page:
        """A line of widgets that wraps."""
        # Each child would otherwise take the full width.
        fit = {"grid": {"sx": {"&& > *": {"width": "auto", "maxWidth": "100%"}}}}
        return self.part(name, align_y="center", componentsProps=fit)

    def part(self, name: str, **view: Any) -> Page:
        return replace(self, box=self.box.grid(name, **view), path=f"{self.path}{name}.")

    def text(self, text: str, **style: Any) -> None:
        """Plain text, which the App never reads as Markdown."""
        wrapping = {"text": {"style": {"overflowWrap": "anywhere"}}}
        style = {"color": "text.primary", "padding": 0, "line_height": 1.45} | style
        view = types.TextView(title=text, componentsProps=wrapping, **style)
        self.box.str(_free_name(self.box), view=view)

    def heading(self, title: str, explanation: str) -> None:
        pair = self.part(_free_name(self.box), orientation="vertical", columns=1, gap=0.25, pt=1)
        pair.text(title, bold=True, font_size="1.05rem")
        pair.text(explanation, color="text.secondary", font_size="0.95rem")

    def warn(self, text: str) -> None:
        self.box.view(_free_name(self.box), types.Warning(label=verbatim(text)))

    def button(self, label: str, event: Any, params: Any = None, **view: Any) -> None:
        view = {"variant": "outlined", "label": label} | view
        self.box.btn(_free_name(self.box), on_click=event, params=params, **view)

    def offer(self, label: str, operator: str, view: Any = None, **params: Any) -> None:
        """A button that opens an operator's form for this run."""
        self.prompt(label, operator, {"run": self.results.key, **params}, **(view or {}))

    def prompt(self, label: str, operator: str, given: Any = None, **view: Any) -> None:
        """A button that opens an operator's form, with the `given` values in it."""
        request = {"operator": operator, "given": given or {}}
        self.button(label, self.panel.on_prompt, request, **view)

    def choose(self, name: str, choices: dict[str, str]) -> str:
        """Add a dropdown, and return its value: at the start, its first choice."""
        chosen = self.value(name) if self.value(name) in choices else next(iter(choices))
        if self.value(name) != chosen:  # The App would keep a choice that has gone.
            self.ctx.panel.set_state(self.path + name, chosen)
        view = types.DropdownView()
        for value, label in choices.items():
            view.add_choice(value, label=label)
        self.box.str(name, default=chosen, view=view, on_change=self.panel.on_load)
        return chosen


def _free_name(box: types.Object) -> str:
    return f"w{len(box.properties)}"
