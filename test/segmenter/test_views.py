import numpy as np
import pytest

from ovood_ros.config.segmenter import SegmenterConfig
from ovood_ros.frames import View
from ovood_ros.segmenter.components import component_boxes
from ovood_ros.segmenter.views import ViewMaps, blend, strips
from ovood_ros.segmenter.weights import read_segmenter

P = read_segmenter("default").p.views


def picture(width, height):
    return np.broadcast_to(np.uint8(0), (height, width, 3))


def maps(view, level=-9):
    return ViewMaps(view, np.full(np.array(view.size_wh[::-1]) // 2, level, np.float32), None, None)


@pytest.mark.parametrize("size_wh", [(16, 16), (16, 4000), (4000, 16), (480, 360), (1080, 1920)])
def test_frames_of_any_shape_get_strips_of_whole_patches_and_a_map(size_wh):
    rgb = picture(*size_wh)
    views = strips(rgb, (0.9, 0.9), SegmenterConfig(), P)
    for view in views:
        left, top, right, bottom = view.region_xyxy
        assert 0 <= left < right <= size_wh[0] and 0 <= top < bottom <= size_wh[1]
        assert not any(side % 14 for side in view.size_wh)
    assert np.isfinite(blend(list(map(maps, [View.whole(rgb, (448, 252)), *views])), P)).all()


def test_strips_come_coarsest_first_and_hold_the_far_road():
    views = strips(picture(1920, 1080), (0.3, 0.4), SegmenterConfig(zoom_shares=[0.4, 0.8]), P)
    assert [v.region_xyxy[2] - v.region_xyxy[0] for v in views] == [1536, 768]
    assert all(x1 < 576 < x2 and y1 < 432 < y2 for x1, y1, x2, y2 in (v.region_xyxy for v in views))


def test_what_only_a_strip_sees_is_at_its_place_in_the_frames_map():
    rgb = picture(1920, 1080)
    strip = maps(View(rgb, (501, 401, 1285, 555), (784, 154)))
    strip.anomaly[30:40, 100:110] = 9
    [box] = component_boxes(blend([maps(View.whole(rgb, (448, 252))), strip], P), -0.6, 5)
    assert box * (1920, 1080, 1920, 1080) == pytest.approx([701, 461, 721, 481], abs=0.5)
