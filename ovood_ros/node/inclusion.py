"""Keeps the launch file's arguments apart from those of the files that are included beside it.

launch holds all arguments in one dictionary, and an inclusion opens no scope. So a file cannot tell
its own `params_file` from Nav2's, and what it was given stays set for every later file.
"""

import inspect
from collections.abc import Collection, Mapping, MutableMapping
from dataclasses import dataclass
from typing import Any

from ovood_ros.node.launching import ARGUMENTS


@dataclass(frozen=True)
class Inclusion:
    passed: Collection[str]
    """The names of the arguments that the including action passes."""
    before: Mapping[str, Any]
    """The launch configurations from before it set them."""
    alone: bool
    """The launch holds nothing else, as under `ros2 launch ovood_ros detector.launch.py`."""

    def take(self, configurations: MutableMapping[str, Any]) -> dict[str, str]:
        """Returns every argument, passed or by default, and restores `configurations`."""
        given = {
            name: configurations[name] if name in self.passed else default
            for name, (default, _) in ARGUMENTS.items()
        }
        for name in ARGUMENTS:
            if name in self.before:
                configurations[name] = self.before[name]
            else:
                configurations.pop(name, None)
        return given

    @property
    def not_passed(self) -> list[str]:
        """The names of this file's arguments that the launch has set for other files."""
        return [name for name in ARGUMENTS if name in self.before and name not in self.passed]


def calling_action(kind: type) -> tuple[Any, Any] | None:
    """The innermost action of this class that is being executed, and its launch context.

    It is read from the call stack, since launch does not tell a file which action includes it.
    """
    frame = inspect.currentframe()
    while frame := frame and frame.f_back:
        action, context = frame.f_locals.get("self"), frame.f_locals.get("context")
        if isinstance(action, kind) and context is not None:
            return action, context
    return None
