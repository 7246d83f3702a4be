"""rclpy's message classes by name, as `ovood_ros.wire` asks for them."""

import importlib
from typing import Any


class _Types(dict[str, Any]):
    def __missing__(self, name: str) -> Any:
        module, _, kind = name.replace("/", ".").rpartition(".")
        return self.setdefault(name, getattr(importlib.import_module(module), kind))


ROS_TYPES = _Types()
