"""Grounding DINO's attention between image and text, re-associated around the few text tokens.

The library projects every image token to a query and a value, each four times its own width, and
projects the result back. All three projections are linear, so here they are folded into the text's
side, and an image token meets the text as it is.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad

from ovood_ros.detectors.deformable.layers import Norm, attend, precise_runtime
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.linear import Linear, linear_of

ALIGNMENT = 8
SPLITTING_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
"""Attention kernels that split many keys among a GPU's processors, even for a few queries."""


def _affine(layer: Any, heads: int) -> Tensor:
    """(heads, depth, width + 1): each head's weights, with the bias as a last column."""
    return (
        torch.cat([layer.weight, layer.bias[:, None]], 1)
        .double()
        .view(heads, -1, layer.in_features + 1)
    )


def _fold_projections(out: Any, scale: Tensor, values: Tensor) -> Tensor:
    """Folds the value projection, the output projection and the layer scale into one matrix.

    Attention weights sum to 1, so the output bias can be divided among the heads.
    """
    folded: Tensor = out.weight.double().unflatten(1, (len(values), -1)).transpose(0, 1) @ values
    folded[..., -1] += out.bias / len(values)
    return folded * scale[:, None]


class FusionInputs(NamedTuple):
    """The normalised image and text, and the folded keys, values and logit offsets of the text."""

    image: Tensor
    text: Tensor
    keys: Tensor
    values: Tensor
    offsets: Tensor


class Fusion:
    def __init__(self, runtime: Runtime, layer: Any) -> None:
        stock, runtime = layer.attn, precise_runtime(runtime)
        self._heads = heads = stock.num_heads
        self._image_norm = Norm(runtime, layer.layer_norm_vision)
        self._text_norm = Norm(runtime, layer.layer_norm_text)
        # The last row of `keys` comes from the query's bias: a logit that no image token changes.
        keys = stock.scale * _affine(stock.vision_proj, heads).mT @ _affine(stock.text_proj, heads)
        to_image = _fold_projections(
            stock.out_vision_proj, layer.vision_param, _affine(stock.values_text_proj, heads)
        )
        rows = pad(torch.cat([to_image, keys], 1), (0, 0, 0, ALIGNMENT - 1)).flatten(0, 1)
        self._from_text = Linear(runtime, linear_of(rows[:, :-1], rows[:, -1]))
        to_text = _fold_projections(
            stock.out_text_proj, layer.text_param, _affine(stock.values_vision_proj, heads)
        )
        self._to_text = Linear(
            runtime,
            linear_of(to_text[..., :-1].transpose(0, 1).flatten(1), to_text[..., -1].sum(0)),
        )

    def prepare(self, image: Tensor, text: Tensor) -> FusionInputs:
        """Computes what both directions of attention need. Each input is (batch, tokens, width)."""
        image, text, width = self._image_norm(image), self._text_norm(text), text.shape[-1]
        folded = self._from_text(text).unflatten(-1, (self._heads, -1)).transpose(1, 2)
        values, keys, rest = folded.flatten(1, 2).split([width, width, ALIGNMENT], dim=-1)
        return FusionInputs(image, text, keys, values, rest[..., 0].unflatten(1, (self._heads, -1)))

    def text(self, prepared: FusionInputs) -> Tensor:
        """Returns the text tokens after they have attended to the image."""
        with sdpa_kernel(SPLITTING_KERNELS):
            pooled = attend(prepared.keys, prepared.image, prepared.image, heads=1, scale=1.0)
        pooled = pooled.unflatten(1, (self._heads, -1)).transpose(1, 2)
        return prepared.text + self._to_text(pooled.flatten(2))

    def image(self, prepared: FusionInputs, text_mask: Tensor) -> Tensor:
        """Returns the image tokens after they have attended to the text.

        `text_mask` is additive, (batch, 1, tokens).
        """
        logits = torch.baddbmm(
            (prepared.offsets + text_mask).flatten(1)[:, None], prepared.image, prepared.keys.mT
        )
        weights = logits.unflatten(-1, (self._heads, -1)).softmax(-1).flatten(2)
        return torch.baddbmm(prepared.image, weights, prepared.values)
