"""On full-size random weights of the backbone."""

import pytest
import torch
from torch.nn.functional import layer_norm

from ovood_ros.detectors.check import probe_picture
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime, choose_runtime
from ovood_ros.segmenter import network
from ovood_ros.segmenter.backbone import STAGES, WIDTH, Backbone, load_library_model
from ovood_ros.segmenter.views import in_windows
from ovood_ros.segmenter.weights import read_segmenter

CPU = torch.device("cpu")
VIEWS = [View.whole(probe_picture((320, 180)), size) for size in ((112, 70), (140, 56), (112, 70))]


@pytest.fixture(scope="module")
def model():
    return load_library_model("random")


@pytest.mark.parametrize("fast", [False, True])
def test_the_backbone_gives_the_librarys_hidden_states(model, fast):
    pixels = torch.randn(2, 3, 70, 112, generator=torch.Generator().manual_seed(0))
    states = model(pixels, output_hidden_states=True).hidden_states
    wanted = torch.cat([layer_norm(states[end][:, 1:], (WIDTH,)) for _, end in STAGES], dim=-1)
    [features] = Backbone(model, Runtime(CPU, fast=fast))([pixels])
    torch.testing.assert_close(features.flatten(2).mT, wanted, rtol=0, atol=1e-3)


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def test_a_batch_of_mixed_sizes_gives_what_each_view_gives_alone(device):
    decoder, runtime = read_segmenter("default").decoder, choose_runtime(device, "float32", True)
    net, fallback = network.checked_network("random", decoder, runtime)
    assert not fallback
    for view, together in zip(VIEWS, net(VIEWS), strict=True):
        assert together.anomaly.shape == (view.size_wh[1] // 2, view.size_wh[0] // 2)
        assert together.anomaly == pytest.approx(net([view])[0].anomaly, abs=0.05)


def test_each_window_is_a_view_of_its_own_to_the_backbone(model):
    """The decoder must get the windows' features side by side, in their order."""
    net, seen = network.Network(model, read_segmenter("default").decoder, Runtime(CPU)), []
    net._decoder = lambda *inputs: seen.extend(inputs) or []
    pixels = 255 * torch.rand(2, 3, 28, 126, generator=torch.Generator().manual_seed(0))
    net.forward(in_windows(pixels, 3))
    parts = net.backbone(net.backbone.normalise(pixels).chunk(3, dim=3))
    torch.testing.assert_close(seen[0], torch.cat(parts, dim=3), rtol=0, atol=1e-4)
    torch.testing.assert_close(seen[1], net.backbone.normalise(pixels))


@pytest.mark.parametrize(("patches", "asked", "windows"), [(54, 3, 3), (56, 3, 1), (54, 4, 2)])
def test_windows_are_whole_patches_wide(patches, asked, windows):
    assert in_windows(torch.empty(3, 28, 14 * patches), asked).shape[2] == windows


def test_a_fast_path_that_disagrees_gives_way_to_the_plain_one(monkeypatch):
    monkeypatch.setattr(network, "MAX_LOGIT_SHIFT", -1)
    decoder = read_segmenter("default").decoder
    net, fallback = network.checked_network("random", decoder, Runtime(CPU, fast=True))
    assert "logits move" in fallback and not net.runtime.fast


@torch.no_grad()
def test_the_graphed_code_never_waits_for_the_device():
    """Tensors on the meta device have no values, so code that would wait for one fails on them."""
    runtime = Runtime(torch.device("meta"), "float16", fast=True)
    net = network.Network(load_library_model("random"), read_segmenter("default").decoder, runtime)
    outputs = net.forward(torch.empty(2, 3, 154, 4, 196, device="meta"))
    assert [own.shape[2:] for own in outputs] == [(77, 392), (22, 112), (22, 112)]
