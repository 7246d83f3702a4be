"""Makes the int8 twin of an exported image network, for ONNX Runtime's CPU provider.

The method is that of `ovood_ros.runtime.int8`, in ONNX's operators: inputs and weights are rotated
in the same way, and each token is scaled by its own peak.
"""

from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from scipy.linalg import hadamard

from ovood_ros.bundle.folder import Arrays
from ovood_ros.runtime.int8 import weight_levels

BLOCK = 64
"""The rotation mixes this many neighbouring channels."""
ROTATION = np.random.default_rng(0).choice([-1, 1], (BLOCK, 1)) * hadamard(BLOCK) / BLOCK**0.5
CONSTANTS: Arrays = {
    "rotation": ROTATION.astype(np.float32),
    "in_blocks": np.array([-1, BLOCK], np.int64),
    "last_axis": np.array([-1], np.int64),
    "least_peak": np.array(1e-12, np.float32),
}
DOMAIN = "com.microsoft"


def write_int8(source: Path, target: Path) -> None:
    """Only the transformer's layers are exported as `MatMul` with a stored weight."""
    model = onnx.load(source)
    stored = {own.name: numpy_helper.to_array(own) for own in model.graph.initializer} | CONSTANTS
    nodes: dict[str, Any] = {}  # By their outputs, so that layers share the steps on one input.
    for node in model.graph.node:
        steps = [node]
        if node.op_type == "Transpose" and np.ndim(stored.get(node.input[0], 0)) == 2:
            stored[node.output[0]], steps = stored[node.input[0]].T, []  # The exporter leaves some.
        elif node.op_type == "MatMul" and node.input[1] in stored:
            (x, weight), [y] = node.input, node.output
            stored[f"{weight}.levels"], stored[f"{weight}.steps"] = _quantised(stored[weight])
            steps = [*_rotate_and_scale(x), *_product(x, weight, y)]
        nodes |= {step.output[0]: step for step in steps}
    used = {name for node in nodes.values() for name in node.input}
    weights = [numpy_helper.from_array(own, name) for name, own in stored.items() if name in used]
    ends = model.graph.input, model.graph.output
    graph = helper.make_graph(list(nodes.values()), model.graph.name, *ends, weights)
    opsets = [*model.opset_import, helper.make_opsetid(DOMAIN, 1)]
    twin = helper.make_model(graph, opset_imports=opsets, ir_version=model.ir_version)
    onnx.save(twin, target, save_as_external_data=True, location=f"{target.name}.data")


def _quantised(weight: Any) -> tuple[Any, Any]:
    """(inputs, outputs) to its levels and steps. The vehicle's processor may lack VNNI."""
    rotated = (weight.T.reshape(-1, BLOCK) @ CONSTANTS["rotation"]).reshape(weight.T.shape)
    levels, steps = weight_levels(torch.from_numpy(rotated), vnni=False)
    return levels.T.to(torch.int8).numpy(), steps.numpy()


def _rotate_and_scale(x: str) -> list[Any]:
    return [
        helper.make_node("Shape", [x], [f"{x}.shape"]),
        helper.make_node("Reshape", [x, "in_blocks"], [f"{x}.blocks"]),
        helper.make_node("MatMul", [f"{x}.blocks", "rotation"], [f"{x}.mixed"]),
        helper.make_node("Reshape", [f"{x}.mixed", f"{x}.shape"], [f"{x}.rotated"]),
        helper.make_node("Abs", [f"{x}.rotated"], [f"{x}.sizes"]),
        helper.make_node("ReduceMax", [f"{x}.sizes", "last_axis"], [f"{x}.largest"]),
        helper.make_node("Max", [f"{x}.largest", "least_peak"], [f"{x}.peak"]),
        helper.make_node("Div", [f"{x}.rotated", f"{x}.peak"], [f"{x}.scaled"]),
    ]


def _product(x: str, weight: str, y: str) -> list[Any]:
    factors = [f"{x}.scaled", f"{weight}.levels", f"{weight}.steps"]
    return [
        helper.make_node("DynamicQuantizeMatMul", factors, [f"{y}.scaled"], domain=DOMAIN),
        helper.make_node("Mul", [f"{y}.scaled", f"{x}.peak"], [y]),
    ]
