"""Turns a function of tensors into an ONNX file, and records a call of it as the reference."""

import logging
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from onnxscript import opset18 as op
from torch import Tensor, nn

from ovood_ros.bundle.folder import Arrays

OPSET = 18
"""The lowest that torch exports, so that a Jetson's older ONNX Runtime reads it."""


@dataclass(frozen=True)
class Traceable:
    name: str
    function: Callable[..., Sequence[Tensor]]
    example: Mapping[str, Tensor]
    """The inputs that are traced, in the function's order."""
    reference: Mapping[str, Tensor]
    """Those of the check at each start. Their sizes differ, to show that none was fixed."""
    outputs: Sequence[str]


class _Module(nn.Module):
    def __init__(self, function: Callable[..., Sequence[Tensor]]) -> None:
        super().__init__()
        self.run = lambda inputs: tuple(function(*inputs))

    def forward(self, inputs: Sequence[Tensor]) -> tuple[Tensor, ...]:
        return self.run(inputs)


def _log_sigmoid(x: Any) -> Any:
    """The exporter takes the logarithm of a sigmoid, which ONNX Runtime rounds to 0 under -18."""
    return op.Neg(op.Softplus(op.Neg(x)))


def _log_add_exp(x: Any, y: Any) -> Any:
    """The exporter's own overflows."""
    return op.Add(op.Max(x, y), op.Softplus(op.Neg(op.Abs(op.Sub(x, y)))))


@contextmanager
def _quiet() -> Iterator[None]:
    """The exporter warns about its own internals."""
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            yield
    finally:
        logging.disable(before)


@torch.no_grad()
def write_graph(graph: Traceable, folder: Path) -> Arrays:
    """Returns the reference. An axis on which it differs from the example may have any size."""
    axes = [
        {
            axis: torch.export.Dim.DYNAMIC
            for axis, size in enumerate(tensor.shape)
            if size != graph.reference[name].shape[axis]
        }
        for name, tensor in graph.example.items()
    ]
    aten = torch.ops.aten
    with _quiet():
        program: Any = torch.onnx.export(
            _Module(graph.function).eval(),
            ([tensor.clone() for tensor in graph.example.values()],),
            input_names=list(graph.example),
            output_names=list(graph.outputs),
            dynamic_shapes=(axes,),
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
            custom_translation_table={
                aten.log_sigmoid.default: _log_sigmoid,
                aten.logaddexp.default: _log_add_exp,
            },
        )
        for node in program.model.graph:
            node.metadata_props.clear()  # Stack traces, with this machine's paths.
        program.save(folder / f"{graph.name}.onnx", external_data=True)
    outputs = dict(zip(graph.outputs, graph.function(*graph.reference.values()), strict=True))
    return {
        f"{graph.name}/{side}/{name}": tensor.contiguous().numpy()
        for side, tensors in (("inputs", graph.reference), ("outputs", outputs))
        for name, tensor in tensors.items()
    }
