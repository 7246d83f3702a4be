"""The launch file under the real `launch`, with programs that only record how they are started."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytest.importorskip("launch_ros", reason="needs a ROS distro's launch")

ROOT = Path(__file__).parents[2]
LAUNCH = """
import sys
from launch import LaunchDescription, LaunchService
from launch.actions import *
from launch.launch_description_sources import AnyLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration
from launch_ros.actions import PushRosNamespace

source = AnyLaunchDescriptionSource(sys.argv[1])
def ovood(**arguments):
    return IncludeLaunchDescription(source, launch_arguments=arguments.items())

defaults = {"params_file": "nav2.yaml", "autostart": "true", "namespace": "nav"}
declare = LaunchDescription(
    [DeclareLaunchArgument(name, default_value=value) for name, value in defaults.items()]
)
# It outlives a respawn's delay, and records its arguments only if nothing ends it.
planner = ExecuteProcess(
    cmd=["sh", "-c", 'sleep 3; echo "$@" > nav2', "-", *map(LaunchConfiguration, defaults)]
)
service = LaunchService()
service.include_launch_description(LaunchDescription(eval(sys.argv[2])))
sys.exit(service.run())
"""
NAV2 = ["nav2.yaml true nav"]


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """Runs these actions, with a node that exits with each of `codes` in turn."""
    monkeypatch.chdir(tmp_path)
    Path("own.yaml").touch()
    Path("nav2.yaml").touch()
    (index := tmp_path / "share/ament_index/resource_index/packages").mkdir(parents=True)

    def run(actions, codes="0"):
        node = f'echo "$@" >> node; exit $(echo {codes} | cut -d, -f$(wc -l < node))'
        for name, text in ("ovood_ros/detector_node", node), ("rviz2/rviz2", "exec sleep 600"):
            (program := tmp_path / "lib" / name).parent.mkdir(parents=True)
            program.write_text(f"#!/bin/sh\n{text}\n")
            program.chmod(0o755)
            (index / program.parent.name).touch()
        variables = {"AMENT_PREFIX_PATH": str(tmp_path), "ROS_LOG_DIR": str(tmp_path / "log")}
        command = [sys.executable, "-c", LAUNCH, ROOT / "launch/detector.launch.py", actions]
        return subprocess.run(
            command, env=os.environ | variables, capture_output=True, text=True, timeout=120
        )

    return run


def starts(name):
    return Path(name).read_text().splitlines() if Path(name).exists() else []


@pytest.mark.parametrize("order", ["[declare, {}, planner]", "[{}, declare, planner]"])
@pytest.mark.parametrize("own", ["", "params_file='own.yaml', autostart='false', namespace='cam'"])
def test_neither_file_takes_the_others_arguments(launch, order, own):
    assert launch(order.format(f"ovood(respawn='false', {own})")).returncode == 0
    (words,) = starts("node")
    assert starts("nav2") == NAV2 and "nav" not in words.replace(str(Path.cwd()), "")
    for word in ("--params-file", "node.autostart=", "__ns:=/cam"):
        assert (word in words) == bool(own)


def test_two_inclusions_keep_apart_and_follow_a_pushed_namespace(launch):
    front, rear = "ovood(respawn='0', name='front', image='/a')", "ovood(respawn='0', name='rear')"
    launch(f"[PushRosNamespace('car'), {front}, {rear}]")
    words = {"front" if "__node:=front" in line else "rear": line for line in starts("node")}
    assert "image=/a" in words["front"] and "image=" not in words["rear"]
    assert all("__ns:=/car" in line for line in words.values())


def test_a_refusal_ends_a_launch_of_its_own_and_rviz_with_it(launch):
    launch("[ovood(rviz='true')]", codes="2")
    assert len(starts("node")) == 1


def test_a_refusal_leaves_an_including_launch_running_and_is_not_respawned(launch):
    launch("[declare, ovood(rviz='true'), planner]", codes="2")
    assert len(starts("node")) == 1 and starts("nav2") == NAV2


def test_a_refusal_after_the_first_start_is_respawned(launch):
    end = "ExecuteProcess(cmd=['sh', '-c', 'until [ $(wc -l < node) -ge 3 ]; do sleep 0.1; done'], "
    launch(f"[ovood(), {end} on_exit=Shutdown())]", codes="1,2,0,0,0")
    assert len(starts("node")) >= 3


@pytest.mark.parametrize(("others", "code"), [("", 1), ("declare, planner", 0)])
def test_a_wrong_argument_fails_only_a_launch_of_its_own(launch, others, code):
    ended = launch(f"[ovood(config='nothing'), {others}]")
    assert ended.returncode == code and "config:=nothing does not" in ended.stdout + ended.stderr
    assert not starts("node") and starts("nav2") == (NAV2 if others else [])
