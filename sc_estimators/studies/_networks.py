"""The paper's networks: a pretrained ResNet with a linear head, and LeNet-5."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import torch
from torch import nn
from torch.nn import functional

from .._defaults import DEVICE, RANDOM_STATE
from .._device import check_device, torch_device
from .._progress import stage
from .._validation import check_class_count, encode_labels
from ._tensors import as_images, seeded, with_gradients

if TYPE_CHECKING:
    from ..embedding._networks import Network

RESNET, RESNET_SIDE, TRAINING_STEPS = "resnet34.tv_in1k", 96, 2000
BATCH_SIZE = 32
_TRAINING_BATCH, _PEAK_RATE, _DECAY = 128, 0.003, 0.05
_LENET_SIDE = 32


class Classifier(nn.Module):
    """A network in two parts, so that `embed` can take both its features and its logits.

    Parameters
    ----------
    body : torch.nn.Module
        From images of floats from 0 to 1, of shape (n, channels, height, width), to features.
    head : torch.nn.Module
        From those, as one flat row for each image, to logits.
    classes : sequence
        The class of each logit.
    """

    def __init__(self, body: nn.Module, head: nn.Module, classes: Sequence[Any]) -> None:
        super().__init__()
        self.body, self.head, self.classes = body, head, list(classes)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.head(self.body(images))


def train_resnet(
    images: Any,
    y: Any,
    *,
    model: str = RESNET,
    size: int = RESNET_SIDE,
    steps: int = TRAINING_STEPS,
    device: str = DEVICE,
    verbose: bool = False,
    random_state: Any = RANDOM_STATE,
) -> Classifier:
    """Train a linear head on a frozen, pretrained network, whose features are unit vectors.

    `images` are as in `augment`, and are resized to `size` pixels a side. `model` is a name that
    `ImageEmbedder` takes. Training takes `steps` batches of 128.
    """
    from ..embedding._networks import Network  # timm takes seconds to import.

    check_device(device)
    images, codes, classes = _labelled(images, y)
    with seeded(random_state), with_gradients():
        body = nn.Sequential(_Resize(size), _Pretrained(Network(model, torch_device(device))))
        features = outputs(body, images, verbose)
        head = _head(features.shape[1], len(classes)).to(device_of(body), torch.float32)
        _train(head, features, codes, steps, verbose)
    return Classifier(body, head, classes).eval()


def train_lenet(
    images: Any,
    y: Any,
    *,
    steps: int = TRAINING_STEPS,
    device: str = DEVICE,
    verbose: bool = False,
    random_state: Any = RANDOM_STATE,
) -> Classifier:
    """Train LeNet-5, with ReLU and max pooling, from scratch. Its 84 features are unit vectors.

    The arguments are as in `train_resnet`. Images are resized to 32 pixels a side.
    """
    check_device(device)
    images, codes, classes = _labelled(images, y)
    with seeded(random_state), with_gradients():
        body = nn.Sequential(
            _Resize(_LENET_SIDE),
            *(nn.Conv2d(images.shape[1], 6, 5), nn.MaxPool2d(2), nn.ReLU()),
            *(nn.Conv2d(6, 16, 5), nn.MaxPool2d(2), nn.ReLU(), nn.Flatten()),
            *(nn.Linear(400, 120), nn.ReLU(), nn.Linear(120, 84), nn.ReLU(), _Unit()),
        )
        network = Classifier(body, _head(84, len(classes)), classes)
        network.to(torch_device(device), torch.float32)
        _train(network, images, codes, steps, verbose)
    return network


def outputs(network: nn.Module, inputs: torch.Tensor, verbose: bool = False) -> torch.Tensor:
    """What a network makes of each input, as a row of float32 on the CPU."""
    device, found = device_of(network), []
    with evaluating(network), torch.no_grad(), stage("Embedding", len(inputs), verbose) as advance:
        for batch in inputs.split(BATCH_SIZE):
            found.append(network(batch.to(device, copy=True)).flatten(1).float().cpu())
            advance(len(batch))
    return torch.cat(found)


def device_of(network: nn.Module) -> torch.device:
    """Where a network's weights are."""
    return next(network.parameters(), torch.empty(0)).device


@contextmanager
def evaluating(network: nn.Module) -> Iterator[None]:
    """Turn off dropout and batch statistics, and afterwards restore each layer's mode."""
    if not isinstance(network, nn.Module):
        raise ValueError(f"The network must be a torch.nn.Module, got a {type(network).__name__}.")
    modes = {layer: layer.training for layer in network.modules()}
    network.eval()
    try:
        yield
    finally:
        for layer, mode in modes.items():
            layer.training = mode


def _labelled(images: Any, y: Any) -> tuple[torch.Tensor, torch.Tensor, list[Any]]:
    images = as_images(images)
    classes, codes = encode_labels(y, len(images))
    check_class_count(len(images), len(classes), "Training")
    is_labelled = codes >= 0
    images = images if is_labelled.all() else images[is_labelled]
    return images, torch.from_numpy(codes[is_labelled]), classes.tolist()


def _head(n_features: int, n_classes: int) -> nn.Module:
    """Linear once trained. Unit vectors differ too little to learn from without standardising."""
    return nn.Sequential(nn.BatchNorm1d(n_features, affine=False), nn.Linear(n_features, n_classes))


def _train(
    network: nn.Module, inputs: torch.Tensor, codes: torch.Tensor, steps: int, verbose: bool
) -> None:
    device = device_of(network)
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=_DECAY)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _PEAK_RATE, steps)
    with stage("Training", steps, verbose) as advance:
        for batch in torch.randint(len(inputs), (steps, _TRAINING_BATCH)):
            logits = network(inputs[batch].to(device))
            functional.cross_entropy(logits, codes[batch].to(device)).backward()
            optimizer.step()
            optimizer.zero_grad()
            schedule.step()
            advance(1)
    network.eval()


class _Resize(nn.Module):
    def __init__(self, side: int) -> None:
        super().__init__()
        self.side = side

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        shrinks = max(images.shape[2:]) > self.side
        return functional.interpolate(images, self.side, mode="bilinear", antialias=shrinks)


class _Unit(nn.Module):
    def forward(self, features: torch.Tensor) -> torch.Tensor:
        return functional.normalize(features)


class _Pretrained(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network, self.weights = network, network.module.requires_grad_(False)

    def forward(self, images: torch.Tensor) -> torch.Tensor:
        return self.network.features(255 * images.expand(-1, 3, -1, -1))
