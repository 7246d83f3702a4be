from dataclasses import replace

import numpy as np
import pytest
from fakes import blob_pipeline, scene
from pydantic import TypeAdapter

from ovood_ros import stages
from ovood_ros.detections import NO_TRACK, Detections, Fate, Findings
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Fault, Frame, Notice
from ovood_ros.geometry.camera import Calibration
from ovood_ros.stream import StreamState

BOX = (150, 110, 170, 130)
BONNET = "0,0.8 1,0.8 1,1 0,1"
TRACKED = {"tracking.enabled": True}
CALIBRATION = Calibration((320, 180), (200, 200), (159.5, 89.5))


def play(stamps_s, score, stream=None):
    pipeline = blob_pipeline(TRACKED)
    stream = stream or pipeline.stream()
    frames = [
        Frame(scene((BOX, score), seed=seed), round(stamp_s * 1e9))
        for seed, stamp_s in enumerate(stamps_s)
    ]
    return [pipeline.process([(stream, frame)])[0] for frame in frames]


def stream_of(settings=()):
    return blob_pipeline(settings).stream()


def follow(stream, hazards=(), users=(), rgb=None, calibration=None):
    """Takes these boxes through the stages that follow scoring."""
    frame, config = Frame(scene() if rgb is None else rgb, 0, calibration), stream.camera
    hazards, users = (
        Detections.of(boxes, [0.9] * len(boxes), ["x"] * len(boxes)) for boxes in (hazards, users)
    )
    health = stages.check_health(stream, frame, config)
    found = Findings(hazards, np.ones(len(hazards)), np.ones(len(hazards)), users)
    objects = stages.filter_objects(stream, frame, found, None, health, config)
    pose = stages.follow_camera(stream, frame, config)
    tracked = stages.track(stream, frame, objects, None, pose, frozenset(), config)
    return stages.locate(frame, tracked, pose, config)[0]


def test_a_weak_object_is_raised_through_the_pipeline():
    results = play(np.arange(12) / 10, 0.26)
    assert len(results[0].hazards) == 0
    assert results[-1].hazards.track_ids.tolist() == [1]
    assert not any(result.notices or result.faults for result in results)


@pytest.mark.parametrize(
    ("prompts", "held"),
    [(["red", "blue"], [1]), (["dark red"], []), (["red:0.9"], []), (["red", "blue:-1"], [])],
)
def test_no_track_outlives_its_prompt(prompts, held):
    pipeline = blob_pipeline(TRACKED)
    stream = pipeline.stream()
    pipeline.process([(stream, Frame(scene((BOX, 0.9)), 10**9))])
    pipeline.update({"prompts": prompts})
    [result] = pipeline.process([(stream, Frame(scene((BOX, 0.15), seed=1), 11 * 10**8))])
    assert result.hazards.track_ids.tolist() == held


def test_polygons_that_ignore_the_whole_frame_are_refused():
    with pytest.raises(ConfigError, match="ignore covers the whole frame"):
        blob_pipeline({"ignore": ["0,0 1,0 1,0.8 0,0.8", BONNET]})


def test_a_still_is_judged_by_the_threshold_and_has_no_track():
    assert blob_pipeline(TRACKED)(scene((BOX, 0.35))).hazards.track_ids.tolist() == [NO_TRACK]


@pytest.mark.parametrize("stamps_s", [[0, 0, 0, 0], [9, 8.9, 8.8, 8.7], [100, 50, 20, 1]])
def test_odd_stamps_are_noticed_and_never_suppress_a_hazard(stamps_s):
    results = play(stamps_s, 0.35)
    assert [result.notices for result in results] == [()] + [(Notice.ODD_STAMP,)] * 3
    assert [len(result.hazards) for result in results] == [1] * 4


def test_a_jump_back_in_time_starts_new_tracks_but_a_late_frame_does_not():
    results = play([10, 10.1, 10.05, 10.2, 3, 3.1], 0.9)
    assert [result.hazards.track_ids[0] for result in results] == [1, 1, 1, 1, 2, 2]


def test_a_track_survives_a_change_of_resolution():
    stream = stream_of(TRACKED)
    follow(stream, [BOX])
    found, _ = follow(stream, [np.multiply(BOX, 2)], rgb=scene(size_wh=(640, 360)))
    assert found.track_ids.tolist() == [1]


def test_a_stream_goes_on_from_its_stored_state():
    stream, resumed, adapter = stream_of(TRACKED), stream_of(TRACKED), TypeAdapter(StreamState)
    play(np.arange(10) / 10, 0.26, stream)
    resumed.state = adapter.validate_json(adapter.dump_json(stream.state))
    assert len(play([1.0], 0.26, resumed)[0].hazards) == 1


def test_the_bonnet_is_ignored_but_not_what_stands_in_front_of_it():
    stream = stream_of({**TRACKED, "ignore": [BONNET]})
    bonnet, in_front = (10, 140, 310, 180), (150, 110, 180, 150)
    found, users = follow(stream, [bonnet, in_front], [bonnet, BOX])
    assert found.fates.tolist() == [Fate.PUBLISHED, Fate.IGNORED]
    assert found.boxes_xyxy[0].tolist() == list(in_front)
    assert users.boxes_xyxy.tolist() == [list(BOX)]


def test_a_large_masked_bonnet_is_a_tear_unless_it_is_ignored():
    rgb = scene()
    rgb[110:] = 0
    assert blob_pipeline()(rgb).faults == (Fault.TORN,)
    assert blob_pipeline({"ignore": ["0,0.6 1,0.6 1,1 0,1"]})(rgb).trusted


def test_a_road_user_has_a_track_of_its_own():
    stream = stream_of(TRACKED)
    follow(stream, users=[BOX])
    found, users = follow(stream, [(0, 0, 9, 9), BOX], [BOX])
    assert (found.track_ids.tolist(), users.track_ids.tolist()) == ([1, 2], [1])


def test_a_blank_frame_yields_no_box_but_what_really_shows():
    rgb = np.full((180, 320, 3), 128, np.uint8)
    rgb[20:26, 20:26] = 255
    boxes = [(20, 20, 26, 26), (0, 0, 320, 180), BOX]
    found, users = follow(stream_of(), boxes, [BOX], rgb)
    assert found.fates.tolist() == [Fate.PUBLISHED, Fate.BACKGROUND, Fate.BACKGROUND]
    assert len(users) == 0


@pytest.mark.parametrize(("enabled", "faults"), [(True, (Fault.BLACK,)), (False, ())])
def test_a_black_frame_does_not_say_that_the_road_is_clear(enabled, faults):
    result = blob_pipeline({"health.enabled": enabled})(np.zeros((180, 320, 3), np.uint8))
    assert (result.faults, result.publishable) == (faults, not enabled)


@pytest.mark.parametrize(
    ("height_m", "calibration", "ahead_m"),
    [
        (1.5, CALIBRATION, 7.5),
        (1.5, replace(CALIBRATION, distortion=(0.0,) * 5), 7.5),
        (0.0, CALIBRATION, np.nan),
        (1.5, None, np.nan),
    ],
)
def test_a_position_needs_both_calibration_and_height(height_m, calibration, ahead_m):
    stream = stream_of({"mount.height_m": height_m})
    for found in follow(stream, [BOX], [BOX], calibration=calibration):
        assert found.positions_m[0, 2] == pytest.approx(ahead_m, nan_ok=True)
