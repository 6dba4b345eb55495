"""Our own critic: linear models and MLPs, cross-fitted, and blended by their held-out loss."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from functools import reduce
from typing import NamedTuple

import numpy as np
import torch

from .._resources import check_room
from .._threads import check_interrupt, thread_map, torch_work
from ..neighbors import Points
from ._calibration import Calibration, Calibrator
from ._features import Scaler
from ._folds import FOLDS, Split
from ._haste import Haste
from ._moments import by_means, by_spread, outside_folds
from ._networks import LINEAR, Networks
from ._training import train

_MIN_HIDDEN, _MAX_HIDDEN = 96, 512
# An MLP may sit at chance for a while before it finds a shape that no line separates. With few
# columns such shapes are likelier, and steps are cheap: it gets the second number over d too.
_MIN_MLP_STEPS, _STEPS_FOR_FEW = 100, 400
_PATIENCE, _ROUGH_STEPS = 2, 700


class Term(NamedTuple):
    """One kind of model: a network for each fold, which did not train on that fold."""

    networks: list[Networks]
    is_radial: bool = False

    def logits(self, x: torch.Tensor, fold: int) -> torch.Tensor:
        """Of shape (classes, rows)."""
        return self.networks[fold].forward(_squares(x) if self.is_radial else x)[0][0]


class NetworkCritic:
    """A `Critic` whose `kinds` are "linear", "mlp" or both.

    One `for_weights` need only be rough, so it stops early. But herding amplifies its rounding,
    which depends on torch's threads, so it gives torch one and trains its kinds side by side.
    """

    def __init__(
        self, kinds: tuple[str, ...], device: str, threads: int, for_weights: bool = False
    ) -> None:
        self.kinds, self.device, self.threads = kinds, device, threads
        self._torch_threads = 1 if for_weights else threads
        self._is_rough = for_weights

    def fit(
        self, X: np.ndarray, split: Split, seed: int, advance: Callable[[float], object]
    ) -> Callable[[np.ndarray], np.ndarray]:
        # Beside the scaled rows: three float64 tables of the folds' class means.
        n, d, k = len(split.rows), X.shape[1], int(split.codes.max()) + 1
        means = 24 * FOLDS * k * d if self.device == "cpu" else 0
        check_room(4 * n * d + means, f"A critic of {k:,} classes in {d:,} columns")
        with torch_work(self._torch_threads):
            points = Points(X, split.rows)
            self._scaler = Scaler(points)
            task = _Task(self._scaler.transform(points, self.threads), split, seed, self.device)

            def trained(kind: str) -> tuple[Term, Calibration]:
                with torch_work(self._torch_threads):
                    return task.trained(
                        kind, self._is_rough, lambda s: advance(s / len(self.kinds))
                    )

            terms = task.closed_forms(self.kinds)
            starts: list[Calibration | None] = [None]
            count, side_by_side = len(terms) + len(self.kinds), self.threads // self._torch_threads
            for term, alone in thread_map(trained, self.kinds, side_by_side):
                starts.append(alone.among(count, len(terms)))
                terms.append(term)
            # The loss is not convex: from even gains, a blend can settle above one of its terms.
            candidates = [task.held_out(term.logits) for term in terms]
            blends = (task.calibrator.fit(candidates, start) for start in starts)
            self._calibration = min(blends, key=lambda blend: blend.loss)
        blend = list(zip(self._calibration.gains.tolist(), terms, strict=True))
        self._blend = [(gain, term) for gain, term in blend if gain] or blend[:1]

        def held_out(positions: np.ndarray) -> np.ndarray:
            with torch_work(self._torch_threads):
                return self._calibration.allow_for_noise(task.held_out(self._logits, positions))

        return held_out

    def predict(self, points: Points) -> np.ndarray:
        device = self._blend[0][1].networks[0].values.device  # The host, once unpickled.
        with torch_work(self._torch_threads):
            x = torch.from_numpy(self._scaler.transform(points, self.threads)).to(device)
            logits = np.mean([self._logits(x, f).cpu().numpy().T for f in range(FOLDS)], axis=0)
        return self._calibration.allow_for_noise(logits)

    def _logits(self, x: torch.Tensor, fold: int) -> torch.Tensor:
        return reduce(torch.Tensor.add_, (t.logits(x, fold).mul_(gain) for gain, t in self._blend))


class _Task:
    """Standardised rows on the device, and the models that can be fitted to them."""

    def __init__(self, features: np.ndarray, split: Split, seed: int, device: str) -> None:
        self.features, self.codes, self.folds = (
            torch.from_numpy(array).to(device) for array in (features, split.codes, split.folds)
        )
        self.seed, self.n_classes = seed, int(split.codes.max()) + 1
        ones = self.features.new_ones(len(features), 1)
        self.counts = outside_folds(ones, self.codes, self.folds, self.n_classes).clamp(min=1)
        self.calibrator = Calibrator(split.codes, seed)
        self.sample = self._by_fold(self.calibrator.rows)

    def _by_fold(self, chosen: np.ndarray) -> list[tuple[torch.Tensor, torch.Tensor]]:
        """For each fold, its positions among the `chosen` rows, and their features."""
        rows = torch.from_numpy(chosen).to(self.codes.device)
        positions = [(self.folds[rows] == fold).nonzero()[:, 0] for fold in range(FOLDS)]
        return [(p, self.features.index_select(0, rows[p])) for p in positions]

    def held_out(
        self, model: Callable[[torch.Tensor, int], torch.Tensor], rows: np.ndarray | None = None
    ) -> np.ndarray:
        """Each row's logits from the model of its own fold; by default the calibrator's rows."""
        parts = self.sample if rows is None else self._by_fold(rows)
        logits = self.features.new_empty(self.n_classes, sum(len(x) for _, x in parts))
        for fold, (positions, x) in enumerate(parts):
            if len(x):
                logits.index_copy_(1, positions, model(x, fold))
        return logits.cpu().numpy().T

    def closed_forms(self, kinds: Sequence[str]) -> list[Term]:
        labels = self.codes, self.folds, self.counts
        terms = [Term(by_means(self.features, *labels))]
        if "mlp" in kinds:
            spreads = by_spread(_squares(self.features), *labels, self.features.shape[1])
            terms.append(Term(spreads, is_radial=True))
        return terms

    def trained(
        self, kind: str, is_rough: bool, advance: Callable[[float], object]
    ) -> tuple[Term, Calibration]:
        """Train until the calibrated held-out loss stops falling, and return the best.

        All folds stop at one step, so that choice is a single number too.
        """
        width = LINEAR if kind == "linear" else min(max(self.n_classes, _MIN_HIDDEN), _MAX_HIDDEN)
        included = self.folds != torch.arange(FOLDS, device=self.folds.device)[:, None]
        # Training with each fold's log priors added leaves the logits themselves free of them.
        priors = self.counts[:, :, 0].log().float()
        fewest_steps = _MIN_MLP_STEPS + _STEPS_FOR_FEW // self.features.shape[1]
        haste = Haste.of(self.features.shape, [width])
        least, stalls, calibration = math.inf, 0, None
        rows = self.features, self.codes, included
        for step, networks in train([width] * FOLDS, *rows, priors, True, self.seed, advance):
            check_interrupt()
            calibration = self.calibrator.fit([self.held_out(Term(networks).logits)], calibration)
            loss = calibration.loss
            # Nearer to chance than to no loss, an MLP may yet find a shape: it is not hurried.
            is_searching = kind == "mlp" and loss > math.log(self.n_classes) / 2
            hurry = Haste() if is_searching else haste
            steps = step * (hurry.steps / haste.steps)
            stalls = 0 if loss < least - hurry.least_gain else stalls + 1
            if loss < least:
                best, least = (Term(networks), calibration), loss
            patience = 1 if hurry.steps > 2 else _PATIENCE  # Long steps leave no slow gains.
            has_stalled = stalls >= patience and (kind == "linear" or steps >= fewest_steps)
            is_enough = is_rough and steps >= max(_ROUGH_STEPS / hurry.steps**2, fewest_steps)
            if has_stalled or is_enough:
                break
        return best


def _squares(x: torch.Tensor) -> torch.Tensor:
    return torch.linalg.vector_norm(x, dim=1, keepdim=True).square_()
