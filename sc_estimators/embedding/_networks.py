"""Pretrained networks, by name, with their classifiers removed."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import timm
import torch
import torchvision
from timm.models.vision_transformer import Attention, VisionTransformer

from .._device import has_bfloat16

_TIMM_ALIASES = {"dinov2-small": "vit_small_patch14_dinov2.lvd142m"}
_TORCHVISION = "torchvision/"
# Small images gain nothing from a network's full input size, at four times the cost.
_SMALL_SIDE = 112
_USUAL_SIDE = 224


def is_network(name: str) -> bool:
    """Whether `Network` knows this name. Of torchvision's models, it takes the classifiers."""
    classifiers = torchvision.models.list_models(torchvision.models)
    return _is_from_timm(name) or name.removeprefix(_TORCHVISION) in classifiers


def _is_from_timm(name: str) -> bool:
    return not name.startswith(_TORCHVISION) and timm.is_model(_TIMM_ALIASES.get(name, name))


class Network:
    """Maps uint8 images of one size to unit vectors."""

    def __init__(self, name: str, device: str) -> None:
        self.device = device
        self._fixed_side: int | None = None
        if not is_network(name):
            raise ValueError(
                f"Unknown model {name!r}. Use 'dinov2-small', 'pixels', a name from "
                "timm.list_models(pretrained=True), or 'torchvision/<name>'."
            )
        try:
            with torch.random.fork_rng(devices=[]):  # Layers are made with random weights.
                if _is_from_timm(name):
                    module, mean, std = self._from_timm(_TIMM_ALIASES.get(name, name))
                else:
                    module, mean, std = self._from_torchvision(name.removeprefix(_TORCHVISION))
        except (OSError, RuntimeError) as error:
            raise ValueError(
                f"Could not load the weights of {name!r}: {error}\n"
                "They download on first use. The model 'pixels' needs no download."
            ) from error
        self.module = module.eval().to(device, torch.float32)
        self._is_halved = device == "cpu" and has_bfloat16()
        if self._is_halved:
            _prepare_for_bfloat16(self.module)
        levels = 255 * torch.tensor([mean, std], dtype=torch.float32, device=device)
        self._mean, self._std = levels[:, :, None, None]

    def _from_timm(self, name: str) -> tuple[torch.nn.Module, Sequence[float], Sequence[float]]:
        options = {"dynamic_img_size": True, "dynamic_img_pad": True} if "dinov2" in name else {}
        module = timm.create_model(name, pretrained=True, num_classes=0, **options)  # type: ignore[arg-type]
        config = timm.data.resolve_model_data_config(module)
        if not options:
            self._fixed_side = config["input_size"][-1]
        return module, config["mean"], config["std"]

    def _from_torchvision(
        self, name: str
    ) -> tuple[torch.nn.Module, Sequence[float], Sequence[float]]:
        weights = torchvision.models.get_model_weights(name)["DEFAULT"]
        module = torchvision.models.get_model(name, weights=weights)
        # Every family registers its classifier last; the features are what enters it.
        layers = [
            path
            for path, layer in module.named_modules()
            if isinstance(layer, torch.nn.Linear | torch.nn.Conv2d)
        ]
        parent, _, child = layers[-1].rpartition(".")
        setattr(module.get_submodule(parent), child, torch.nn.Identity())
        preset = weights.transforms()
        self._fixed_side = preset.crop_size[0]
        return module, preset.mean, preset.std

    def input_side(self, image_side: int) -> int:
        """The input size to use for images of this size."""
        return self._fixed_side or (_SMALL_SIDE if image_side <= _SMALL_SIDE else _USUAL_SIDE)

    def __call__(self, images: np.ndarray) -> np.ndarray:
        pixels = torch.from_numpy(images).to(self.device).permute(0, 3, 1, 2)
        with torch.no_grad():
            return self.features(pixels).cpu().numpy()

    def features(self, pixels: torch.Tensor) -> torch.Tensor:
        """The same for levels from 0 to 255, of shape (n, 3, side, side), with gradients."""
        halve = self._is_halved
        # Where it is off, this also suspends the caller's own autocast.
        with torch.autocast(self.device, torch.bfloat16 if halve else None, enabled=halve):
            features = self.module((pixels - self._mean) / self._std)
        return torch.nn.functional.normalize(features.flatten(1).float())


def _prepare_for_bfloat16(module: torch.nn.Module) -> None:
    """Spare the work that autocast on a CPU would repeat, or do slowly."""
    # Another family may use a layer's weights where autocast is off.
    if not isinstance(module, VisionTransformer | timm.models.ResNet | torchvision.models.ResNet):
        return
    module.to(memory_format=torch.channels_last)
    for layer in module.modules():
        if type(layer) in (torch.nn.Linear, torch.nn.Conv2d):
            layer.to(torch.bfloat16)  # Otherwise they are rounded again for each batch.
        elif type(layer) is Attention:
            # The fused kernel is no faster than in float32. Plain products round their scores,
            # which are far smaller with centred keys; the softmax ignores that shift.
            layer.fused_attn = False  # type: ignore[misc]
            layer.k_norm.register_forward_hook(_centre_keys)


def _centre_keys(layer: torch.nn.Module, inputs: tuple, keys: torch.Tensor) -> torch.Tensor:
    return keys - keys.mean(-2, True)
