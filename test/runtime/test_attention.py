import pytest
import torch
from torch.nn.functional import scaled_dot_product_attention

from ovood_ros.runtime import attention


@pytest.fixture(autouse=True)
def _without_amx(monkeypatch):
    monkeypatch.setattr(torch.cpu, "_is_amx_tile_supported", lambda: False)


@pytest.mark.parametrize("limit", [1024, 8])
@pytest.mark.parametrize("tokens", [1, 37, 130])
def test_plain_products_give_torchs_attention(monkeypatch, tokens, limit):
    monkeypatch.setattr(attention, "MAX_COMPILED_TOKENS", limit)
    qkv = torch.randn(2, tokens, 3, 3, 16, generator=torch.Generator().manual_seed(0))
    exact = scaled_dot_product_attention(*qkv.permute(2, 0, 3, 1, 4)).transpose(1, 2)
    ours = attention.attend(qkv, torch.bfloat16).float()
    torch.testing.assert_close(ours, exact.reshape(ours.shape), rtol=0, atol=0.03)


@pytest.mark.parametrize(("mean", "spread"), [(0, 1), (-500, 3), (500, 3), (0, 1e4), (0, 0)])
def test_the_compiled_softmax_is_as_exact_as_its_type(mean, spread):
    noise = torch.randn(20, 77, generator=torch.Generator().manual_seed(0))
    scores = (mean + spread * noise).bfloat16()
    exact = (scores.float() * torch.tensor(2).log()).softmax(-1)
    attention._softmax_rows(scores.view(torch.int16).numpy(), exact.new_ones(1).numpy()[0])
    torch.testing.assert_close(scores.float(), exact, rtol=0.005, atol=1e-20)
