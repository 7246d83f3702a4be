import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

from ovood_ros.config import load_config
from ovood_ros.errors import OvoodError
from ovood_ros.node import launching

RVIZ = Path(__file__).parents[2] / "launch" / "detector.rviz"


def given(**values):
    return {name: default for name, (default, _) in launching.ARGUMENTS.items()} | values


def test_with_no_argument_every_key_is_left_to_the_preset():
    assert launching.node_arguments(given()) == ["--preset", "default"]
    assert launching.ros_arguments(given()) == []


def test_arguments_become_the_keys_of_the_config():
    words = launching.node_arguments(
        given(preset="stock", image="/a/b", prompts="[cow, box:0.5]", threshold="1", autostart="0")
    )
    config = load_config(words[1], settings=words[3::2])
    assert (config.image, config.prompts, config.threshold) == ("/a/b", ["cow", "box:0.5"], 1)
    assert config.combine == "mean" and not config.node.autostart


def test_a_bag_is_played_with_a_clock_that_the_node_follows(tmp_path):
    arguments = given(bag=str(tmp_path))
    assert launching.ros_arguments(arguments) == ["-p", "use_sim_time:=true"]
    assert {str(tmp_path), "--clock"} <= set(launching.play_command(arguments))


@pytest.mark.parametrize("name", ["params_file", "config", "bag", "use_sim_time"])
def test_a_missing_file_or_a_wrong_word_is_named(name):
    arguments = given(**{name: "nothing"})
    with pytest.raises(OvoodError, match=f"{name}:=nothing"):
        launching.node_arguments(arguments)
        launching.ros_arguments(arguments)
        launching.play_command(arguments)


def test_launching_needs_only_the_standard_library():
    code = "import ovood_ros.node.inclusion, ovood_ros.node.launching, ovood_ros.node.transport"
    subprocess.run([sys.executable, "-S", "-c", code], cwd=RVIZ.parents[1], check=True)


@pytest.mark.ros
def test_rviz_shows_topics_that_the_node_has_under_any_name(ros):
    from ovood_ros.node.outputs import TOPICS

    displays = yaml.safe_load(RVIZ.read_text())["Visualization Manager"]["Displays"]
    shown = {display["Topic"]["Value"] for display in displays if "Topic" in display}
    words = " ".join(launching.rviz_arguments(given(name="front"), RVIZ))
    remaps = dict(re.findall(r"(\S+):=front/(\S+)", words))
    assert remaps.keys() == shown and set(remaps.values()) <= TOPICS.keys()


def test_rviz_is_a_dependency_and_its_window_has_every_value_that_it_reads():
    config = yaml.safe_load(RVIZ.read_text())
    needed = {
        e.text for e in ElementTree.parse(RVIZ.parents[1] / "package.xml").iter("exec_depend")
    }
    plugins = {d["Class"].split("/")[0] for d in config["Visualization Manager"]["Displays"]}
    assert {"rviz2", *plugins} <= needed
    # RViz hides its docks by an uninitialised value where these two are missing.
    window = config["Window Geometry"]
    assert window["Hide Left Dock"] is False and window["Hide Right Dock"] is False
    assert window["Width"] > window["Height"] > 0


def test_the_documented_lifecycle_manager_waits_for_no_bond():
    blocks = re.findall(r"```yaml\n(.*?)```", (RVIZ.parents[1] / "docs/node.md").read_text(), re.S)
    (block,) = [yaml.safe_load(block) for block in blocks if "bond_timeout" in block]
    (settings,) = [section["ros__parameters"] for section in block.values()]
    assert settings["node_names"] == [launching.NODE_NAME] and settings["autostart"]
    assert settings["bond_timeout"] == 0 and isinstance(settings["bond_timeout"], float)


def test_a_python_without_the_libraries_is_named():
    script = RVIZ.parents[1] / "scripts" / "detector_node"
    ended = subprocess.run([sys.executable, "-I", "-S", script], capture_output=True, text=True)
    assert ended.returncode == launching.EXIT_REFUSED
    assert ended.stderr == f"error: {sys.executable} lacks pydantic; run 'ovood doctor'\n"
