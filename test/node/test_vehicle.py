"""A node with two cameras and no key of their mounts, on a vehicle that has tf and odometry."""

import itertools
import json
import math
from contextlib import nullcontext

import pytest
from fakes import blob_config, scene
from node.blob_node import NON_FINITE, ordered
from node.rig import BLOB_NODE, WARN, Rig, camera_info, image, values
from recordings import load_blobs, outcome, write_rosbag2
from vehicles import CAMERA_XYZ, OPTICAL, approach, at, link, odometry, picture, tf

from bag_tools.runs.engines import NodeEngine
from bag_tools.runs.making import LocalExecutor, make_run
from bag_tools.runs.plan import Plan
from bag_tools.sources import Selection, find_sources
from ovood_ros.node.replay import as_ros, live_node
from ovood_ros.wire.vehicle import NO_TF

pytestmark = [pytest.mark.ros, pytest.mark.usefixtures("ros")]

SETTINGS = {"cameras": ["front", "left"], "tracking.enabled": True, "health.enabled": False}
SETTINGS |= {"node.frame_timeout_s": 600.0, "node.stamp_tolerance_s": 1e12}


def test_live_equals_offline_through_late_odometry_a_broken_mount_and_a_jump(tmp_path, monkeypatch):
    entries = [e for e in approach(14) if not (e[0] == "/odom" and at(0.2) < e[1] < at(0.7))]
    for time_s, height_m in (0.8, math.nan), (1.0, 1.5):
        moved = tf(link("base_link", "front_link", (2, 0, height_m)))
        entries.append(("/tf_static", at(time_s), moved))
    entries += [(topic, time + 2 * 10**9, made) for topic, time, made in approach(3)]
    config = blob_config({"tracking.enabled": True})
    sources = find_sources([write_rosbag2(tmp_path / "bag", entries)], Selection(), config)
    plan = Plan(config, sources, Selection())
    monkeypatch.setattr("ovood_ros.pipeline.load_detector", load_blobs)
    make_run(plan, tmp_path / "offline")
    with live_node(config, False, "", (320, 180), command=BLOB_NODE) as node:
        executor = LocalExecutor(NodeEngine(config, node))
        make_run(plan, tmp_path / "live", open_executor=lambda _: nullcontext(executor))
    live = outcome(tmp_path / "live")
    assert live == outcome(tmp_path / "offline")
    assert json.loads(live["summary.json"])["notices"].keys() == {
        "no_odometry",
        "no_mount",
        "odd_stamp",
    }
    assert live["frames"][-1]["objects"][0]["velocity_mps"][0] is not None


def test_a_vehicle_from_no_tf_to_one_object_and_a_blind_camera():
    with Rig(SETTINGS) as rig:
        objects, tracks, autoware, clearing = (
            rig.listen(f"ovood/{topic}")
            for topic in ("objects", "tracks", "detected_objects", "front/clearing_points")
        )
        stamps_s = (step / 10 for step in itertools.count())

        def look(front, left):
            time_s = next(stamps_s)
            for name, rgb in ("left", left), ("front", front):
                for heard in objects, tracks, autoware, clearing:
                    heard.clear()
                made = image(scene() if rgb is None else rgb, at(time_s))
                made.header.frame_id, made.encoding = name, "?" if rgb is None else "rgb8"
                status, _ = rig.send(made, f"{name}/image", f"ovood/{name}")
                rig.idle(0.1)
            rig.until(lambda: clearing)
            return status

        assert look(picture(0), scene()).notices == []
        assert math.isnan(objects[-1].detections[0].bbox.center.position.x) and not autoware
        rig.until(lambda: NO_TF in rig.log())
        rig.diagnosis("camera front", "missing from ~/detected_objects", WARN)

        # Each camera's driver latches a transform of its own.
        for name, y_m in ("front", 0), ("left", 0.8):
            mount = link("base_link", name, (CAMERA_XYZ[0], y_m, CAMERA_XYZ[2]), OPTICAL)
            rig.deliver("tf_static", as_ros(tf(mount)), latched=True)
            rig.publishers[name] = rig.publishers.pop("tf_static")
            rig.deliver(f"{name}/camera_info", camera_info(), latched=True)
        rig.deliver("localization/state", as_ros(odometry(0.1, (5, 0, 0))), latched=True)
        assert look(picture(1), picture(1, 0.8)).notices == []
        [track] = tracks[-1].tracks
        assert sorted(track.cameras) == ["front", "left"] and tracks[-1].complete
        assert track.position_m[0] == pytest.approx(19.5, rel=0.05) and track.in_path == 1
        assert len(objects[-1].detections) == len(autoware[-1].objects) == 1
        assert clearing[-1].width > 500
        assert values(rig.diagnosis("camera front", "OK"))["has_odometry"] == "1"

        assert rig.transition("deactivate") and rig.transition("activate")
        for topic in "front", "left", "front/image", "left/image", "front/camera_info":
            rig.until(rig.publishers[topic].get_subscription_count)
        next(stamps_s), next(stamps_s)
        assert look(scene(), scene()).notices == ["no_odometry"]
        rig.diagnosis("camera front", "behind the image's stamp", WARN)
        assert objects[-1].detections == [] and autoware[-1].objects == []
        for blind in ordered(scene(), NON_FINITE), None:
            look(blind, scene())
            assert clearing[-1].width == 0 and not (objects or tracks or autoware)
        assert rig.log().count(f"camera front: {NO_TF}") == 1
