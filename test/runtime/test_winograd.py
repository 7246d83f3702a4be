import pytest
import torch
from torch import nn

from ovood_ros.detectors.random_start import seeded
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import lowered
from ovood_ros.runtime.winograd import Winograd

CPU = torch.device("cpu")


@pytest.mark.parametrize("bias", [True, False])
@pytest.mark.parametrize("shape", [(1, 8, 12), (3, 7, 10), (2, 1, 1), (2, 5, 2), (1, 3, 41)])
@pytest.mark.parametrize("layout", [torch.channels_last, torch.contiguous_format])
def test_it_equals_the_convolution_on_any_size_and_layout(shape, layout, bias):
    with seeded():
        conv = nn.Conv2d(130, 137, 3, padding=1, bias=bias)
        x = torch.randn(shape[0], 200, *shape[1:]).contiguous(memory_format=layout)[:, 70:]
        torch.testing.assert_close(Winograd(conv)(x), conv(x), atol=1e-4, rtol=0)


@pytest.mark.parametrize(
    ("options", "precision", "replaced"),
    [
        ({}, "float32", True),
        ({}, "bfloat16", False),
        ({"in_channels": 64}, "float32", False),
        ({"kernel_size": 5}, "float32", False),
        ({"stride": 2}, "float32", False),
        ({"dilation": 2}, "float32", False),
        ({"groups": 2}, "float32", False),
        ({"padding": 0}, "float32", False),
        ({"padding_mode": "reflect"}, "float32", False),
    ],
)
def test_lowering_replaces_only_the_convolutions_that_it_suits(options, precision, replaced):
    usual = {"in_channels": 128, "out_channels": 128, "kernel_size": 3, "padding": 1}
    [layer] = lowered(nn.Sequential(nn.Conv2d(**usual | options)), Runtime(CPU, precision, True))
    assert isinstance(layer, Winograd) == replaced
