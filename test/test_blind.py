"""The promise to a planner: an empty message means that the road was seen, and was clear."""

import numpy as np
import pytest
from fakes import blob_pipeline, scene
from feeds import no_roads
from node.rig import BLOB_NODE

from bag_tools.sources import find_sources
from ovood_ros.config.keys import changed
from ovood_ros.detections import NO_TRACK
from ovood_ros.frames import Fault, Frame
from ovood_ros.views import FAR_ROAD_XY
from ovood_ros.wire.images import read_image

CASES = [
    ("black_with_clock.mp4", Fault.BLACK, 0),
    ("no_signal.mp4", Fault.BLANK, 0),
    ("frozen_h264.mp4", Fault.FROZEN, 5),
]


@pytest.mark.ros
@pytest.mark.parametrize(("name", "fault", "first"), CASES)
def test_a_dead_feed_is_never_clear_live_or_offline(ros, data, require, name, fault, first):
    from ovood_ros.node.replay import live_node

    if not (path := data.parent / "cases" / name).exists():
        require(f"no video at {path}")
    frames = [Frame(shot.decode(), shot.stamp_ns) for shot in find_sources([path])[0].frames()]
    pipeline = blob_pipeline()
    stream = pipeline.stream()
    offline = [pipeline.process([(stream, frame)])[0] for frame in frames]
    with live_node(pipeline.config, False, "", frames[0].size_wh, command=BLOB_NODE) as node:
        live = [node.process(frame)[0] for frame in frames]
    wanted = [()] * first + [(fault,)] * (len(frames) - first)
    assert [result.faults for result in offline] == [result.faults for result in live] == wanted


def test_a_camera_that_sees_no_road_is_not_trusted(default_pipeline, data):
    street = read_image(data / "highway_stills/test2.jpg")
    assert default_pipeline(street).trusted
    for name, rgb in no_roads(street).items():
        result = default_pipeline(rgb)
        assert Fault.NO_ROAD in result.faults, name
        assert result.publishable == bool(len(result.hazards))


def test_those_who_have_no_road_can_say_so(default_pipeline, data):
    bricks = no_roads(read_image(data / "highway_stills/test2.jpg"))["bricks"]
    pipeline = default_pipeline.variant(changed(default_pipeline.config, {"road.source": "none"}))
    assert pipeline(bricks).trusted


def test_without_a_road_the_zoom_still_follows_the_estimate(default_pipeline, data):
    turned = no_roads(read_image(data / "highway_stills/test2.jpg"))["upside down"]
    pipeline = default_pipeline.variant(changed(default_pipeline.config, {"road.source": "none"}))
    roadless, usual = pipeline.stream(), default_pipeline.stream()
    pipeline.process([(roadless, Frame(turned))])
    default_pipeline.process([(usual, Frame(turned))])
    assert usual.state.far_road_xy == FAR_ROAD_XY != roadless.state.far_road_xy


def test_streets_that_the_road_classifier_never_saw_are_trusted(default_pipeline, data):
    paths = sorted((data / "camvid/images").iterdir())[:120:15]
    assert [default_pipeline(read_image(path)).faults for path in paths] == [()] * 8


def test_a_missing_road_mask_lets_hazards_through_but_no_empty_message():
    pipeline = blob_pipeline({"road.source": "mask", "road.mask_topic": "/road"})
    empty, crate = pipeline(scene()), pipeline(scene(((150, 110, 170, 130), 0.9)))
    assert empty.faults == crate.faults == (Fault.NO_ROAD,)
    assert (empty.publishable, crate.publishable) == (False, True)


@pytest.mark.parametrize("shake_px", [0, 8])
@pytest.mark.parametrize("rate_hz", [2, 10, 30])
def test_an_obstacle_is_published_in_every_frame_of_an_approach(rate_hz, shake_px):
    pipeline = blob_pipeline({"tracking.enabled": True, "threshold": 0.5})
    stream, random, ids = pipeline.stream(), np.random.default_rng(0), []
    for index, time_s in enumerate(np.arange(-1, 2.5, 1 / rate_hz)):
        distance_m, score = 45 - 14 * time_s, random.uniform(0.52, 0.88)
        box = np.array([-0.4, 0.6, 0.4, 1.4]) * 500 / distance_m + (320, 180) * 2
        box += np.tile(random.uniform(-shake_px, shake_px, 2), 2)
        blobs = [(box.astype(int), score)] if time_s >= 0 else []
        rgb = scene(*blobs, size_wh=(640, 360), seed=index)
        [result] = pipeline.process([(stream, Frame(rgb, round((2 + time_s) * 1e9)))])
        assert len(result.hazards) == len(blobs)
        ids += result.hazards.track_ids.tolist()
    assert ids[0] == NO_TRACK != ids[-1]
