"""The config. One schema serves YAML files, ROS parameters, `--set` and the table in the docs."""

from ovood_ros.config.loading import load_config
from ovood_ros.config.schema import Config

__all__ = ["Config", "load_config"]
