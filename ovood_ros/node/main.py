"""The node's process: arguments, signals and exit codes."""

from __future__ import annotations

import argparse
import os
import signal
import sys
import threading
from typing import TYPE_CHECKING, NoReturn

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.signals import SignalHandlerOptions
from rclpy.utilities import remove_ros_args

from ovood_ros.config import Config, load_config
from ovood_ros.config.loading import parse_setting
from ovood_ros.detectors.protocol import Detector
from ovood_ros.errors import ConfigError, OvoodError
from ovood_ros.node import parameters
from ovood_ros.node.launching import EXIT_GAVE_UP, EXIT_REFUSED
from ovood_ros.node.transport import keep_large_blocks
from ovood_ros.node.types import check_types

if TYPE_CHECKING:
    from ovood_ros.node.detector import DetectorNode

FINISH_S = 2.0
_LOG_FAILURES = ("failed to initialize logging", "Failed opening file")
"""How rcl's error starts when it cannot make the log's folder, and when it cannot make the file."""


def _read_config(node: DetectorNode) -> Config:
    parser = argparse.ArgumentParser(
        "detector_node", description="Later wins: --preset, --config, ROS parameters, --set."
    )
    parser.add_argument("--preset", default="default")
    parser.add_argument("--config", metavar="FILE", help="plain YAML, or a run's config.yaml")
    parser.add_argument("--set", metavar="KEY=VALUE", action="append", default=[])
    options = parser.parse_args(remove_ros_args(sys.argv)[1:])
    given = parameters.given_values(node)
    parameters.check_files(sys.argv, node.get_fully_qualified_name(), given)
    settings = given | dict(map(parse_setting, options.set))
    return load_config(options.preset, options.config, settings)


def _init() -> None:
    try:
        rclpy.init(args=sys.argv, signal_handler_options=SignalHandlerOptions.NO)
    except RuntimeError as error:
        reason = " ".join(str(error).split(", at ")[0].split())
        if reason.startswith(_LOG_FAILURES):
            raise ConfigError(
                f"ROS cannot write its log ({reason}); set ROS_LOG_DIR to a writable folder"
            ) from None
        raise ConfigError(f"ROS refuses the arguments or the environment: {reason}") from None


def _run(stop: threading.Event, detector: Detector | None) -> int:
    check_types()
    from ovood_ros.node.detector import SUCCESS, DetectorNode  # It imports those types.

    _init()
    node = DetectorNode(_read_config, stop, detector)
    refused = False
    if node.config.node.autostart:
        refused = node.trigger_configure() != SUCCESS and not stop.is_set()
        if not (refused or stop.is_set()):
            node.trigger_activate()
    executor = SingleThreadedExecutor()
    executor.add_node(node)
    while not (refused or stop.is_set()):
        executor.spin_once()  # The node's timer ends every wait.
    stop.set()
    executor.shutdown()
    node.finish(FINISH_S)
    if refused:
        raise ConfigError(node.refusal)
    if node.failure:
        print(f"error: {node.failure}", file=sys.stderr)
    return EXIT_GAVE_UP if node.failure else 0


def main(detector: Detector | None = None) -> NoReturn:
    """Run the node until a signal ends it. `detector` takes the place of the configured one."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # On a thread, since the code that a signal interrupts may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    keep_large_blocks()
    try:
        code = _run(stop, detector)
    except OvoodError as error:
        print(f"error: {error}", file=sys.stderr)
        code = EXIT_REFUSED
    rclpy.try_shutdown()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)  # A normal exit would wait for a model that hangs.


if __name__ == "__main__":
    main()
