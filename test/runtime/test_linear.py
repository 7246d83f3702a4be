import os
import subprocess
import sys

import pytest
import torch
from torch import nn

from ovood_ros.runtime.device import Runtime, has_onednn
from ovood_ros.runtime.linear import Linear

CPU = torch.device("cpu")
x86 = pytest.mark.skipif(not has_onednn(), reason="needs an x86 processor with AVX2")
ACTIVATIONS = {None: nn.Identity(), "relu": nn.ReLU(), "gelu": nn.GELU(), "silu": nn.SiLU()}


@pytest.fixture(autouse=True)
def _seeded():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def error(ours, exact):
    return float((ours.float().cpu() - exact).norm() / exact.norm())


@pytest.mark.parametrize("activation", ACTIVATIONS)
@pytest.mark.parametrize(
    ("device", "precision", "limit"),
    [
        ("cpu", "float32", 1e-6),
        ("cpu", "bfloat16", 0.01),
        pytest.param("cpu", "int8", 0.02, marks=x86),
        pytest.param("cuda", "float32", 1e-6, marks=pytest.mark.gpu),
        pytest.param("cuda", "float16", 2e-3, marks=pytest.mark.gpu),
    ],
)
def test_layers_side_by_side_match_the_librarys(device, precision, limit, activation):
    layers, x = [nn.Linear(96, 40), nn.Linear(96, 24, bias=False)], torch.randn(7, 3, 96)
    x = x.transpose(0, 1)
    exact = ACTIVATIONS[activation](torch.cat([layer(x) for layer in layers], -1))
    linear = Linear(Runtime(torch.device(device), precision, True), *layers, activation=activation)
    assert error(linear(x.to(device)), exact) < limit


@x86
def test_int8_keeps_small_channels_beside_a_huge_one():
    layer, x = nn.Linear(256, 64), torch.randn(20, 256)
    x[:, 5], layer.weight[:, 5] = 40, 0
    step = 40 / 127
    unturned = error(layer((x / step).round() * step), layer(x))
    assert error(Linear(Runtime(CPU, "int8", True), layer)(x), layer(x)) < unturned / 2


@x86
def test_int8_scales_each_token_by_itself():
    linear, x = Linear(Runtime(CPU, "int8", True), nn.Linear(64, 32)), torch.randn(4, 64)
    together = linear(torch.cat([x, 1000 * x, 0 * x]))
    assert torch.allclose(together[:4], linear(x), atol=1e-6)
    assert torch.isfinite(together).all()


@x86
@pytest.mark.parametrize("inputs", [4, 8, 20, 48, 384, 3072])
def test_int8_is_right_at_any_width(inputs):
    layer, x = nn.Linear(inputs, 32), torch.randn(9, inputs)
    assert error(Linear(Runtime(CPU, "int8", True), layer)(x), layer(x)) < 0.02


@x86
@pytest.mark.parametrize("value", [float("nan"), float("inf")])
def test_int8_does_not_hide_a_number_that_is_not_finite(value):
    x = torch.randn(3, 64)
    x[1, 7] = value
    finite = Linear(Runtime(CPU, "int8", True), nn.Linear(64, 32))(x).isfinite()
    assert finite.all(1).tolist() == finite.any(1).tolist() == [True, False, True]


@x86
def test_int8_does_not_saturate_without_vnni():
    """An input that equals a row of the weights makes every pair of products large."""
    script = """
import torch
from ovood_ros.runtime.device import has_vnni
from ovood_ros.runtime.int8 import Int8Product, _rotated
factors = Int8Product(torch.ones(16, 64), torch.zeros(16), 16, False)._factors
weight = torch.ones(16, 64) @ torch.from_numpy(_rotated(torch.eye(64).numpy(), factors)).T
product = Int8Product(weight, torch.zeros(16), 16, has_vnni())(weight)
assert torch.allclose(product, weight @ weight.T, rtol=0.02), product
"""
    avx2 = {"ONEDNN_MAX_CPU_ISA": "AVX2", "ATEN_CPU_CAPABILITY": "avx2"}
    assert subprocess.run([sys.executable, "-c", script], env=os.environ | avx2).returncode == 0
