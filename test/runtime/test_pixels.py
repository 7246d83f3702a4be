import numpy as np
import pytest
import torch
from PIL import Image
from transformers import DetrImageProcessor

from ovood_ros.detectors.check import probe_picture
from ovood_ros.frames import View
from ovood_ros.runtime.pixels import cut_views, resize, resize_all, upload


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    return torch.device(request.param)


@pytest.mark.parametrize("mode", ["bilinear", "bicubic"])
@pytest.mark.parametrize("source_wh", [(1280, 720), (101, 77), (320, 192), (5000, 192)])
def test_resizing_is_pillows(device, mode, source_wh):
    rgb = probe_picture(source_wh)
    ours = resize(upload(rgb, device), (320, 192), mode).permute(1, 2, 0).cpu().numpy()
    difference = np.abs(
        ours - Image.fromarray(rgb).resize((320, 192), getattr(Image, mode.upper()))
    )
    assert difference.mean() < 0.4
    assert np.quantile(difference, 0.999) < 2


@pytest.mark.parametrize("vectors", ["DEFAULT", "AVX2"])
def test_a_cpu_resizes_exactly_as_the_library_does_on_it(monkeypatch, vectors):
    monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: vectors)
    rgb, size = probe_picture((640, 360)), {"width": 237, "height": 133}
    library = DetrImageProcessor(size=size, do_rescale=False, do_normalize=False, do_pad=False)
    [theirs] = library(rgb, return_tensors="pt").pixel_values
    assert torch.equal(resize(torch.from_numpy(rgb), (237, 133), "bilinear"), theirs.float())


@pytest.mark.filterwarnings("ignore:The given NumPy array")
def test_views_are_cut_from_arrays_of_any_layout(device):
    rgb = probe_picture((96, 64))
    frozen = np.frombuffer(rgb.tobytes(), np.uint8).reshape(rgb.shape)
    frames = [frozen, rgb[..., ::-1], np.asfortranarray(rgb), np.broadcast_to(rgb[:1], rgb.shape)]
    regions = [(10, 20, 50, 40), (0, 30, 96, 60)]
    views = [View(frame, region) for region in regions for frame in frames]
    for view, crop in zip(views, cut_views(views, device), strict=True):
        left, top, right, bottom = view.region_xyxy
        assert np.array_equal(crop.cpu(), view.rgb[top:bottom, left:right])


def test_resizing_together_changes_nothing(device):
    rgb = upload(probe_picture((200, 120)), device)
    images = [rgb[:60], rgb[:, :90], rgb[60:], rgb[30:90]]
    sizes_wh = [(64, 32), (64, 32), (64, 32), (96, 32)]
    together = resize_all(images, sizes_wh, "bicubic")
    for ours, image, size_wh in zip(together, images, sizes_wh, strict=True):
        assert torch.allclose(ours, resize(image, size_wh, "bicubic"), atol=0.3)
