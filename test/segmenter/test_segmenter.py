"""The segmenter in the pipeline, on real weights and real frames."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from fakes import blob_pipeline

from ovood_ros.config.keys import changed
from ovood_ros.detectors.check import probe_picture
from ovood_ros.frames import Fault, Frame
from ovood_ros.geometry.boxes import iou
from ovood_ros.wire.images import read_image

pytestmark = pytest.mark.weights


@pytest.fixture(scope="module")
def highway(data):
    """A frame of a drive that no training has seen."""
    return cv2.VideoCapture(str(data / "drives/highway_bridge.mp4")).read()[1][..., ::-1].copy()


def with_cut_out(rgb, data, box):
    x1, y1, x2, y2 = box
    bgra = cv2.imread(str(data / "cutouts/photographed/cow_278182.png"), cv2.IMREAD_UNCHANGED)
    small = cv2.resize(bgra, (x2 - x1, y2 - y1), interpolation=cv2.INTER_AREA)
    rgb = rgb.copy()
    np.copyto(rgb[y1:y2, x1:x2], small[..., 2::-1], where=small[..., 3:] > 127)
    return rgb


def test_a_clear_highway_is_trusted_and_its_map_is_empty(default_pipeline, highway):
    result = default_pipeline(highway)
    assert result.trusted and not len(result.hazards) and result.anomaly_map.mean() < 0.01


@pytest.mark.parametrize("box", [(630, 462, 648, 476), (480, 400, 840, 650)])
def test_a_tiny_and_a_huge_object_are_found_with_a_mask(default_pipeline, highway, data, box):
    found = default_pipeline(with_cut_out(highway, data, box)).hazards
    assert len(found) == 1 and iou(found.boxes_xyxy, np.array([box])) > 0.5
    assert found.masks[0].mean() > 0.3


def test_mud_on_the_road_is_a_fault_that_says_where_but_mud_on_the_sky_is_none(
    default_pipeline, highway
):
    def muddy(centre):
        cover = cv2.circle(np.zeros(highway.shape[:2], np.float32), centre, 170, 1, -1)
        cover = cv2.GaussianBlur(cover, (0, 0), 12)[..., None]
        return default_pipeline(np.uint8(highway * (1 - cover) + cover * (70, 52, 35)))

    low, high = muddy((300, 600)), muddy((300, 100))
    assert Fault.OBSCURED in low.faults and low.hidden_part.endswith("left")
    assert high.trusted and not high.hidden_part


def test_a_map_that_is_not_finite_makes_the_frame_untrusted(default_pipeline):
    pairs = [(default_pipeline.stream(still=True), Frame(probe_picture((640, 360))))]
    [features] = default_pipeline.encode(pairs)
    maps = replace(features.segmentation, anomaly=features.segmentation.anomaly * np.nan)
    [result] = default_pipeline.process(pairs, [replace(features, segmentation=maps)])
    assert Fault.NON_FINITE in result.faults


def test_a_text_prompt_alone_gets_none_of_the_segmenters_objects(default_pipeline, highway, data):
    pipeline = default_pipeline.variant(changed(default_pipeline.config, {"prompts": ["ladder"]}))
    result = pipeline(with_cut_out(highway, data, (480, 400, 840, 650)))
    assert not len(result.hazards) and result.anomaly_map.max() > 0.9


def test_any_detector_can_use_its_road_and_map(default_pipeline, data):
    rgb = read_image(data / "highway_stills/straight_lines1.jpg").copy()
    rgb[600:630, 620:660] = rgb[100:130, 620:660] = (230, 0, 0)
    result = blob_pipeline(
        {"segmenter.enabled": True, "road.source": "segmenter", "threshold": 0.8}
    )(rgb)
    assert result.hazards.boxes_xyxy[:, 1].tolist() == pytest.approx([600])
    assert result.road.estimated and result.anomaly_map is not None
