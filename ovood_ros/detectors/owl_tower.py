"""The OWL image encoder: the library's own, or a faster one with the same weights."""

from collections.abc import Callable, Sequence
from typing import Any

from torch import Tensor

from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.linear import linear_of
from ovood_ros.runtime.transformer import LayerWeights, PackedEncoder

Encoder = Callable[[Sequence[Tensor]], list[Tensor]]
"""Groups of (views, tokens, width), in and out; a view attends only to itself."""

QUICK_GELU = 1.702
"""Quick GELU is SiLU of this times the input, divided by the same; the weights take both."""


def _weights(layer: Any) -> LayerWeights:
    attention, fc1, fc2 = layer.self_attn, layer.mlp.fc1, layer.mlp.fc2
    activation = layer.mlp.config.hidden_act
    if activation == "quick_gelu":
        activation = "silu"
        fc1 = linear_of(fc1.weight * QUICK_GELU, fc1.bias * QUICK_GELU)
        fc2 = linear_of(fc2.weight / QUICK_GELU, fc2.bias)
    return LayerWeights(
        norm1=layer.layer_norm1,
        qkv=(attention.q_proj, attention.k_proj, attention.v_proj),
        out=attention.out_proj,
        norm2=layer.layer_norm2,
        fc1=fc1,
        fc2=fc2,
        heads=attention.num_heads,
        activation=activation,
    )


def encoder_for(runtime: Runtime, encoder: Any) -> Encoder:
    """The library's encoder itself, or a fast one that keeps nothing of it."""
    if runtime.fast:
        return PackedEncoder(map(_weights, encoder.layers), runtime)
    encoder.to(runtime.device)
    return lambda groups: [encoder(inputs_embeds=group).last_hidden_state for group in groups]
