"""ros2 launch ovood_ros detector.launch.py image:=TOPIC preset:=NAME"""

import os
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    EmitEvent,
    ExecuteProcess,
    IncludeLaunchDescription,
    OpaqueFunction,
    RegisterEventHandler,
)
from launch.event_handlers import OnProcessIO
from launch.events.process import ShutdownProcess
from launch.logging import get_logger
from launch.utilities import normalize_to_list_of_substitutions, perform_substitutions
from launch_ros.actions import Node

from launch import LaunchDescription
from ovood_ros.errors import OvoodError
from ovood_ros.node import launching
from ovood_ros.node.inclusion import Inclusion, calling_action
from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE


def _actions(given: dict[str, str]) -> list[Any]:
    namespace = given["namespace"] or None
    exit_codes = []

    def on_exit(event: Any, _: Any) -> Any:
        """No respawn mends a refused start. A launch with nothing else to run then ends."""
        exit_codes.append(event.returncode)
        if exit_codes != [launching.EXIT_REFUSED]:
            return None
        return EmitEvent(event=ShutdownProcess(process_matcher=lambda action: action in actions))

    node = Node(
        package="ovood_ros",
        executable="detector_node",
        name=given["name"],
        namespace=namespace,
        arguments=launching.node_arguments(given),
        ros_arguments=launching.ros_arguments(given),
        output="screen",
        respawn=launching.is_on(given, "respawn"),
        respawn_delay=1.0,
        on_exit=on_exit,
    )
    actions = [node]
    if given["bag"]:
        profile = {PROFILE_VARIABLE: os.environ.get(PROFILE_VARIABLE, str(SHARED_MEMORY_PROFILE))}
        command = launching.play_command(given)
        unplayed = [ExecuteProcess(cmd=command, additional_env=profile, output="screen")]

        def on_log(event: Any) -> Any:
            return unplayed.pop() if unplayed and launching.READY.encode() in event.text else None

        handler = OnProcessIO(target_action=node, on_stdout=on_log, on_stderr=on_log)
        actions.append(RegisterEventHandler(handler))
    if launching.is_on(given, "rviz"):
        arguments = launching.rviz_arguments(given, Path(__file__).with_name("detector.rviz"))
        actions.append(
            Node(package="rviz2", executable="rviz2", namespace=namespace, arguments=arguments)
        )
    return actions


def _inclusion(action: Any, context: Any) -> Inclusion:
    passed = [
        perform_substitutions(context, normalize_to_list_of_substitutions(name))
        for name, _ in action.launch_arguments
    ]
    whole = getattr(context.get_locals_as_dict().get("event"), "launch_description", None)
    alone = whole is not None and whole.entities == [action]
    return Inclusion(passed, dict(context.launch_configurations), alone)


class _ScopedDescription(LaunchDescription):
    """Takes only the arguments that its inclusion passes, and leaves none of them set."""

    def __init__(self) -> None:
        self._inclusion: Inclusion | None = None
        self._start = OpaqueFunction(function=self._on_start)
        arguments = [
            DeclareLaunchArgument(name, default_value=default, description=description)
            for name, (default, description) in launching.ARGUMENTS.items()
        ]
        super().__init__([*arguments, self._start])

    def get_launch_arguments_with_include_launch_description_actions(
        self, *arguments: Any, **options: Any
    ) -> Any:
        """Each inclusion calls this just before it sets its arguments."""
        if caller := calling_action(IncludeLaunchDescription):
            self._inclusion = _inclusion(*caller)
        return super().get_launch_arguments_with_include_launch_description_actions(
            *arguments, **options
        )

    def describe_sub_entities(self) -> list[Any]:
        """`--show-args` of an including file must not list arguments that it does not pass on."""
        return [self._start]

    def _on_start(self, context: Any) -> list[Any]:
        if (inclusion := self._inclusion) is None:  # A script runs this description directly.
            return _actions(context.launch_configurations.copy())
        given, logger = inclusion.take(context.launch_configurations), get_logger("ovood_ros")
        if names := ", ".join(inclusion.not_passed):
            logger.info(f"not taking {names} from the including launch, which does not pass them")
        try:
            return _actions(given)
        except OvoodError as error:
            if inclusion.alone:
                raise
            logger.error(f"the detector is not started: {error}")
            return []


def generate_launch_description() -> Any:
    return _ScopedDescription()
