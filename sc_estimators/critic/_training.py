"""Cross-fitting in torch. The critics of all folds train at once, as one batched model."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.nn.functional import cross_entropy
from torch.optim.adam import adam

from .._threads import blocks
from ._calibration import calibrate
from ._folds import FOLDS

_MIN_HIDDEN, _MAX_HIDDEN = 96, 512
_BATCH = 256
_FIRST_LAYER_RATE, _RATE = 0.06, 0.01
# An MLP may sit at chance for a while before it finds a shape that no line separates.
_MIN_MLP_STEPS, _MAX_STEPS, _MAX_EPOCHS = 100, 2000, 20
_CHECK_GROWTH, _PATIENCE, _MIN_GAIN = 1.4, 2, 1e-3
_CALIBRATION_VALUES = 2**17


class Task(NamedTuple):
    """Standardised rows of about unit length, with their class codes, repeats and folds."""

    features: torch.Tensor
    codes: torch.Tensor
    repeats: torch.Tensor
    folds: torch.Tensor


def held_out_logits(
    features: np.ndarray,
    codes: np.ndarray,
    repeats: np.ndarray,
    folds: np.ndarray,
    kinds: tuple[str, ...],
    seed: int,
    device: str,
    advance: Callable[[float], object],
) -> np.ndarray:
    """Calibrated logits, free of class priors, from critics that did not train on the row."""
    arrays = features, codes, (repeats / repeats.mean()).astype(np.float32), folds
    with torch.inference_mode(False), torch.enable_grad():  # Whatever the caller has set.
        task = Task(*(torch.from_numpy(array).to(device) for array in arrays))
        rows, weights = _calibration_rows(codes, repeats, seed, device)
        candidates = [_train(task, kind, rows, weights, seed, advance) for kind in kinds]
        gains, _ = calibrate([logits[rows] for logits in candidates], task.codes[rows], weights)
        blend = candidates[0].mul_(gains[0])
        for logits, gain in zip(candidates[1:], gains[1:], strict=True):
            blend.add_(logits, alpha=gain)
    return blend.cpu().numpy()


def _calibration_rows(
    codes: np.ndarray, repeats: np.ndarray, seed: int, device: str
) -> tuple[torch.Tensor, ...]:
    """A bounded sample of each class, and weights under which the classes count equally."""
    counts = np.bincount(codes)
    quota = max(_CALIBRATION_VALUES // len(counts) ** 2, FOLDS)
    order = np.lexsort((np.random.default_rng(seed).random(len(codes)), codes))
    rows = order[np.arange(len(codes)) - (counts.cumsum() - counts)[codes[order]] < quota]
    weights = repeats[rows] / (len(counts) * np.bincount(codes[rows], repeats[rows])[codes[rows]])
    return torch.tensor(rows, device=device), torch.tensor(weights, dtype=torch.float32).to(device)


def _initial_layers(
    kind: str, width: int, classes: int, rng: torch.Generator
) -> list[torch.Tensor]:
    """Weights and biases. The first layer's columns hold all folds, so it is one product."""
    if kind == "linear":
        return [torch.zeros(width, FOLDS, classes), torch.zeros(FOLDS, classes)]
    hidden = min(max(classes, _MIN_HIDDEN), _MAX_HIDDEN)
    return [
        torch.randn(width, FOLDS, hidden, generator=rng) * 0.5,
        torch.randn(FOLDS, hidden, generator=rng) * 0.5,
        torch.zeros(FOLDS, hidden, classes),
        torch.zeros(FOLDS, classes),
    ]


def _forward(
    layers: list[torch.Tensor], x: torch.Tensor, folds: slice = slice(None)
) -> torch.Tensor:
    """Logits of shape (folds, rows, classes)."""
    first = layers[0][:, folds]
    out = torch.addmm(layers[1][folds].flatten(), x, first.flatten(1))
    out = out.view(len(x), *first.shape[1:]).transpose(0, 1)
    if len(layers) == 2:
        return out
    return torch.baddbmm(layers[3][folds, None], out.relu(), layers[2][folds])


def _predict(layers: list[torch.Tensor], task: Task, rows: torch.Tensor) -> torch.Tensor:
    """Each row's logits from the critic of its own fold."""
    logits = task.features.new_empty(len(rows), layers[-1].shape[-1])
    for fold in range(FOLDS):
        positions = (task.folds[rows] == fold).nonzero()[:, 0]
        for block in blocks(len(positions), 4096):
            x = task.features[rows[positions[block]]]
            logits[positions[block]] = _forward(layers, x, slice(fold, fold + 1))[0]
    return logits


def _adam(layers: list[torch.Tensor]) -> Callable[[Sequence[torch.Tensor]], None]:
    """A step of Adam, given gradients. The optimiser class would import a compiler: a second."""
    means, squares = ([torch.zeros_like(w) for w in layers] for _ in range(2))
    steps = [w.new_zeros(()) for w in layers]
    usual: dict[str, Any] = {"beta1": 0.9, "beta2": 0.999, "eps": 1e-8, "weight_decay": 0}
    usual |= {"amsgrad": False, "maximize": False, "fused": True}

    @torch.no_grad()
    def descend(gradients: Sequence[torch.Tensor]) -> None:
        slopes = [gradient.contiguous() for gradient in gradients]
        for part, rate in ((slice(1), _FIRST_LAYER_RATE), (slice(1, None), _RATE)):
            state = layers[part], slopes[part], means[part], squares[part]
            adam(*state, [], steps[part], lr=rate, **usual)

    return descend


def _batches(count: int, rng: torch.Generator) -> Iterator[torch.Tensor]:
    while True:
        yield from torch.randperm(count, generator=rng).tensor_split(math.ceil(count / _BATCH))


def _train(
    task: Task,
    kind: str,
    rows: torch.Tensor,
    weights: torch.Tensor,
    seed: int,
    advance: Callable[[float], object],
) -> torch.Tensor:
    """Train until the calibrated loss on `rows` stops falling; return the best held-out logits.

    All folds stop at one step, so that choice is a single number too. What is scored is a running
    average of the weights, which takes the noise out of it.
    """
    features, codes, repeats, folds = task
    device, classes = features.device, int(codes.max()) + 1
    rng = torch.Generator().manual_seed(seed)
    layers = [
        w.to(features).requires_grad_()
        for w in _initial_layers(kind, features.shape[1], classes, rng)
    ]
    average = [w.detach().clone() for w in layers]
    descend = _adam(layers)
    # Training with each fold's log priors added leaves the logits themselves free of them.
    counts = torch.bincount(folds * classes + codes, repeats, FOLDS * classes).view(FOLDS, classes)
    log_priors = (counts.sum(0) - counts).clamp(min=float(repeats.min())).log()[:, None]
    fold_numbers = torch.arange(FOLDS, device=device)[:, None]

    max_steps = max(_MAX_STEPS, _MAX_EPOCHS * len(codes) // _BATCH)
    best, best_loss, stalls, next_check, reported = average, math.inf, 0, 8, 0.0
    for step, batch in zip(range(1, max_steps + 1), _batches(len(codes), rng), strict=False):
        batch = batch.to(device)
        targets = torch.where(folds[batch] == fold_numbers, -100, codes[batch])
        logits = _forward(layers, features[batch]) + log_priors
        losses = cross_entropy(logits.transpose(1, 2), targets, reduction="none")
        loss = (losses * repeats[batch]).mean()
        descend(torch.autograd.grad(loss, layers))
        for mean, w in zip(average, layers, strict=True):
            mean.lerp_(w.detach(), 4 / (step + 3))
        if step in (next_check, max_steps):
            _, held_out = calibrate([_predict(average, task, rows)], codes[rows], weights)
            stalls = 0 if held_out < best_loss - _MIN_GAIN else stalls + 1
            if held_out < best_loss:
                best, best_loss = [w.clone() for w in average], held_out
            if stalls >= _PATIENCE and (kind == "linear" or step >= _MIN_MLP_STEPS):
                break
            next_check = math.ceil(step * _CHECK_GROWTH)
            advance(step / max_steps - reported)
            reported = step / max_steps
    advance(1 - reported)
    return _predict(best, task, torch.arange(len(codes), device=device))
