"""MLPs of every width, trained together."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

import numpy as np
import torch

from .._threads import blocks, torch_work
from ..critic import Scaler, Split, deal
from ..critic._haste import Haste
from ..critic._networks import Networks
from ..critic._training import train as train_networks
from ..neighbors import Points

# A narrow network often settles badly, and costs next to nothing, so it gets several starts.
_NARROW, _STARTS = 8, 3
_VALIDATION_PARTS, _MAX_VALIDATION_ROWS = 10, 4096
_MIN_STEPS, _PATIENCE = 200, 2
_FEWEST_FIXED_STEPS, _FIXED_STEPS_POWER = 96, 0.68  # About 400 steps for 20,000 rows.


class Mlps:
    """A `Family` with one hidden layer. A tenth of the training rows decides when each stops."""

    def __init__(self, X: np.ndarray, split: Split, seed: int, device: str, threads: int) -> None:
        self._X, self._split, self._seed = X, split, seed
        self._device, self._threads = device, threads

    def predict(
        self,
        capacities: Sequence[int],
        train: np.ndarray,
        test: np.ndarray,
        advance: Callable[[float], object],
    ) -> list[np.ndarray]:
        own = self._split.take(train)
        is_watched = deal(own.codes, own.units, self._seed) % _VALIDATION_PARTS == 1
        is_watched &= np.isin(own.codes, own.codes[~is_watched])  # Every class is trained on.
        watched = train[is_watched] if is_watched.any() else train
        load = self._loader(train)
        with torch_work(self._threads):
            validation = load(watched[:: len(watched) // _MAX_VALIDATION_ROWS + 1])
            training = load(train[~is_watched])
            best: dict[int, Networks] = {}
            # Wide networks cost the most a step, and are done long before narrow ones.
            teams = [list(team) for _, team in groupby(capacities, lambda width: width > _NARROW)]
            for team in teams:
                best |= self._train(team, training, validation, lambda s: advance(s / len(teams)))
            return _predictions([best[width] for width in capacities], load, test)

    def trainer(self, width: int, pool: np.ndarray, test: np.ndarray) -> Callable[..., np.ndarray]:
        """From some of the positions in `pool`, to the codes that a network on those gives `test`.

        Its steps follow from the rows alone: of a few chosen rows, none can be spared to watch.
        """
        load = self._loader(pool)

        def predict(train: np.ndarray) -> np.ndarray:
            with torch_work(self._threads):
                enough = max(_FEWEST_FIXED_STEPS, len(train) ** _FIXED_STEPS_POWER / 2)
                steps = self._steps([width], load(train), lambda share: None)
                return _predictions(next(n for step, n in steps if step >= enough), load, test)[0]

        return predict

    def _loader(self, train: np.ndarray) -> Callable[[np.ndarray], tuple[torch.Tensor, ...]]:
        """From positions to their features, scaled as suits `train`, and their codes."""
        scaler = Scaler(Points(self._X, self._split.rows[train]))

        def load(positions: np.ndarray) -> tuple[torch.Tensor, ...]:
            features = scaler.transform(Points(self._X, self._split.rows[positions]), self._threads)
            arrays = features, self._split.codes[positions]
            return tuple(torch.from_numpy(array).to(self._device) for array in arrays)

        return load

    def _steps(
        self,
        widths: Sequence[int],
        training: tuple[torch.Tensor, ...],
        advance: Callable[[float], object],
    ) -> Iterator[tuple[float, list[Networks]]]:
        features, codes = training
        included = features.new_ones(1, len(codes), dtype=torch.bool)
        offsets = features.new_zeros(1, int(self._split.codes.max()) + 1)
        return train_networks(
            widths, features, codes, included, offsets, False, self._seed, advance
        )

    def _train(
        self,
        capacities: Sequence[int],
        training: tuple[torch.Tensor, ...],
        validation: tuple[torch.Tensor, ...],
        advance: Callable[[float], object],
    ) -> dict[int, Networks]:
        """Each width's best network so far, once none is getting better."""
        widths = [w for w in capacities for _ in range(_STARTS if w <= _NARROW else 1)]
        least_gain = Haste.of(training[0].shape, widths).least_gain
        best, least, stalls = {}, dict.fromkeys(capacities, np.inf), 0
        for step, networks in self._steps(widths, training, advance):
            stalls += 1
            for width, network in zip(widths, networks, strict=True):
                loss = _brier(network, *validation)
                if loss < least[width] - least_gain:
                    stalls = 0
                if loss < least[width]:
                    best[width], least[width] = network, loss
            if stalls >= _PATIENCE and step >= _MIN_STEPS:
                break
        return best


def _predictions(
    networks: list[Networks], load: Callable[..., tuple[torch.Tensor, ...]], test: np.ndarray
) -> list[np.ndarray]:
    found = [
        [network.forward(x)[0][0].argmax(0).cpu().numpy() for network in networks]
        for x, _ in (load(test[block]) for block in blocks(len(test), 4096))
    ]
    return list(np.hstack(found))


def _brier(network: Networks, x: torch.Tensor, codes: torch.Tensor) -> float:
    """Smoother than accuracy, while log loss turns worse long before accuracy does."""
    chances = network.forward(x)[0][0].softmax(0)
    return float(chances.square().sum() - 2 * chances.gather(0, codes[None]).sum()) / len(x) + 1
