import pytest
import timm
import torch

from ovood_ros.detectors.random_start import randomise, seeded
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import lowered, lowered_input


@pytest.mark.parametrize("name", ["resnet18", "tf_efficientnet_b0"])
def test_folding_removes_every_batch_norm_and_changes_neither_result_nor_original(name):
    runtime = Runtime(torch.device("cpu"), fast=True)
    with seeded():
        model = timm.create_model(name, features_only=True, out_indices=[4])
        randomise(model, model, {})
        pixels = torch.rand(1, 3, 67, 90)
    (expected,) = model(pixels)
    fast = lowered(model, runtime)
    assert not any(hasattr(layer, "running_var") for layer in fast.modules())
    assert torch.allclose(fast(lowered_input(pixels, runtime))[0], expected, atol=1e-3)
    assert torch.equal(model(pixels)[0], expected)
