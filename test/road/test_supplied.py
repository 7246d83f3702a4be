"""A road that the user supplies replaces the estimate, in the zoom and in the scores."""

from pathlib import Path

import cv2
import numpy as np
import pytest
from colour_detector import RED, ColourDetector, street

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.frames import Fault, Frame, Road

RELEASED = Path(__file__).parents[1] / "released/version_1"
RGB = street(((40, 70, 70, 100), RED))
RIGHT = np.zeros((144, 256), np.float32)
RIGHT[72:, 128:] = 1
"""The estimate takes all that is under the sky for road. This is only the lower right quarter."""
WAYS = ("polygon", "mask file", "frame")


def pipeline(settings=()):
    own = {"prompts": [f"learned:{RELEASED / 'prompt.safetensors'}"], "names": "none"}
    config = load_config(file=RELEASED / "stills_run/config.yaml", settings=own | dict(settings))
    return Pipeline(config, ColourDetector())


@pytest.fixture(params=WAYS)
def supplied(request, tmp_path):
    """The settings and the frame that give the road `RIGHT` in one way."""
    cv2.imwrite(str(mask := tmp_path / "road.png"), np.uint8(255 * RIGHT))
    return {
        "polygon": ({"road.source": "polygon", "road.polygon": "0.5,0.5 1,0.5 1,1 0.5,1"}, None),
        "mask file": ({"road.source": "mask", "road.mask_file": str(mask)}, None),
        "frame": ({}, Road(RIGHT)),
    }[request.param]


def zoom_xy(own, stream, road=None):
    """The point of the frame that the zoom is aimed at, in pixels."""
    [features] = own.encode([(stream, Frame(RGB, road=road))])
    left, top, right, bottom = features.views[1].view.region_xyxy
    return (left + right) / 2, top + own.config.views.zoom_above_road * (bottom - top)


def still(own, road=None):
    return own.process([(own.stream(still=True), Frame(RGB, road=road))])[0]


def test_the_zoom_goes_to_the_far_end_of_a_supplied_road_from_the_first_frame(supplied):
    settings, road = supplied
    plain, own = pipeline(), pipeline(settings)
    assert zoom_xy(plain, plain.stream())[1] < 45
    assert zoom_xy(own, own.stream(), road) == pytest.approx((192, 64), abs=1.5)


def test_the_zoom_follows_this_frame_s_road_and_not_the_last_one():
    own = pipeline()
    own.process([(stream := own.stream(), Frame(RGB, road=Road(RIGHT)))])
    assert zoom_xy(own, stream, Road(RIGHT[:, ::-1])) == pytest.approx((64, 64), abs=1.5)


def test_a_supplied_road_changes_the_scores_before_any_filter(supplied):
    settings, road = supplied
    no_zoom = {"views.zoom": False}
    estimated = still(pipeline(no_zoom))
    given = still(pipeline(settings | no_zoom), road)
    assert given.candidates.raw_scores.max() < estimated.candidates.raw_scores.max() - 1e-3
    assert estimated.road.estimated and not given.road.estimated
    assert np.abs(given.road.probability - RIGHT).mean() < 0.01


def test_supplying_the_estimate_itself_gives_the_estimate_s_raw_scores():
    own = pipeline({"views.zoom": False})
    estimated = still(own)
    given = still(own, Road(estimated.road.probability))
    assert sorted(given.candidates.raw_scores) == pytest.approx(
        sorted(estimated.candidates.raw_scores), abs=1e-5
    )


def test_the_road_of_a_frame_wins_over_that_of_the_config():
    other = pipeline({"road.source": "polygon", "road.polygon": "0,0.3 0.5,0.3 0.5,1 0,1"})
    both, alone = still(other, Road(RIGHT)), still(pipeline(), Road(RIGHT))
    assert both.candidates.scores.tolist() == alone.candidates.scores.tolist()


def test_in_a_batch_each_frame_is_scored_with_its_own_road():
    own, roads = pipeline(), (Road(RIGHT), None)
    together = own.process([(own.stream(still=True), Frame(RGB, road=road)) for road in roads])
    for result, road in zip(together, roads, strict=True):
        alone = still(own, road).candidates.scores
        assert result.candidates.scores[:3] == pytest.approx(alone[:3], abs=1e-5)


def test_a_supplied_road_is_trusted_where_the_estimate_finds_none():
    own, sky = pipeline(), street(((0, 0, 256, 128), (60, 90, 200)))
    assert Fault.NO_ROAD in own(sky).faults
    [result] = own.process([(own.stream(), Frame(sky, road=Road(RIGHT)))])
    assert Fault.NO_ROAD not in result.faults


@pytest.mark.parametrize("dtype", [np.float64, np.float16, np.uint8, bool])
def test_a_frame_s_road_may_have_any_type_of_number(dtype):
    own = pipeline()
    found, expected = still(own, Road(RIGHT.astype(dtype))), still(own, Road(RIGHT))
    assert found.candidates.scores == pytest.approx(expected.candidates.scores, abs=1e-6)
