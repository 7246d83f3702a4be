"""The OWL image encoder's layers, run over the tokens of several views at once."""

import copy
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention

from ovood_ros.runtime.blocks import in_blocks
from ovood_ros.runtime.device import Runtime, release_memory
from ovood_ros.runtime.graphs import side_by_side
from ovood_ros.runtime.kernels import add_norm
from ovood_ros.runtime.linear import Linear, linear_of

Encoder = Callable[[Sequence[Tensor]], list[Tensor]]
"""Groups of (views, tokens, width), in and out; a view attends only to itself."""

QUICK_GELU = 1.702
"""Quick GELU is SiLU of this times the input, divided by the same; the weights take both."""
MAX_SCORES = 2_000_000
"""Attention scores held at once by plain products, so that they stay in the cache."""


def _attend_in_blocks(q: Tensor, k: Tensor, v: Tensor) -> Tensor:
    """(heads, tokens, depth) each, the queries scaled."""

    def mix(queries: Tensor) -> Tensor:
        scores = queries @ k.mT
        return torch.softmax(scores, -1, out=scores) @ v

    k, v = k.contiguous(), v.contiguous()
    return in_blocks(mix, q, rows=max(1, MAX_SCORES // k.shape[1]))


def _attend(qkv: Tensor) -> Tensor:
    """(views, tokens, 3, heads, depth) to (views * tokens, width)."""
    q, k, v = qkv.permute(2, 0, 3, 1, 4)
    if qkv.is_cuda or qkv.dtype != torch.bfloat16 or torch.cpu._is_amx_tile_supported():
        mixed = scaled_dot_product_attention(q, k, v)
    else:
        # Without AMX, torch's fused attention is no faster in bfloat16; plain products are.
        tokens, depth = q.shape[2:]
        heads = max(1, MAX_SCORES // tokens**2)
        parts = (x.flatten(0, 1).split(heads) for x in (q * depth**-0.5, k, v))
        mixed = torch.cat([_attend_in_blocks(*part) for part in zip(*parts, strict=True)])
    return mixed.view(q.shape).transpose(1, 2).flatten(2).flatten(0, 1)


class _Layer:
    def __init__(self, layer: Any, runtime: Runtime) -> None:
        attention, fc1, fc2 = layer.self_attn, layer.mlp.fc1, layer.mlp.fc2
        activation = layer.mlp.config.hidden_act
        if activation == "quick_gelu":
            activation = "silu"
            fc1 = linear_of(fc1.weight * QUICK_GELU, fc1.bias * QUICK_GELU)
            fc2 = linear_of(fc2.weight / QUICK_GELU, fc2.bias)
        self.dtype = runtime.dtype
        self.heads = attention.num_heads
        self.norm1 = copy.deepcopy(layer.layer_norm1).to(runtime.device)
        self.norm2 = copy.deepcopy(layer.layer_norm2).to(runtime.device)
        self.qkv = Linear(runtime, attention.q_proj, attention.k_proj, attention.v_proj)
        self.out = Linear(runtime, attention.out_proj)
        self.fc1 = Linear(runtime, fc1, activation=activation)
        self.fc2 = Linear(runtime, fc2)
        release_memory()

    def __call__(
        self, x: Tensor, delta: Tensor | None, groups: Sequence[tuple[int, int]]
    ) -> tuple[Tensor, Tensor]:
        """The stream is `x + delta`, in and out: the sum is left to the next layer norm."""
        x, normed = add_norm(x, delta, self.norm1, self.dtype)
        packed = in_blocks(self.qkv, normed).split([views * tokens for views, tokens in groups])
        jobs = [
            partial(_attend, qkv.view(*group, 3, self.heads, -1))
            for qkv, group in zip(packed, groups, strict=True)
        ]
        attended = side_by_side(jobs, x.device)
        delta = self.out(torch.cat(attended) if len(groups) > 1 else attended[0])
        x, normed = add_norm(x, delta, self.norm2, self.dtype)
        return x, in_blocks(lambda rows: self.fc2(self.fc1(rows)), normed)


class _PackedEncoder:
    """The residual stream stays in float32; only the matrix products are in reduced precision."""

    def __init__(self, encoder: Any, runtime: Runtime) -> None:
        self._layers = [_Layer(layer, runtime) for layer in encoder.layers]

    def __call__(self, groups: Sequence[Tensor]) -> list[Tensor]:
        shapes = [(len(group), group.shape[1]) for group in groups]
        x, delta = self._layers[0](torch.cat([g.flatten(0, 1) for g in groups]), None, shapes)
        for layer in self._layers[1:]:
            x, delta = layer(x, delta, shapes)
        parts = (x + delta).split([views * tokens for views, tokens in shapes])
        return [part.view_as(group) for part, group in zip(parts, groups, strict=True)]


def encoder_for(runtime: Runtime, encoder: Any) -> Encoder:
    """The library's encoder itself, or a fast one that keeps nothing of it."""
    if runtime.fast:
        return _PackedEncoder(encoder, runtime)
    encoder.to(runtime.device)
    return lambda groups: [encoder(inputs_embeds=group).last_hidden_state for group in groups]
