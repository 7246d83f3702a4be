"""Fast copies of a library's convolutional or attention modules, and how to run them."""

import copy
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_weights

from ovood_ros.runtime import winograd
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.graphs import Graphed


def _fold_batch_norms(parent: Any) -> None:
    """Folds each batch norm into the convolution that is declared right before it.

    timm, transformers and ultralytics all declare their layers in that order.
    """
    for (_, conv), (name, norm) in pairwise(list(parent.named_children())):
        if isinstance(conv, nn.Conv2d) and hasattr(norm, "running_var"):
            statistics = norm.running_mean, norm.running_var, getattr(norm, "eps", 1e-5)
            conv.weight, conv.bias = fuse_conv_bn_weights(
                conv.weight, conv.bias, *statistics, norm.weight, norm.bias
            )
            # timm's batch norm may hold the activation.
            setattr(parent, name, getattr(norm, "act", nn.Identity()))


def _use_winograd(parent: nn.Module) -> None:
    for name, layer in parent.named_children():
        if winograd.suits(layer):
            setattr(parent, name, winograd.Winograd(layer))


def lowered(module: Any, runtime: Runtime) -> Any:
    """A copy with batch norms folded, channels last, and products in the runtime's precision.

    Layer norms and embeddings stay in float32, so a module that has them needs `autocast`.
    """
    if not runtime.fast:
        return module
    module = copy.deepcopy(module)
    for parent in list(module.modules()):
        _fold_batch_norms(parent)
        if runtime.device.type == "cpu" and runtime.dtype == torch.float32:
            _use_winograd(parent)
    for layer in module.modules():
        if not isinstance(layer, nn.LayerNorm | nn.Embedding):
            for parameter in layer.parameters(recurse=False):
                parameter.data = parameter.to(runtime.dtype)
    return module.to(memory_format=torch.channels_last)


def lowered_input(pixels: Tensor, runtime: Runtime) -> Tensor:
    """Converts (N, 3, height, width) to the type and layout that suit a `lowered` module."""
    layout = torch.channels_last if runtime.fast else torch.contiguous_format
    return pixels.to(runtime.dtype).contiguous(memory_format=layout)


def autocast(runtime: Runtime) -> torch.autocast:
    reduced = runtime.dtype != torch.float32
    dtype = runtime.dtype if reduced else None
    return torch.autocast(runtime.device.type, dtype, enabled=reduced, cache_enabled=False)


def graphed(
    function: Callable[..., Sequence[Tensor]], runtime: Runtime
) -> Callable[..., Sequence[Tensor]]:
    return Graphed(function, runtime.device) if runtime.graphs else function
