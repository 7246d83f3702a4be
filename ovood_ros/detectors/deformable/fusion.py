"""Grounding DINO's attention between image and text, re-associated around the few text tokens.

The library projects every image token to a query and a value, each four times its own width, and
projects the result back. All three projections are linear, so here they are folded into the text's
side, and an image token meets the text as it is.
"""

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import pad

from ovood_ros.detectors.deformable.layers import Norm, attend, fine
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.linear import Linear, linear_of

ALIGNMENT = 8
SPLITTING_KERNELS = [SDPBackend.FLASH_ATTENTION, SDPBackend.MATH]
"""For a few queries and many keys. The other kernels would leave all keys to one processor."""


def _affine(layer: Any, heads: int) -> Tensor:
    """(heads, depth, width + 1): each head's weights, with the bias as a last column."""
    return (
        torch.cat([layer.weight, layer.bias[:, None]], 1)
        .double()
        .view(heads, -1, layer.in_features + 1)
    )


def _through(out: Any, scale: Tensor, values: Tensor) -> Tensor:
    """`values`, then `out`, then `scale`. Attention sums to 1, so heads can share the bias."""
    folded: Tensor = out.weight.double().unflatten(1, (len(values), -1)).transpose(0, 1) @ values
    folded[..., -1] += out.bias / len(values)
    return folded * scale[:, None]


class Fusion:
    def __init__(self, runtime: Runtime, layer: Any) -> None:
        stock, runtime = layer.attn, fine(runtime)
        self._heads = heads = stock.num_heads
        self._image_norm = Norm(runtime, layer.layer_norm_vision)
        self._text_norm = Norm(runtime, layer.layer_norm_text)
        # The last row of `keys` comes from the query's bias: a logit that no image token changes.
        keys = stock.scale * _affine(stock.vision_proj, heads).mT @ _affine(stock.text_proj, heads)
        to_image = _through(
            stock.out_vision_proj, layer.vision_param, _affine(stock.values_text_proj, heads)
        )
        rows = pad(torch.cat([to_image, keys], 1), (0, 0, 0, ALIGNMENT - 1)).flatten(0, 1)
        self._from_text = Linear(runtime, linear_of(rows[:, :-1], rows[:, -1]))
        to_text = _through(
            stock.out_text_proj, layer.text_param, _affine(stock.values_vision_proj, heads)
        )
        self._to_text = Linear(
            runtime,
            linear_of(to_text[..., :-1].transpose(0, 1).flatten(1), to_text[..., -1].sum(0)),
        )

    def __call__(self, image: Tensor, text: Tensor, text_mask: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, tokens, width) each; `text_mask` is additive, (batch, 1, tokens)."""
        image, text = self._image_norm(image), self._text_norm(text)
        width, by_head = text.shape[-1], (self._heads, text.shape[1])
        folded = self._from_text(text).unflatten(-1, (self._heads, -1)).transpose(1, 2)
        values, keys, rest = folded.flatten(1, 2).split([width, width, ALIGNMENT], dim=-1)
        with sdpa_kernel(SPLITTING_KERNELS):
            pooled = attend(keys, image, image, heads=1, scale=1.0)
        text = text + self._to_text(pooled.unflatten(1, by_head).transpose(1, 2).flatten(2))
        offsets = (rest[..., 0].unflatten(1, by_head) + text_mask).flatten(1)
        logits = torch.baddbmm(offsets[:, None], image, keys.mT)
        return image.baddbmm_(logits.unflatten(-1, by_head).softmax(-1).flatten(2), values), text
