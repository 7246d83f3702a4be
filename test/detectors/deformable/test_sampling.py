import pytest
import torch

from ovood_ros.detectors.deformable.sampling import Levels, sample, unfused_sample

SHAPES_HW = [(9, 13), (5, 7), (1, 2)]
DEVICES = ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)]


def inputs(device, anchor_width):
    """Offsets so wide that many samples fall on the border or beyond it."""
    random = torch.Generator().manual_seed(anchor_width)
    values = torch.randn(2, 154, 2, 16, generator=random)
    offsets_logits = 3 * torch.randn(2, 101, 2 * 3 * 4 * 3, generator=random)
    anchors = torch.rand(2, 101, anchor_width, generator=random)
    return *(x.to(device) for x in (values, offsets_logits, anchors)), Levels(
        SHAPES_HW, torch.device(device)
    )


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("anchor_width", [2, 4])
def test_the_fused_kernel_equals_grid_sample(device, anchor_width):
    arguments = inputs(device, anchor_width)
    expected = unfused_sample(*arguments, points=4)
    torch.testing.assert_close(sample(*arguments), expected, atol=1e-4, rtol=0)


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("offset", [torch.nan, torch.inf, -1e30])
def test_a_wild_offset_reads_no_memory_and_spoils_no_other_query(device, offset):
    values, offsets_logits, anchors, levels = inputs(device, 2)
    expected = sample(values, offsets_logits, anchors, levels)
    offsets_logits[:, 0, :48] = offset
    assert torch.equal(sample(values, offsets_logits, anchors, levels)[:, 1:], expected[:, 1:])
