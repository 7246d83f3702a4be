"""ros2 launch ovood_ros detector.launch.py image:=TOPIC preset:=NAME"""

import os
from pathlib import Path
from typing import Any

from launch.actions import (
    DeclareLaunchArgument,
    ExecuteProcess,
    OpaqueFunction,
    RegisterEventHandler,
    Shutdown,
)
from launch.event_handlers import OnProcessIO
from launch_ros.actions import Node

from launch import LaunchDescription
from ovood_ros.node import launching
from ovood_ros.node.transport import PROFILE_VARIABLE, SHARED_MEMORY_PROFILE


def _actions(context: Any) -> list[Any]:
    given = {name: context.launch_configurations[name] for name in launching.ARGUMENTS}
    namespace = given["namespace"] or None
    exit_codes = []

    def on_exit(event: Any, _: Any) -> Any:
        """No respawn mends a start that was refused. A later exit must not end a whole launch."""
        exit_codes.append(event.returncode)
        return Shutdown(reason="refused") if exit_codes == [launching.EXIT_REFUSED] else None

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


def generate_launch_description() -> Any:
    arguments = [
        DeclareLaunchArgument(name, default_value=default, description=description)
        for name, (default, description) in launching.ARGUMENTS.items()
    ]
    return LaunchDescription([*arguments, OpaqueFunction(function=_actions)])
