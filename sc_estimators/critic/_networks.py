"""Several small networks on one input, held in one tensor so that they train as one."""

from __future__ import annotations

import math
from collections.abc import Sequence
from itertools import groupby

import torch

LINEAR = 0


class Networks:
    """Classifiers with one hidden layer of each of the `widths`, or else all `LINEAR`.

    Their first layers form one matrix, so the costly product is shared. Rows of the input run
    along the last axis of everything computed, which keeps a softmax over few classes fast.
    """

    def __init__(
        self,
        widths: Sequence[int],
        n_features: int,
        n_classes: int,
        values: torch.Tensor | None = None,
    ) -> None:
        self.widths, self.n_features, self.n_classes = tuple(widths), n_features, n_classes
        self.units = [width or n_classes for width in widths]
        """How many rows of the first layer each network has."""
        outputs = sum(self.units)
        self._runs = [(len(list(run)), width) for width, run in groupby(widths) if width != LINEAR]
        shapes: list[tuple[int, ...]] = [(outputs, n_features), (outputs, 1)]
        for count, width in self._runs:
            shapes += [(count, n_classes, width), (count, n_classes, 1)]
        sizes = list(map(math.prod, shapes))
        if values is None:  # On the host whatever torch's default, to be filled from its generator.
            values = torch.zeros(sum(sizes), dtype=torch.float32, device="cpu")
        self.values = values
        parts = map(torch.Tensor.view, self.values.split(sizes), shapes)
        self.weights, self.biases = next(parts), next(parts)
        self.heads = list(zip(parts, parts, strict=True))
        """The second layer's weights and biases, for each run of equal widths."""

    def like(self, values: torch.Tensor) -> Networks:
        """Networks of these shapes, over other values."""
        return Networks(self.widths, self.n_features, self.n_classes, values)

    def members(self) -> list[Networks]:
        """A copy of each network."""
        columns = [self.weights.split(self.units), self.biases.split(self.units)]
        columns += [
            [row for run in layer for row in run] for layer in zip(*self.heads, strict=True)
        ]
        values = (torch.cat([p.flatten() for p in parts]) for parts in zip(*columns, strict=True))
        return [
            Networks([width], self.n_features, self.n_classes, own)
            for width, own in zip(self.widths, values, strict=True)
        ]

    def forward(self, x: torch.Tensor, pace: float = 1) -> tuple[torch.Tensor, torch.Tensor]:
        """For `pace` times x: logits of shape (networks, classes, rows), and the hidden layer."""
        hidden = torch.addmm(self.biases, self.weights, x.T, alpha=pace)
        if not self.heads:
            return hidden.view(-1, self.n_classes, x.shape[0]), hidden
        inputs = zip(self.heads, self._by_run(hidden.relu_()), strict=True)
        return _joined([torch.baddbmm(b, w, part) for (w, b), part in inputs]), hidden

    def backward(
        self, x: torch.Tensor, hidden: torch.Tensor, slopes: torch.Tensor, out: Networks
    ) -> None:
        """Write the gradient into `out`, from the loss's `slopes` along the logits.

        autograd's bookkeeping would cost more than these products do.
        """
        if self.heads:
            by_run = slopes.split_with_sizes([count for count, _ in self._runs])
            inner = []
            for (w, _), (dw, db), slope, part in zip(
                self.heads, out.heads, by_run, self._by_run(hidden), strict=True
            ):
                torch.bmm(slope, part.mT, out=dw)
                torch.sum(slope, 2, keepdim=True, out=db)
                inner.append(torch.bmm(w.mT, slope).flatten(0, 1))
            slopes = torch.ops.aten.threshold_backward(_joined(inner), hidden, 0)
        slopes = slopes.view_as(hidden)
        torch.mm(slopes, x, out=out.weights)
        torch.sum(slopes, 1, keepdim=True, out=out.biases)

    def _by_run(self, hidden: torch.Tensor) -> list[torch.Tensor]:
        parts = hidden.split_with_sizes([count * width for count, width in self._runs])
        return [part.view(*run, -1) for part, run in zip(parts, self._runs, strict=True)]

    def __reduce__(self) -> tuple[type, tuple[object, ...]]:
        return Networks, (self.widths, self.n_features, self.n_classes, self.values.cpu())


def _joined(parts: list[torch.Tensor]) -> torch.Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]
