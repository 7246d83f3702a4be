"""Seeded random weights whose outputs differ from box to box, as those of trained ones do."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from ovood_ros.detectors.check import probe_picture


@contextmanager
def seeded() -> Iterator[None]:
    with torch.random.fork_rng(devices=[]), torch.no_grad():
        torch.manual_seed(0)
        yield


def _fit_batch_norm(norm: Any, inputs: tuple[Tensor]) -> None:
    variance, mean = torch.var_mean(inputs[0], dim=(0, 2, 3))
    norm.running_mean.copy_(mean)
    norm.running_var.copy_(variance + 0.1 * variance.mean())


def _fit_head(mean: float, std: float, layer: Any, inputs: tuple[Tensor]) -> None:
    def outputs() -> Tensor:
        output: Tensor = layer.forward(inputs[0])
        return output.movedim(1 if isinstance(layer, nn.Conv2d) else -1, 0).flatten(1)

    layer.weight *= std / outputs().std(dim=1).mean()
    layer.bias += mean - outputs().mean(dim=1)


def randomise(
    model: Any,
    run: Callable[[Tensor], object],
    heads: Mapping[nn.Module, tuple[float, float]],
) -> None:
    """Draws the weights, then fits their scales while `run` passes a picture in 0..1 through.

    The libraries' own initialisation gives every box the same score. `heads` maps a last layer to
    the mean and the standard deviation that its outputs should have.
    """
    with ExitStack() as hooks:
        for layer in model.eval().requires_grad_(False).modules():
            if hasattr(layer, "running_var"):
                # Activations work near their linear part, or depth would blow up rounding errors.
                nn.init.uniform_(layer.weight, 0.4, 0.8)
                nn.init.uniform_(layer.bias, 0.6, 1.2)
                hooks.enter_context(layer.register_forward_pre_hook(_fit_batch_norm))
            elif isinstance(layer, nn.LayerNorm):
                nn.init.uniform_(layer.weight, 0.8, 1.2)
                nn.init.normal_(layer.bias, std=0.05)
            elif isinstance(layer, nn.Embedding):
                nn.init.normal_(layer.weight, std=6)  # Each query then attends to its own cells.
            elif isinstance(layer, nn.Conv2d | nn.Linear):
                layer.reset_parameters()
        for head, spread in heads.items():
            hooks.enter_context(head.register_forward_pre_hook(partial(_fit_head, *spread)))
        run(torch.from_numpy(probe_picture((384, 224))).permute(2, 0, 1)[None] / 255)
