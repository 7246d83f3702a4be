"""The config as ROS parameters. What ROS would ignore in silence is an error here."""

import re
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path
from typing import Any

import yaml
from rcl_interfaces.msg import ParameterDescriptor
from rclpy.node import Node

from ovood_ros.config import Config
from ovood_ros.config.keys import field_of, flatten, to_flat
from ovood_ros.config.loading import PARAMETERS, ROS_KEYS, node_sections
from ovood_ros.config.schema import LIVE_KEYS
from ovood_ros.errors import ConfigError

_WILDCARDS = {"*": "/[^/]+", "**": "(/[^/]+)*"}


def given_values(node: Node) -> dict[str, Any]:
    """The config keys that the command line and the parameter files give this node."""
    # rclpy's public way to see them, declaring them all, fails on `[]`, which it reads as no value.
    return {
        key: [] if parameter.value is None else parameter.value
        for key, parameter in node._parameter_overrides.items()
        if key.split(".")[0] not in ROS_KEYS
    }


def _matches(pattern: str, node_name: str) -> bool:
    words = filter(None, pattern.split("/"))
    expression = "".join(_WILDCARDS.get(word, f"/{re.escape(word)}") for word in words)
    return re.fullmatch(expression, node_name) is not None


def check_files(argv: Sequence[str], node_name: str, given: Mapping[str, Any]) -> None:
    """Refuse a parameter file that names only other nodes. rcl has already parsed each one."""
    for path in (Path(path) for flag, path in pairwise(argv) if flag == "--params-file"):
        # This loader reads past the Python tags that launch_ros writes.
        sections = node_sections(yaml.load(path.read_bytes(), yaml.BaseLoader) or {})
        ours = [keys for pattern, keys in sections.items() if _matches(pattern, node_name)]
        if sections and not (ours and all(keys.keys() <= given.keys() for keys in ours)):
            raise ConfigError(
                f"{path} is for {', '.join(sections)} and does not apply to {node_name}; "
                f"put its keys under '/**' and '{PARAMETERS}'"
            )


def declare(node: Node, config: Config) -> None:
    cameras = {name: camera.model_dump() for name, camera in config.camera.items()}
    for key, value in (to_flat(config) | flatten(cameras, "camera.")).items():
        descriptor = ParameterDescriptor(
            description=" ".join((field_of(key).description or "").split()),
            read_only=key not in LIVE_KEYS,
            # The config checks the types; ROS would refuse 1 for 1.0.
            dynamic_typing=key in LIVE_KEYS,
        )
        # An empty list has no type in ROS.
        node.declare_parameter(
            key, [""] if value == [] else value, descriptor, ignore_override=True
        )
