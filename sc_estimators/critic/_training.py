"""The one training loop, for the critics of all folds and for the probe's MLPs of all widths."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from itertools import cycle
from typing import Any

import torch
from torch.optim.adam import adam

from .._device import has_bfloat16
from .._resources import check_room
from ._calibration import MAX_NOISE
from ._decay import STEPS_BETWEEN, decay
from ._haste import Haste
from ._networks import Networks

_MIN_BATCH, _MAX_BATCH, _BATCHES = 256, 1024, 96
_FIRST_LAYER_RATE, _RATE = 0.06, 0.01
# Few columns suggest a winding border, which takes large weights: the rate grows by this over d.
# Much above 0.04, units die.
_RATE_FOR_FEW = 0.06
_MAX_STEPS, _MAX_EPOCHS = 2000, 20
_FIRST_CHECK, _CHECK_GROWTH = 8, 1.4
# With fewer columns, the products are cheap, and each column's precision counts.
_BFLOAT16_COLUMNS = 128

Batch = tuple[torch.Tensor, torch.Tensor, torch.Tensor]


def train(
    widths: Sequence[int],
    features: torch.Tensor,
    codes: torch.Tensor,
    included: torch.Tensor,
    offsets: torch.Tensor,
    as_critic: bool,
    seed: int,
    advance: Callable[[float], object],
) -> Iterator[tuple[float, list[Networks]]]:
    """Train a network of each width, and yield the step and the networks ever less often.

    `included`, of shape (networks, rows), marks each one's training rows. `offsets`, of shape
    (networks, classes), is added to the logits in training only. `as_critic` is for the least loss
    rather than an ordinary model: some labels may be random, so a row counts by the chance that
    its own is not, and decay is selective. What is yielded is a running average of the weights,
    which steadies them. The step counts ordinary steps, of which `Haste` may take several at once.
    `advance` is told up to 1 in all.
    """
    (n, d), rng = features.shape, torch.Generator().manual_seed(seed)
    haste = Haste.of(features.shape, widths)
    rate = haste.second_layer * (_RATE + _RATE_FOR_FEW / max(d, 2))
    # The first layer is held divided by this, with its input multiplied: one rate serves both.
    pace = haste.first_layer * _FIRST_LAYER_RATE / rate
    if features.is_cpu:  # The weights, their average, Adam's two moments, and working copies.
        units = sum(width or offsets.shape[1] for width in widths)
        check_room(28 * units * d, f"Training networks on {d:,} columns")
    start = Networks(widths, d, offsets.shape[1])
    if start.heads:
        start.weights.normal_(0, 0.5 * haste.first_layer / pace, generator=rng)
        start.biases.normal_(0.5, 0.5, generator=rng)
    values = start.values.to(features.device)
    average, descend = values.clone(), _adam(values, rate)
    shrink = decay(start.like(values), n, haste.decay, selective=as_critic and bool(start.heads))
    is_fast = features.is_cpu and has_bfloat16() and d >= _BFLOAT16_COLUMNS
    dtype = torch.bfloat16 if is_fast else torch.float32
    networks, gradient = start.like(values.to(dtype)), start.like(values.to(dtype, copy=True))
    inputs, minus_one = features.to(dtype), features.new_full((1, 1, 1), -1)
    # A tensor, since reading a number back would make every step wait for the GPU.
    noise = features.new_full((), MAX_NOISE / 10, dtype=torch.float64)
    priors, offsets, included = offsets.softmax(1)[:, None], offsets[:, :, None], included.float()

    def take(batch: torch.Tensor) -> Batch:
        targets = codes.index_select(0, batch).expand(len(widths), 1, -1)
        weights = included.index_select(1, batch).unsqueeze(1) / batch.shape[0]
        return inputs.index_select(0, batch), targets, weights

    batches = math.ceil(n / min(max(n // _BATCHES, _MIN_BATCH), _MAX_BATCH))
    last = max(round(_MAX_STEPS / haste.steps**2), _MAX_EPOCHS * batches)
    stream, next_check, reported = _batches(take, codes, batches, rng), _FIRST_CHECK, 0
    try:
        for step, (x, targets, weights) in zip(range(1, last + 1), stream, strict=False):
            networks.values.copy_(values)
            logits, hidden = networks.forward(x, pace)
            slopes = logits.float().add_(offsets).softmax(1)
            if as_critic:
                clean = slopes.gather(1, targets).mul_(1 - noise)
                trusted = clean.div_(clean + noise * priors.gather(2, targets)).mul_(weights)
                doubted = 1 - (trusted.sum() / weights.sum().clamp(min=1e-9)).double()
                noise.mul_(0.9).add_(doubted.mul_(0.1)).clamp_(1e-4, MAX_NOISE)
                weights = trusted
            slopes.scatter_add_(1, targets, minus_one.expand_as(targets)).mul_(weights)
            # It leaves `pace` out, since Adam does not heed a gradient's scale.
            networks.backward(x, hidden, slopes.to(dtype), gradient)
            if step % STEPS_BETWEEN == 0:
                shrink()
            descend(gradient.values.float())
            average.lerp_(values, 4 / (step + 3))
            if step in (next_check, last):
                advance((step - reported) / last)
                next_check, reported = math.ceil(step * _CHECK_GROWTH), step
                members = start.like(average).members()
                for member in members:
                    member.weights.mul_(pace)
                yield step * haste.steps, members
    finally:
        advance(1 - reported / last)


def _adam(values: torch.Tensor, rate: float) -> Callable[[torch.Tensor], None]:
    """A step of Adam, given the gradient. The optimiser class would import a compiler: a second."""
    state: Any = [torch.zeros_like(values)], [torch.zeros_like(values)], [], [values.new_zeros(())]
    usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
    usual |= {"amsgrad": False, "maximize": False, "fused": True}
    return lambda gradient: adam([values], [gradient], *state, lr=rate, **usual)


def _batches(
    take: Callable[[torch.Tensor], Batch], codes: torch.Tensor, count: int, rng: torch.Generator
) -> Iterator[Batch]:
    """Of positions in `codes`, shuffled on the host so that every device sees the same batches."""
    while True:
        order = torch.randperm(len(codes), generator=rng, device="cpu")
        epoch = map(take, order.to(codes.device, non_blocking=True).tensor_split(count))
        yield from epoch if count > 1 else cycle(epoch)  # No shuffle changes a lone batch.
