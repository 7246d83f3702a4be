"""The layers of a vision transformer, run over the tokens of several views at once."""

import copy
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor, nn

from ovood_ros.runtime.attention import attend
from ovood_ros.runtime.blocks import in_blocks
from ovood_ros.runtime.device import Runtime, release_memory
from ovood_ros.runtime.graphs import side_by_side
from ovood_ros.runtime.kernels import add_norm
from ovood_ros.runtime.linear import Linear


class LayerWeights(NamedTuple):
    """A library's transformer layer that normalises before attention and before its MLP."""

    norm1: nn.LayerNorm
    qkv: Sequence[nn.Linear]
    out: nn.Linear
    norm2: nn.LayerNorm
    fc1: nn.Linear
    fc2: nn.Linear
    heads: int
    activation: str


class _Layer:
    def __init__(self, weights: LayerWeights, runtime: Runtime) -> None:
        self.dtype, self.heads = runtime.dtype, weights.heads
        self.attention_dtype = runtime.floating().dtype
        self.norm1 = copy.deepcopy(weights.norm1).to(runtime.device)
        self.norm2 = copy.deepcopy(weights.norm2).to(runtime.device)
        self.qkv = Linear(runtime, *weights.qkv)
        self.out = Linear(runtime, weights.out)
        self.fc1 = Linear(runtime, weights.fc1, activation=weights.activation)
        self.fc2 = Linear(runtime, weights.fc2)
        release_memory()

    def __call__(
        self, x: Tensor, delta: Tensor | None, groups: Sequence[tuple[int, int]]
    ) -> tuple[Tensor, Tensor]:
        """The stream is `x + delta`, in and out: the sum is left to the next layer norm."""
        x, normed = add_norm(x, delta, self.norm1, self.dtype)
        packed = in_blocks(self.qkv, normed).split([views * tokens for views, tokens in groups])
        jobs = [
            partial(attend, qkv.view(*group, 3, self.heads, -1), self.attention_dtype)
            for qkv, group in zip(packed, groups, strict=True)
        ]
        attended = side_by_side(jobs, x.device)
        delta = self.out(torch.cat(attended) if len(groups) > 1 else attended[0])
        x, normed = add_norm(x, delta, self.norm2, self.dtype)
        return x, in_blocks(lambda rows: self.fc2(self.fc1(rows)), normed)


class PackedEncoder:
    """The residual stream stays in float32; only the matrix products are in reduced precision."""

    def __init__(self, layers: Iterable[LayerWeights], runtime: Runtime) -> None:
        self._layers = [_Layer(layer, runtime) for layer in layers]

    def __call__(self, groups: Sequence[Tensor]) -> list[Tensor]:
        """Groups of (views, tokens, width), in and out. A view attends only to itself."""
        shapes = [(len(group), group.shape[1]) for group in groups]
        x, delta = self._layers[0](torch.cat([g.flatten(0, 1) for g in groups]), None, shapes)
        for layer in self._layers[1:]:
            x, delta = layer(x, delta, shapes)
        parts = (x + delta).split([views * tokens for views, tokens in shapes])
        return [part.view_as(group) for part, group in zip(parts, groups, strict=True)]
