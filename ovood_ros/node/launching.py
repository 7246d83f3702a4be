"""The launch file's logic. It imports no library, since `ros2 launch` may run without the venv."""

from collections.abc import Mapping
from pathlib import Path

from ovood_ros.errors import ConfigError, InputError

NODE_NAME = "ovood"
READY = "looking at"
"""The node logs this once it is active."""
EXIT_GAVE_UP, EXIT_REFUSED = 1, 2

KEYS = {
    "image": "the Image or CompressedImage topic",
    "camera_info": "the CameraInfo topic; by default the one beside the image",
    "device": "auto, cpu, cuda or cuda:N",
    "prompts": "as in [animals, debris]",
    "threshold": "the least score of a hazard",
    "node.autostart": "false waits for a lifecycle manager",
}
ARGUMENTS = {
    **{key.rpartition(".")[2]: ("", text) for key, text in KEYS.items()},
    "preset": ("default", "a file of config/ by name; it also chooses the detector"),
    "config": ("", "plain YAML or a run's config.yaml, laid over the preset"),
    "params_file": ("", "a ROS parameter file, laid over both"),
    "namespace": ("", "of the node and its topics"),
    "name": (NODE_NAME, "of the node"),
    "use_sim_time": ("false", "take the time from /clock; bag:= implies it"),
    "bag": ("", "a bag to play once the node is active"),
    "rviz": ("false", "also start RViz"),
    "fixed_frame": ("base_link", "RViz's fixed frame; with no tf, the image's frame_id"),
    "respawn": ("true", "start the node again when it exits"),
}
"""Name: default and description. An empty value leaves the key to the preset and the files."""


def is_on(given: Mapping[str, str], name: str) -> bool:
    if (word := given[name].strip().lower()) not in ("true", "false", "1", "0"):
        raise ConfigError(f"{name}:={given[name]} must be true or false")
    return word in ("true", "1")


def _existing(given: Mapping[str, str], name: str) -> str:
    """Refuses a path that does not exist. launch_ros would only warn about a parameter file."""
    if not (path := Path(given[name]).expanduser()).exists():
        raise InputError(f"{name}:={given[name]} does not exist")
    return str(path.resolve())


def node_arguments(given: Mapping[str, str]) -> list[str]:
    arguments = ["--preset", given["preset"]]
    if given["config"]:
        arguments += ["--config", _existing(given, "config")]
    for key in KEYS:
        if value := given[key.rpartition(".")[2]]:
            arguments += ["--set", f"{key}={value}"]
    return arguments


def ros_arguments(given: Mapping[str, str]) -> list[str]:
    arguments = ["--params-file", _existing(given, "params_file")] if given["params_file"] else []
    if given["bag"] or is_on(given, "use_sim_time"):
        arguments += ["-p", "use_sim_time:=true"]
    return arguments


def play_command(given: Mapping[str, str]) -> list[str]:
    # The delay lets the node find the topics; `--clock` comes last, since it may take a value.
    return ["ros2", "bag", "play", _existing(given, "bag"), "--delay", "1", "--clock"]


def rviz_arguments(given: Mapping[str, str], config: Path) -> list[str]:
    arguments = ["-d", str(config), "-f", given["fixed_frame"], "--ros-args"]
    for topic in ("debug_image", "road_mask", "markers", "hazard_points"):
        arguments += ["-r", f"{NODE_NAME}/{topic}:={given['name']}/{topic}"]
    return arguments
