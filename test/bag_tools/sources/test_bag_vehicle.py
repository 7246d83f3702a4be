"""Whole runs on bags with tf and odometry, and no key of the mount."""

import csv
import json
import math
from unittest import mock

import numpy as np
import pytest
from fakes import blob_config
from recordings import load_blobs, write_ros1, write_rosbag2
from vehicles import SPEED_MPS, approach, at, crate_m

from bag_tools.bags.reader import Bag
from bag_tools.runs import summary
from bag_tools.runs.clips import write_clips
from bag_tools.runs.making import make_run
from bag_tools.runs.plan import Plan
from bag_tools.sources import Selection, find_sources
from ovood_ros.frames import Notice
from ovood_ros.wire.messages import stamp_ns
from ovood_ros.wire.vehicle import NO_TF, VehicleReader

COUNT = 20


def run_on(bag, folder, settings=(), **selected):
    config, selection = (
        blob_config({"tracking.enabled": True, "health.enabled": False, **dict(settings)}),
        Selection(**selected),
    )
    with mock.patch("ovood_ros.pipeline.load_detector", load_blobs):
        return make_run(Plan(config, find_sources([bag], selection, config), selection), folder)


def run(entries, folder, settings=(), **selected):
    return run_on(write_rosbag2(folder / "bag", entries), folder / "run", settings, **selected)


def without(entries, ending, after_s=-1):
    return [e for e in entries if not (e[0].endswith(ending) and e[1] > at(after_s))]


def published(finished, topic):
    return [entry.decode() for entry in Bag(finished.path / "hazards").messages([topic])]


def events(finished):
    with (finished.path / "events.csv").open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def assert_measured(finished):
    records = list(finished.records())
    for record in records:
        [crate] = record.result.objects
        assert crate.range_m == pytest.approx(crate_m(record.index), rel=0.05)
        assert (record.result.vehicle_frame, record.result.notices) == ("base_link", ())
        assert record.odometry.velocity_mps == pytest.approx((SPEED_MPS, 0))
    assert records and summary.warnings(finished) == []
    assert "; no " not in summary.headline(finished)


def test_a_bag_with_tf_needs_no_config_for_metres_in_every_file(tmp_path):
    finished = run(approach(COUNT), tmp_path)
    assert_measured(finished)
    [event], last_m = events(finished), crate_m(COUNT - 1)
    columns = "first_seen_m", "closest_m", "width_m", "height_m", "min_ttc_s"
    truth = crate_m(0), last_m, 1, 1, (last_m - 2) / SPEED_MPS
    assert [float(event[key]) for key in columns] == pytest.approx(truth, rel=0.1)
    assert event["in_path"] == "true"

    hazards, objects, tracks, autoware = (
        published(finished, f"/ovood/{topic}")[-1]
        for topic in ("hazards", "objects", "tracks", "detected_objects")
    )
    for own in objects, tracks, autoware:
        assert (own.header.frame_id, stamp_ns(own.header)) == (
            "base_link",
            stamp_ns(hazards.header),
        )
    assert objects.detections[0].id == tracks.tracks[0].id == hazards.detections[0].id != ""
    assert tracks.tracks[0].position_m[0] == pytest.approx(last_m, rel=0.05)

    write_clips(finished, margin_s=0.04)
    assert_measured(run_on(finished.path / "clips/event_1", tmp_path / "again"))


def test_a_ros_1_bag_in_a_namespace_beside_another_vehicles_topics(tmp_path):
    other = [(f"/bus{topic}", *rest) for topic, *rest in approach(5, camera="rear")]
    entries = approach(5, "/car") + without(without(other, "image"), "info")
    assert_measured(run_on(write_ros1(tmp_path / "old.bag", entries), tmp_path / "run"))


def test_without_an_odometry_topic_the_motion_comes_from_tf(tmp_path):
    assert_measured(run(without(approach(5), "odom"), tmp_path))


def test_static_transforms_that_the_recorder_found_late_serve_the_first_frames(tmp_path):
    late = [(t, at(0.3) if t == "/tf_static" else time, m) for t, time, m in approach(5)]
    assert_measured(run(late, tmp_path))


@pytest.mark.parametrize("lacking", ["", "odom"])
def test_a_frame_has_the_same_state_wherever_the_reading_starts(tmp_path, lacking):
    entries = [e for e in approach(30) if e[0] != f"/{lacking}"]
    stretched = [(t, at(0) + 4 * (time - at(0)), m) for t, time, m in without(entries, "tf", 1)]
    config = blob_config()
    [source] = find_sources([write_rosbag2(tmp_path / "bag", stretched)], Selection(), config)

    def states(indices):
        reader = VehicleReader(config.vehicle)
        for shot in source.frames(indices):
            for entry in shot.vehicle_messages:
                reader.add(*entry)
            yield reader.state(shot.frame_id, shot.stamp_ns)

    whole = list(states(range(30)))
    assert whole[5].odometry and bool(whole[29].odometry_problem) == bool(lacking)
    assert list(states([5, 6, 29])) == [whole[5], whole[6], whole[29]]
    assert list(states([29])) == [whole[29]]


def test_odometry_that_stops_is_a_notice_and_no_velocity(tmp_path, caplog):
    finished = run(without(approach(10), "odom", after_s=0.35), tmp_path)
    results = [record.result for record in finished.records()]
    assert [r.notices for r in results] == 6 * [()] + 4 * [(Notice.NO_ODOMETRY,)]
    assert [math.isnan(r.objects[0].velocity_mps[0]) for r in results[5:7]] == [False, True]
    assert results[-1].objects[0].located and caplog.text.count("behind the image's stamp") == 1


def test_a_camera_that_is_not_in_tf_is_a_notice_and_nan_and_never_a_clear_road(tmp_path):
    finished = run(without(approach(3), "tf_static"), tmp_path)
    assert {record.result.notices for record in finished.records()} == {(Notice.NO_MOUNT,)}
    assert summary.warnings(finished) == [f"in 3 frames, {Notice.NO_MOUNT.meaning}"]
    assert events(finished)[0]["closest_m"] == events(finished)[0]["in_path"] == ""
    assert np.isnan(published(finished, "/ovood/objects")[-1].detections[0].bbox.center.position.x)
    assert "/ovood/detected_objects" not in Bag(finished.path / "hazards").topics


def test_a_bag_without_tf_is_told_once_and_its_lines_have_the_same_keys(tmp_path):
    finished = run([e for e in approach(3) if "front" in e[0]], tmp_path)
    assert summary.warnings(finished) == [] and summary.headline(finished).count(NO_TF) == 1
    assert not any(record.result.notices for record in finished.records())
    line = json.loads((finished.path / "frames.jsonl").read_text().splitlines()[0])
    assert line["road_users"] == dict.fromkeys(line["candidates"], [])  # noqa: RUF024
    assert (line["vehicle_frame"], line["objects"][0]["width_m"]) == ("", None)


def test_the_hazards_of_an_image_in_a_body_frame_are_published_in_that_frame(tmp_path):
    entries = approach(1)
    next(entry[2] for entry in entries if "image" in entry[0]).header.frame_id = "front_link"
    [hazards] = published(run(entries, tmp_path), "/ovood/hazards")
    position = hazards.detections[0].results[0].pose.pose.position
    assert (position.x, position.y, position.z) == pytest.approx((18, 0, -1.5), abs=0.05)


def test_two_cameras_of_one_recording_give_one_object(tmp_path):
    second = without(without(approach(8, camera="left", camera_y_m=0.8), "odom"), "/tf")
    finished = run(approach(8) + second, tmp_path, {"cameras": ["front", "left"]})
    arrays = published(finished, "/ovood/tracks")
    assert len(arrays) == 8 and len(events(finished)) == 2
    assert len({track.id for array in arrays for track in array.tracks}) == 1
    assert all([sorted(t.cameras) for t in a.tracks] == [["front", "left"]] for a in arrays)
