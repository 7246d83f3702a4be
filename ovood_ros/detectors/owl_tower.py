"""The OWL image encoder's layers, run over the tokens of several views at once."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import linear, scaled_dot_product_attention

from ovood_ros.runtime.device import Runtime


class _Linear:
    """One or more of the library's linear layers side by side, in the runtime's precision."""

    def __init__(self, runtime: Runtime, *layers: nn.Linear) -> None:
        self.weight = torch.cat([layer.weight for layer in layers]).to(runtime.dtype)
        self.bias = torch.cat([layer.bias for layer in layers]).to(runtime.dtype)

    def __call__(self, x: Tensor) -> Tensor:
        return linear(x.to(self.weight.dtype), self.weight, self.bias)


class _Layer:
    def __init__(self, layer: Any, runtime: Runtime) -> None:
        attention = layer.self_attn
        self.stock = layer
        self.qkv = _Linear(runtime, attention.q_proj, attention.k_proj, attention.v_proj)
        self.out = _Linear(runtime, attention.out_proj)
        self.fc1 = _Linear(runtime, layer.mlp.fc1)
        self.fc2 = _Linear(runtime, layer.mlp.fc2)

    def __call__(self, x: Tensor, groups: Sequence[tuple[int, int]]) -> Tensor:
        heads = self.stock.self_attn.num_heads
        packed = self.qkv(self.stock.layer_norm1(x)).split([n * t for n, t in groups])
        attended = []
        for qkv, (views, tokens) in zip(packed, groups, strict=True):
            q, k, v = qkv.view(views, tokens, 3, heads, -1).permute(2, 0, 3, 1, 4)
            mixed = scaled_dot_product_attention(q, k, v)
            attended.append(mixed.transpose(1, 2).reshape(views * tokens, -1))
        x = x + self.out(torch.cat(attended))
        return x + self.fc2(self.stock.mlp.activation_fn(self.fc1(self.stock.layer_norm2(x))))


class PackedEncoder:
    """The residual stream stays in float32; only the matrix products are in reduced precision."""

    def __init__(self, encoder: Any, runtime: Runtime) -> None:
        self._layers = [_Layer(layer, runtime) for layer in encoder.layers]

    def __call__(self, groups: Sequence[Tensor]) -> list[Tensor]:
        """Each group is (views, tokens, width); a view attends only to itself."""
        shapes = [(len(group), group.shape[1]) for group in groups]
        x = torch.cat([group.flatten(0, 1) for group in groups])
        for layer in self._layers:
            x = layer(x, shapes)
        parts = x.split([views * tokens for views, tokens in shapes])
        return [part.view_as(group) for part, group in zip(parts, groups, strict=True)]
