"""Takes the cameras' newest frames through the pipeline as one batch, and publishes the results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from ovood_ros.errors import OvoodError
from ovood_ros.frames import Fault, Frame, Result
from ovood_ros.node.camera import Arrival, Camera
from ovood_ros.node.outputs import Outputs
from ovood_ros.node.scene_outputs import SceneOutputs
from ovood_ros.node.watchdog import Watchdog
from ovood_ros.stream import Stream
from ovood_ros.tracking.cameras import CameraView

if TYPE_CHECKING:
    from ovood_ros.pipeline import Pipeline


@dataclass(frozen=True)
class Lane:
    """A camera's way through the node."""

    camera: Camera
    stream: Stream
    outputs: Outputs


@dataclass
class _Job:
    lane: Lane
    arrival: Arrival
    stream: Stream
    frame: Frame | None = None
    result: Result = field(default_factory=lambda: Result(faults=(Fault.UNDECODABLE,)))

    @property
    def view(self) -> CameraView:
        stamp, odometry = (self.frame.stamp_ns, self.frame.odometry) if self.frame else (0, None)
        return CameraView.of(self.result, stamp, self.arrival.at_s, odometry)


def one_line(error: BaseException) -> str:
    if isinstance(error, OvoodError):
        return str(error)
    return f"{type(error).__name__}: {error}".partition("\n")[0][:300]


class Server:
    """Belongs to the worker's thread."""

    def __init__(
        self, pipeline: Pipeline, lanes: Sequence[Lane], scene: SceneOutputs, watchdog: Watchdog
    ) -> None:
        self.pipeline, self.lanes, self.scene, self._watchdog = pipeline, lanes, scene, watchdog

    def reset(self) -> None:
        self.scene.merger.reset()
        for lane in self.lanes:
            lane.stream.reset()

    def serve(self) -> None:
        """Every camera with a frame is in the batch, so none can starve."""
        jobs = [job for lane in self.lanes if (job := self._prepare(lane))]
        if decoded := [(job, job.frame) for job in jobs if job.frame]:
            self._run(decoded)
        self.scene.publish({job.lane.camera.name: job.view for job in jobs})
        for job in jobs:
            job.lane.outputs.show(job.arrival.message.header, job.frame, job.result)

    def _prepare(self, lane: Lane) -> _Job | None:
        camera, stream = lane.camera, lane.stream
        if (arrival := camera.take()) is None:
            return None
        if self.pipeline.config.node.stills:
            stream = self.pipeline.stream(camera.name, still=True)
        job = _Job(lane, arrival, stream)
        try:
            job.frame = camera.prepare(arrival, stream.state.depth)
        except Exception as error:  # No bytes from a camera may end the node.
            lane.outputs.publish(arrival, None, job.result, one_line(error))
        return job

    def _run(self, batch: Sequence[tuple[_Job, Frame]]) -> None:
        error = ""
        try:
            with self._watchdog.watching(tuple(frame.size_wh for _, frame in batch)):
                results = self.pipeline.process([(job.stream, frame) for job, frame in batch])
        except Exception as cause:  # Whatever failed, the next frame deserves its turn.
            error, results = one_line(cause), [Result(faults=(Fault.INFERENCE_FAILED,))]
        if error and len(batch) > 1:
            # The exception has let go of its tensors. One frame must not fail the other cameras.
            for entry in batch:
                self._run([entry])
            return
        for (job, frame), result in zip(batch, results, strict=True):
            job.result = result
            job.lane.outputs.publish(job.arrival, frame, result, error)
            non_finite = Fault.NON_FINITE in result.faults
            self._watchdog.book("its output is not finite" if non_finite else error)
