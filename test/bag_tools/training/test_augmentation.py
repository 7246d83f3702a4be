import numpy as np
import pytest

from bag_tools.training import augmentation
from bag_tools.training.augmentation import Scene, varied, window

NOTHING = np.zeros((0, 4), np.float32)


def plain_road(*boxes):
    rgb = np.full((360, 640, 3), 100, np.uint8)
    for x1, y1, x2, y2 in boxes:
        rgb[y1:y2, x1:x2] = 255
    return Scene(rgb, np.float32(boxes).reshape(-1, 4), np.mgrid[:360, :640][0] > 150, NOTHING)


def test_a_window_scales_boxes_and_is_unsure_of_those_that_it_cuts():
    scene = plain_road((110, 210, 130, 230), (280, 200, 340, 240))
    view = window(scene, (100, 200, 300, 300), (400, 200))
    assert view.hazards_xyxy.tolist() == [[20, 20, 60, 60]]
    assert view.unsure_xyxy.tolist() == [[360, 0, 400, 80]]


@pytest.mark.parametrize("seed", range(12))
def test_every_label_of_a_made_up_view_is_on_something(seed, monkeypatch):
    monkeypatch.setattr(augmentation, "weathered", lambda rgb, random: rgb)
    scene = plain_road((200, 200, 240, 230))
    view, again = (
        varied(scene, (384, 224), seed % 2, [], np.random.default_rng(seed)) for _ in range(2)
    )
    assert np.array_equal(view.rgb, again.rgb) and view.road.shape == (224, 384)
    for x1, y1, x2, y2 in view.hazards_xyxy.round().astype(int):
        assert (view.rgb[y1:y2, x1:x2] != 100).any(axis=2).mean() > 0.2
