"""The frozen DINOv2-small encoder, up to the last layer that the decoder reads."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from torch.nn.functional import layer_norm

from ovood_ros.detectors.random_start import seeded
from ovood_ros.errors import ModelError
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.linear import linear_of
from ovood_ros.runtime.transformer import LayerWeights, PackedEncoder
from ovood_ros.runtime.weights import RANDOM, load_pretrained, model_folder
from ovood_ros.segmenter.views import PATCH_PX

NAME, REVISION = "facebook/dinov2-small", "ed25f3a31f01632728cabb09d1542f84ab7b0056"
WIDTH = 384
STAGES = ((0, 3), (3, 6), (6, 9))
"""Ranges of layers. The decoder reads the output of each."""
FEATURES = len(STAGES) * WIDTH
IMAGENET_MEAN, IMAGENET_STD = (0.485, 0.456, 0.406), (0.229, 0.224, 0.225)

Stage = Callable[[Sequence[Tensor]], list[Tensor]]


def load_library_model(name: str = "") -> Any:
    """`name` is a folder, a hub name or `random`; empty for the pinned weights."""
    layers = STAGES[-1][1]
    if name == RANDOM:
        config = transformers.Dinov2Config(
            hidden_size=WIDTH, num_attention_heads=6, num_hidden_layers=layers, image_size=518
        )
        with seeded():
            return transformers.Dinov2Model(config).eval().requires_grad_(False)
    name = name or NAME
    folder = model_folder(name, REVISION if name == NAME else "main", "segmenter.backbone")
    model = load_pretrained(transformers.Dinov2Model, folder)
    if (model.config.hidden_size, model.config.patch_size) != (WIDTH, PATCH_PX):
        raise ModelError(f"segmenter.backbone: {folder} is not a copy of {NAME}")
    del model.encoder.layer[layers:]
    return model


def _weights(layer: Any, heads: int) -> LayerWeights:
    """The linear layers are found by their order, since transformers has renamed them."""
    *qkv, out, fc1, fc2 = (part for part in layer.modules() if isinstance(part, nn.Linear))
    out, fc2 = (
        linear_of(linear.weight * scale.lambda1[:, None], linear.bias * scale.lambda1)
        for linear, scale in ((out, layer.layer_scale1), (fc2, layer.layer_scale2))
    )
    return LayerWeights(layer.norm1, qkv, out, layer.norm2, fc1, fc2, heads, "gelu")


def _plain_stage(layers: nn.Module, groups: Sequence[Tensor]) -> list[Tensor]:
    return [layers(tokens) for tokens in groups]


class Backbone:
    def __init__(self, model: Any, runtime: Runtime) -> None:
        self._embeddings, device = model.embeddings.to(runtime.device), runtime.device
        self._dtype = runtime.floating().dtype
        self._mean = 255 * torch.tensor(IMAGENET_MEAN, device=device)[:, None, None]
        self._std = 255 * torch.tensor(IMAGENET_STD, device=device)[:, None, None]
        # No table is ever dropped, since a CUDA graph may hold its address.
        self._positions = cache(self._interpolate_positions)
        self._stages: list[Stage] = []
        for first, end in STAGES:
            layers, heads = model.encoder.layer[first:end], model.config.num_attention_heads
            if runtime.fast:
                self._stages.append(PackedEncoder((_weights(x, heads) for x in layers), runtime))
            else:
                self._stages.append(partial(_plain_stage, nn.Sequential(*layers).to(device)))

    def normalise(self, pixels: Tensor) -> Tensor:
        """(views, 3, height, width) in 0..255 to what both backbone and decoder take."""
        return (pixels - self._mean) / self._std

    @torch.no_grad()
    def __call__(self, groups: Sequence[Tensor]) -> list[Tensor]:
        """Groups of normalised views to their features, (views, FEATURES, rows, columns)."""
        tokens, outputs = [self._embed(pixels) for pixels in groups], []
        for stage in self._stages:
            tokens = stage(tokens)
            outputs.append([layer_norm(own[:, 1:], (WIDTH,)).to(self._dtype) for own in tokens])
        return [
            torch.cat(stages, dim=-1).unflatten(1, (pixels.shape[2] // PATCH_PX, -1)).movedim(-1, 1)
            for pixels, stages in zip(groups, zip(*outputs, strict=True), strict=True)
        ]

    def _embed(self, pixels: Tensor) -> Tensor:
        patches = self._embeddings.patch_embeddings(pixels)
        tokens = torch.cat([self._embeddings.cls_token.expand(len(pixels), -1, -1), patches], dim=1)
        # While a bundle is exported, the size is a symbol, and no key for the cache.
        table = self._interpolate_positions if torch.compiler.is_compiling() else self._positions
        return tokens + table(*pixels.shape[2:])

    def _interpolate_positions(self, height: int, width: int) -> Tensor:
        like = torch.empty(0, 1 + (height // PATCH_PX) * (width // PATCH_PX), WIDTH)
        positions: Tensor = self._embeddings.interpolate_pos_encoding(like, height, width)
        return positions
