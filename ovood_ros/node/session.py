"""Starts a node's process and a client for it, on a private network. Importing it needs no ROS."""

import json
import shutil
import subprocess
import sys
import time
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import yaml

from ovood_ros.config import Config
from ovood_ros.config.keys import CAMERA_FIELDS, flatten, to_flat
from ovood_ros.errors import OvoodError
from ovood_ros.node.launching import NODE_NAME
from ovood_ros.node.transport import environment, private_environment
from ovood_ros.node.types import ROS_TYPES

COMMAND = (sys.executable, "-m", "ovood_ros.node.main")
START_S = 1800.0
"""A first start may download weights."""
STOP_S = 10.0
ASK_AGAIN_S = 2.0


def one_camera(config: Config, camera: str, size_wh: tuple[int, int]) -> dict[str, Any]:
    """Keys for a node that serves one of the config's cameras, on the session's own topics."""
    own = flatten(config.of_camera(camera).model_dump())
    values = {key: value for key, value in to_flat(config).items() if not key.startswith("camera.")}
    return values | {
        **{key: own[key] for key in CAMERA_FIELDS},
        "cameras": [],
        "image": "image",
        "camera_info": "camera_info",
        "road.mask_topic": "mask" if own["road.mask_topic"] else "",
        "node.autostart": True,
        "node.warm_up_width_px": size_wh[0],
        "node.warm_up_height_px": size_wh[1],
    }


class Session(ExitStack):
    """Every topic lies in a namespace and a domain of its own, and no packet leaves loopback.

    Fast DDS reads its profile once in a process, so no other ROS node may have run in this one.
    """

    def __init__(self) -> None:
        super().__init__()
        self._folder = Path(self.enter_context(TemporaryDirectory(prefix="ovood_")))
        self._environment = private_environment() | {"ROS_LOG_DIR": str(self._folder)}
        self.namespace = f"/ovood_{uuid.uuid4().hex[:12]}"
        self._remaps = ["--ros-args", "--disable-rosout-logs", "-r", f"__ns:={self.namespace}"]
        for topic in ("diagnostics", "parameter_events", "clock"):
            self._remaps += ["-r", f"/{topic}:={self.namespace}/{topic}"]
        with ExitStack() as undo, environment(self._environment):
            undo.push(self)
            self._join()
            undo.pop_all()
        self._describe = self.node.create_client(
            ROS_TYPES["std_srvs/srv/Trigger"], f"{NODE_NAME}/describe"
        )

    def _join(self) -> None:
        try:
            import rclpy
            from rclpy.executors import SingleThreadedExecutor

            ROS_TYPES["ovood_ros/msg/FrameStatus"]
        except ImportError as error:
            raise OvoodError(
                f"this needs ROS 2 and the built package ({str(error).splitlines()[0]}); "
                "source the workspace, or run 'ovood doctor'"
            ) from None
        if rclpy.ok():
            raise OvoodError("this process has joined a ROS network; replay from another one")
        context = rclpy.Context()
        context.init(self._remaps, initialize_logging=False)
        self.callback(context.shutdown)
        self.node = rclpy.create_node("client", context=context, start_parameter_services=False)
        self.callback(self.node.destroy_node)
        self._executor = SingleThreadedExecutor(context=context)
        self._executor.add_node(self.node)
        self.callback(self._executor.shutdown)

    def start(
        self,
        values: Mapping[str, Any],
        command: Sequence[str] = COMMAND,
        arguments: Sequence[str] = (),
    ) -> None:
        """Start the node with these keys over the default preset."""
        if values:
            (config := self._folder / "config.yaml").write_text(yaml.safe_dump(dict(values)))
            arguments = ["--config", str(config), *arguments]
        # So that the node ends even when this process is killed.
        end_with_parent = ["setpriv", "--pdeathsig", "TERM"] if shutil.which("setpriv") else []
        with (self._folder / "node.log").open("wb") as log:
            self.process = subprocess.Popen(
                [*end_with_parent, *command, *arguments, *self._remaps],
                env=self._environment,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )
        self.callback(self._end, self.process)

    @staticmethod
    def _end(process: subprocess.Popen[bytes]) -> None:
        process.terminate()
        try:
            process.wait(STOP_S)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()

    def log(self) -> str:
        return (self._folder / "node.log").read_text(errors="replace")

    def spin(self, timeout_s: float) -> None:
        self._executor.spin_once(timeout_sec=timeout_s)

    def wait(self, done: Callable[[], object], what: str, timeout_s: float) -> None:
        deadline_s = time.monotonic() + timeout_s
        while not done():
            if (code := self.process.poll()) is not None:
                last = self.log().strip().rpartition("\n")[2].removeprefix("error: ")
                raise OvoodError(f"the node exited with code {code}: {last}")
            if time.monotonic() > deadline_s:
                raise OvoodError(f"no {what} from the node within {timeout_s:g} s")
            self.spin(0.05)

    def describe(self) -> dict[str, Any]:
        """Returns `Pipeline.facts`. The node replies after start-up and any earlier messages."""
        client, futures, due_s = self._describe, list[Any](), 0.0

        def answered() -> Any:
            # A reply is lost if the node sends it before it has discovered the client: ask again.
            nonlocal due_s
            if replies := [future.result() for future in futures if future.done()]:
                return replies[0]
            if time.monotonic() > due_s and client.service_is_ready():
                futures.append(client.call_async(client.srv_type.Request()))
                due_s = time.monotonic() + ASK_AGAIN_S
            return None

        self.wait(answered, "description", START_S)
        facts: dict[str, Any] = json.loads(answered().message)
        return facts
