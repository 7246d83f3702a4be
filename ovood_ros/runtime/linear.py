"""Linear layers with their activation, by the quickest route that the runtime has."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from ovood_ros.runtime.device import Runtime, has_onednn, has_vnni
from ovood_ros.runtime.int8 import Int8Product

USUAL_ROWS = 512
"""oneDNN packs weights for this number of input rows. The packing serves other numbers too."""

_ACTIVATIONS: dict[str | None, tuple[Callable[[Tensor], Tensor], str, str]] = {
    # The function, and oneDNN's name and algorithm for it.
    None: (lambda x: x, "none", ""),
    "relu": (torch.relu_, "relu", ""),
    "gelu": (functional.gelu, "gelu", "none"),
    "silu": (lambda x: functional.silu(x, inplace=True), "swish", ""),
}


class Linear:
    """One or more linear layers on the same input, as one product in the runtime's precision."""

    def __init__(self, runtime: Runtime, *layers: nn.Linear, activation: str | None = None) -> None:
        weight = torch.cat([layer.weight.detach() for layer in layers])
        biases = [
            weight.new_zeros(len(layer.weight)) if layer.bias is None else layer.bias.detach()
            for layer in layers
        ]
        self._runtime = runtime
        self._activate, self._fused, self._algorithm = _ACTIVATIONS[activation]
        self._weight = weight.to(runtime.device).to(runtime.dtype)
        self._bias = torch.cat(biases).to(runtime.device, runtime.dtype)
        self._int8 = None
        if runtime.precision == "int8":
            self._int8 = Int8Product(self._weight, self._bias, USUAL_ROWS, has_vnni())
            del self._weight
        elif runtime.fast and runtime.device.type == "cpu" and has_onednn(runtime.dtype):
            # In float32 too: torch's own route is MKL, which is half as fast on AMD processors.
            self._weight = torch.ops.mkldnn._reorder_linear_weight(self._weight, USUAL_ROWS)

    def __call__(self, x: Tensor) -> Tensor:
        """(..., inputs) in any floating type to (..., outputs) in the runtime's."""
        rows = x.to(self._runtime.dtype).reshape(-1, x.shape[-1])
        return self._apply(rows).view(*x.shape[:-1], len(self._bias))

    def _apply(self, x: Tensor) -> Tensor:
        if self._int8:
            return self._activate(self._int8(x))
        if self._weight.is_mkldnn:
            output: Tensor = torch.ops.mkldnn._linear_pointwise(
                x, self._weight, self._bias, self._fused, [], self._algorithm
            )
            return output
        if x.is_cuda and x.dtype != torch.float32 and self._fused in ("relu", "gelu"):
            # cuBLAS approximates GELU by tanh, which half precision hides and float32 would not.
            gelu = self._fused == "gelu"
            return torch._addmm_activation(self._bias, x, self._weight.T, use_gelu=gelu)
        return self._activate(functional.linear(x, self._weight, self._bias))


def linear_of(weight: Tensor, bias: Tensor | None = None) -> nn.Linear:
    """A layer around weights that were folded or reshaped."""
    layer = nn.Linear(weight.shape[1], len(weight), bias is not None, device="meta")
    layer.weight = nn.Parameter(weight, requires_grad=False)
    if bias is not None:
        layer.bias = nn.Parameter(bias, requires_grad=False)
    return layer
