import pytest
import torch

from ovood_ros.runtime import kernels


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("width", [96, 768])
@torch.no_grad()
def test_add_norm_is_a_sum_and_a_layer_norm(device, width):
    torch.manual_seed(0)
    norm = torch.nn.LayerNorm(width, device=device)
    norm.weight.normal_(), norm.bias.normal_()
    x, delta = torch.randn(2, 3, 7, width, device=device)
    total, normed = kernels.add_norm(x, delta.half(), norm, torch.float16)
    torch.testing.assert_close(total, x + delta.half())
    torch.testing.assert_close(normed, norm(total).half())
    torch.testing.assert_close(kernels.add_norm(x, None, norm, torch.float32), (x, norm(x)))


def test_triton_is_left_alone_without_a_compiler(monkeypatch, tmp_path, caplog):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda device: (9, 0))
    with caplog.at_level("INFO"):
        assert not kernels.triton_usable.__wrapped__(torch.device("cuda"))
    assert "no C compiler" in caplog.text
