"""The lifecycle, and time."""

import re
import signal
from pathlib import Path

import pytest
from fakes import scene
from node.rig import ERROR, OK, WARN, Rig, boxes, header, image

from ovood_ros.node.types import ROS_TYPES

pytestmark = pytest.mark.ros

BOX = [120, 96, 160, 128]


def assert_exits_cleanly(rig):
    maps = Path(f"/proc/{rig.process.pid}/maps").read_text()
    segments = set(re.findall(r"/dev/shm/fastrtps_[0-9a-f]{16}", maps))
    rig.process.send_signal(signal.SIGINT)
    assert rig.process.wait(60) == 0 and "Traceback" not in rig.log()
    assert not all(Path(segment).exists() for segment in segments), "its shared memory is left"


def test_it_starts_by_itself(rig):
    assert rig.state() == "active"
    assert "looking at" in rig.log()


def test_a_manager_takes_it_through_its_life_and_wrong_requests_do_no_harm(ros):
    with Rig({"node.autostart": False}) as rig:
        assert rig.state() == "unconfigured"
        rig.diagnosis("model", "unconfigured", WARN)
        assert rig.set("threshold", 0.9).successful and not rig.set("threshold", 9).successful
        for threshold, expected in (0.9, []), (0.5, [BOX]):
            assert not rig.transition("activate")
            assert rig.transition("configure") and not rig.transition("configure")
            warm = rig.model_counts()["encoded_views"]
            assert warm >= 2 and rig.transition("activate")
            assert rig.model_counts()["encoded_views"] == warm
            assert boxes(rig.send(image(scene((BOX, 0.8))))[1]) == expected
            assert rig.get("threshold") == threshold and rig.set("threshold", 0.5).successful
            assert not rig.transition("cleanup") and rig.transition("deactivate")

            rig.until(lambda: not rig.publishers["image"].get_subscription_count())
            rig.publish("image", image(scene()))
            rig.diagnosis("model", "inactive", WARN)
            assert rig.model_counts()["encoded_views"] == warm + 1
            assert rig.transition("cleanup")
            rig.unplug()
        assert rig.transition("unconfigured_shutdown") and rig.state() == "finalized"
        assert_exits_cleanly(rig)


def test_a_configuration_that_fails_is_reported_and_leaves_the_node_up(ros):
    with Rig({"node.autostart": False, "image": "no topic"}) as rig:
        assert not rig.transition("configure") and rig.state() == "unconfigured"
        rig.diagnosis("model", "'no topic' is not a valid topic name", ERROR)


def test_sigint_while_the_model_loads_is_a_clean_exit(ros):
    with Rig({}) as rig:
        rig.until(lambda: "loading" in rig.log())
        assert_exits_cleanly(rig)


def test_sim_time_needs_no_clock_to_report_and_a_jump_back_forgets_the_tracks(ros):
    def tick(seconds):
        clock = ROS_TYPES["rosgraph_msgs/msg/Clock"](clock=header(round(seconds * 1e9)).stamp)
        for _ in range(3):  # The node takes /clock best-effort.
            rig.publish("clock", clock)
            rig.idle(0.05)
        rig.describe()

    def frame(seconds):
        return image(scene((BOX, 0.95), seed=round(100 * seconds)), round(seconds * 1e9))

    settings = {"tracking.enabled": True, "node.frame_timeout_s": 600.0}
    with Rig(settings, ["--ros-args", "-p", "use_sim_time:=true", "--"]) as rig:
        first = rig.send(frame(100.0))[1].detections[0].id
        rig.diagnosis("camera", "no /clock", WARN)
        tick(100.1)
        assert rig.send(frame(100.1))[1].detections[0].id == first != ""
        rig.diagnosis("camera", "OK", OK)
        tick(50.0)
        # The stamps go on, so only the clock can have told the node.
        assert rig.send(frame(100.2))[1].detections[0].id != first
        assert_exits_cleanly(rig)
