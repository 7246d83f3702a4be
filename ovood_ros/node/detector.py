"""The lifecycle node. Configuring loads and warms up the model, and activating subscribes."""

from __future__ import annotations

import gc
import json
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from lifecycle_msgs.srv import ChangeState
from rcl_interfaces.msg import SetParametersResult
from rclpy.clock import Clock, ClockType, JumpThreshold
from rclpy.duration import Duration
from rclpy.lifecycle import LifecycleNode, TransitionCallbackReturn
from std_srvs.srv import Trigger

from ovood_ros.config import Config
from ovood_ros.config.keys import changed
from ovood_ros.config.schema import LIVE_KEYS
from ovood_ros.detectors.protocol import Detector
from ovood_ros.errors import OvoodError
from ovood_ros.node import parameters
from ovood_ros.node.camera import POLL_S, Camera
from ovood_ros.node.conditions import ERROR, WARN, Conditions
from ovood_ros.node.deferring import defer_parameter_changes
from ovood_ros.node.diagnostics import PERIOD_S, Diagnostics
from ovood_ros.node.launching import NODE_NAME, READY
from ovood_ros.node.outputs import Outputs
from ovood_ros.node.scene_outputs import SceneOutputs
from ovood_ros.node.serving import Lane, Server, one_line
from ovood_ros.node.vehicle import Vehicle
from ovood_ros.node.watchdog import Watchdog
from ovood_ros.node.worker import Worker

if TYPE_CHECKING:
    from ovood_ros.pipeline import Pipeline

SUCCESS, FAILURE = TransitionCallbackReturn.SUCCESS, TransitionCallbackReturn.FAILURE


class DetectorNode(LifecycleNode):  # type: ignore[misc]
    """Has three threads: the executor receives, the worker runs the model, the monitor reports."""

    def __init__(
        self,
        read_config: Callable[[DetectorNode], Config],
        stop: threading.Event,
        detector: Detector | None = None,
    ) -> None:
        """Setting `stop` ends the node. If it cannot go on, it sets `failure` and `stop` itself."""
        super().__init__(NODE_NAME)
        try:
            self.config = read_config(self)
        except OvoodError:
            self.destroy_node()
            raise
        self.failure = self.refusal = ""
        """Why the node gave up, and why it could not be configured."""
        self._stop, self._detector = stop, detector
        self._server: Server | None = None
        self._vehicle: Vehicle | None = None
        self._active: Sequence[Camera] = ()
        self._facts: dict[str, Any] = {}
        self._conditions, self._watchdog = Conditions(), Watchdog(self.config.node)
        self._worker = Worker(stop, self._crash)
        self._diagnostics = Diagnostics(self)
        self._say_idle("unconfigured")

        parameters.declare(self, self.config)
        self.add_on_set_parameters_callback(self._on_parameters)
        defer_parameter_changes(self, self._worker)
        self.create_service(Trigger, "~/describe", self._describe)
        self.create_timer(POLL_S, self._poll, clock=Clock(clock_type=ClockType.STEADY_TIME))
        back = JumpThreshold(
            min_forward=None, min_backward=Duration(nanoseconds=-1), on_clock_change=True
        )
        self._jumps = self.get_clock().create_jump_callback(back, post_callback=self._on_jump)
        service = next(service for service in self.services if service.srv_type is ChangeState)
        self._change_state, service.callback = service.callback, self._on_change_state
        self._monitor = threading.Thread(target=self._watch, daemon=True)
        self._monitor.start()

    def on_configure(self, state: Any) -> Any:
        self._say_idle("loading the model")
        try:
            names = self.config.cameras or [""]
            self._vehicle = vehicle = Vehicle(self, self.config.vehicle)
            cameras = [Camera(self, self.config, name, vehicle, self._wake) for name in names]
            pipeline = self._worker.call(self._load)
            lanes = [
                Lane(camera, pipeline.stream(camera.name), Outputs(self, camera, self.config.node))
                for camera in cameras
            ]
            scene = SceneOutputs(self, cameras, self.config)
        except Exception as error:  # rclpy would swallow it and log nothing.
            self.refusal = self._explain(error)
            self._conditions.set("state", ERROR, f"cannot configure: {self.refusal}")
            return FAILURE
        self._server, self._facts = Server(pipeline, lanes, scene, self._watchdog), pipeline.facts
        self._say_idle("inactive")
        return SUCCESS

    def _load(self) -> Pipeline:
        from ovood_ros.pipeline import Pipeline  # Imported here so that the node reports meanwhile.

        pipeline, settings = Pipeline(self.config, self._detector), self.config.node
        size_wh = settings.warm_up_width_px, settings.warm_up_height_px
        self._watchdog.expect(pipeline.warm_up(size_wh, len(self.config.cameras) or 1))
        return pipeline

    def on_activate(self, state: Any) -> Any:
        assert self._server
        self._worker.call(self._server.reset)
        self._active = [lane.camera for lane in self._server.lanes]
        self._conditions = conditions = Conditions()
        if self.config.device == "auto" and self._facts["device"] == "cpu":
            text = "fell back to the CPU: there is no GPU; set device to cpu if that is meant"
            conditions.set("cpu", WARN, text)
        if reason := self._facts["fallback"]:
            conditions.set("fallback", WARN, f"fell back to a slower path: {reason}")
        self._poll()
        topics = ", ".join(camera.image.topic for camera in self._active)
        self.get_logger().info(f"{READY} {topics}, on {self._facts['device']}")
        return SUCCESS

    def on_deactivate(self, state: Any) -> Any:
        cameras, self._active = self._active, ()
        for camera in cameras:
            camera.close()
        if self._vehicle:
            self._vehicle.close()
        self._worker.call(lambda: None)  # Nothing is published once the transition has ended.
        self._say_idle("inactive")
        return SUCCESS

    def on_cleanup(self, state: Any) -> Any:
        if self._server:
            for outputs in [lane.outputs for lane in self._server.lanes]:
                outputs.close()
            self._server.scene.close()
            self._server, self._facts = None, {}
            gc.collect()
            if torch := sys.modules.get("torch"):  # A bundle never imports it.
                torch.cuda.empty_cache()
        self._say_idle("unconfigured")
        return SUCCESS

    def on_shutdown(self, state: Any) -> Any:
        self.on_deactivate(state)
        self.on_cleanup(state)
        self._say_idle("finalized")
        return SUCCESS

    def _on_change_state(self, request: Any, response: Any) -> Any:
        try:
            return self._change_state(request, response)
        except RuntimeError:  # rclpy lets an invalid transition end the process, with no reply.
            self.get_logger().warning(f"transition {request.transition.id} is not possible now")
            response.success = False
            return response

    def _on_parameters(self, given: Sequence[Any]) -> Any:
        values = {p.name: p.value for p in given if p.name in LIVE_KEYS}
        try:
            config = changed(self.config, values)
            config.check_can_publish()
            if values and (server := self._server):
                self._worker.call(lambda: server.pipeline.update(values))
        except Exception as error:  # A bad value, or no memory for it: the old one stays.
            return SetParametersResult(successful=False, reason=self._explain(error))
        self.config = config
        return SetParametersResult(successful=True)

    def _describe(self, request: Any, response: Any) -> Any:
        response.success = bool(self._active)
        pipeline = self._server.pipeline if self._server else None
        facts = {**pipeline.facts, "seen_frames": pipeline.seen_frames} if pipeline else {}
        response.message = json.dumps(facts)
        return response

    def _poll(self) -> None:
        if self._vehicle and self._active:
            self._vehicle.poll(self._active[0].image.topic)
        for camera in self._active:
            camera.poll()

    def _wake(self) -> None:
        if self._server:
            self._worker.post(self._server.serve)

    def _on_jump(self, jump: Any) -> None:
        if self._server and self._vehicle:
            self._vehicle.forget_motion()
            for camera in self._active:
                camera.forget()
            self._worker.post(self._server.reset)

    def _say_idle(self, state: str) -> None:
        self._conditions.set("state", WARN, f"not looking: {state}")

    def _explain(self, error: BaseException) -> str:
        if not isinstance(error, OvoodError):
            self.get_logger().error("".join(traceback.format_exception(error)))
        return one_line(error)

    def _crash(self, error: BaseException) -> None:
        self.failure = self._explain(error)
        self._stop.set()

    def _watch(self) -> None:
        """Reports from a thread, since a stopped `/clock` or a busy executor stalls a timer."""
        try:
            while not self._stop.wait(PERIOD_S):
                trouble, hopeless = self._watchdog.verdict()
                self._conditions.set("model", ERROR, trouble)
                self._diagnostics.publish(self._conditions.current(), self._facts, self._active)
                if hopeless:
                    self._crash(OvoodError(f"giving up: {trouble}"))
        except Exception as error:
            self._crash(error)

    def finish(self, timeout_s: float) -> None:
        """After `stop`, waits up to `timeout_s` for the current frame, and leaves the ROS graph."""
        self._monitor.join()
        self._worker.drain(timeout_s)
        self.destroy_node()

    def destroy_node(self) -> None:
        """Also destroys the state machine. rclpy does not, and would leak its shared memory."""
        super().destroy_node()
        self._state_machine.destroy_when_not_in_use()
