"""The library's transformer layers, with their weights in the runtime's precision."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad, scaled_dot_product_attention

from ovood_ros.detectors.deformable.sampling import Levels, sample
from ovood_ros.runtime.blocks import in_blocks
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.kernels import add_norm
from ovood_ros.runtime.linear import Linear


def precise_runtime(runtime: Runtime) -> Runtime:
    """Returns the runtime for normalised activations and logits: bfloat16 is too coarse."""
    return runtime if runtime.precision == "float16" else replace(runtime, precision="float32")


def additive(visible: Tensor) -> Tensor:
    return torch.where(visible, 0.0, -torch.inf)


def attend(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    heads: int,
    mask: Tensor | None = None,
    scale: float | None = None,
) -> Tensor:
    """Attention over (batch, tokens, channels)."""
    q, k, v = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (q, k, v))
    return scaled_dot_product_attention(q, k, v, mask, scale=scale).transpose(1, 2).flatten(2)


class Norm:
    """The layer norm of a tensor, or of its sum with a residual."""

    def __init__(self, runtime: Runtime, norm: nn.LayerNorm) -> None:
        self._norm, self._dtype = norm, precise_runtime(runtime).dtype

    def __call__(self, x: Tensor, delta: Tensor | None = None) -> Tensor:
        return add_norm(x, delta, self._norm, self._dtype, keep_sum=False)[1]


class Mlp:
    def __init__(self, runtime: Runtime, layers: Sequence[nn.Linear], activation: str) -> None:
        self._layers = [Linear(runtime, layer, activation=activation) for layer in layers[:-1]]
        self._layers.append(Linear(runtime, layers[-1]))

    def __call__(self, x: Tensor) -> Tensor:
        return in_blocks(self._apply, x)

    def _apply(self, x: Tensor) -> Tensor:
        for layer in self._layers:
            x = layer(x)
        return x


class BoxHead:
    """Refines boxes, given as logits of centre and size. Its last layer is in float32."""

    def __init__(self, runtime: Runtime, stock: Any) -> None:
        *hidden, last = stock.layers
        # Padded to eight outputs, since cuBLAS has only a slow kernel for four.
        self._weight, self._bias = pad(last.weight, (0, 0, 0, 4)).T, last.bias
        self._hidden = [
            Linear(precise_runtime(runtime), layer, activation="relu") for layer in hidden
        ]

    def __call__(self, x: Tensor, box_logits: Tensor) -> Tensor:
        for layer in self._hidden:
            x = layer(x)
        return torch.sigmoid((x.float() @ self._weight)[..., :4] + self._bias + box_logits)


class SelfAttention:
    """Positions are added to queries and keys, and not to values."""

    def __init__(self, runtime: Runtime, stock: Any, norm: nn.LayerNorm) -> None:
        self._heads = stock.num_attention_heads
        self._query_key = Linear(runtime, stock.query, stock.key)
        self._value, self._out = Linear(runtime, stock.value), Linear(runtime, stock.out_proj)
        self._norm = Norm(runtime, norm)

    def __call__(self, x: Tensor, positions: Tensor, mask: Tensor | None = None) -> Tensor:
        q, k = self._query_key(x + positions).chunk(2, dim=-1)
        return self._norm(x, self._out(attend(q, k, self._value(x), self._heads, mask)))


class DeformableAttention:
    def __init__(self, runtime: Runtime, stock: Any, norm: nn.LayerNorm) -> None:
        self._heads = stock.n_heads
        self._offsets_logits = Linear(runtime, stock.sampling_offsets, stock.attention_weights)
        self._value = Linear(runtime, stock.value_proj)
        self._out = Linear(runtime, stock.output_proj)
        self._norm = Norm(runtime, norm)

    def __call__(
        self, x: Tensor, positions: Tensor, anchors: Tensor, memory: Tensor, levels: Levels
    ) -> Tensor:
        """One `memory` may serve the whole batch."""
        values = self._value(memory).unflatten(-1, (self._heads, -1))
        offsets_logits = in_blocks(
            lambda rows, places: self._offsets_logits(rows + places), x, positions
        )
        offsets_logits, anchors = (
            t.reshape(len(memory), -1, t.shape[-1]) for t in (offsets_logits, anchors)
        )
        mixed = sample(values, offsets_logits, anchors, levels).view(x.shape)
        return in_blocks(lambda rows, delta: self._norm(rows, self._out(delta)), x, mixed)


class FeedForward:
    def __init__(
        self, runtime: Runtime, layers: Sequence[nn.Linear], activation: str, norm: nn.LayerNorm
    ) -> None:
        self._mlp, self._norm = Mlp(runtime, layers, activation), Norm(runtime, norm)

    def __call__(self, x: Tensor) -> Tensor:
        return in_blocks(lambda rows: self._norm(rows, self._mlp(rows)), x)


def best_rows(logits: Tensor, count: int, *tables: Tensor) -> list[Tensor]:
    """From each (batch or 1, tokens, width) table, the rows of the tokens with the best logits."""
    rows = logits.amax(-1).topk(count).indices[..., None]
    return [t.expand(len(rows), -1, -1).gather(1, rows.expand(-1, -1, t.shape[-1])) for t in tables]
