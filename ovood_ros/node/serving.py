"""Takes the cameras' newest frames through the pipeline as one batch, and publishes the results."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ovood_ros.errors import OvoodError
from ovood_ros.frames import Fault, Frame, Result
from ovood_ros.node.camera import Arrival, Camera
from ovood_ros.node.outputs import Outputs
from ovood_ros.node.watchdog import Watchdog
from ovood_ros.stream import Stream

if TYPE_CHECKING:
    from ovood_ros.pipeline import Pipeline


@dataclass(frozen=True)
class Lane:
    """A camera's way through the node."""

    camera: Camera
    stream: Stream
    outputs: Outputs


@dataclass(frozen=True)
class _Job:
    lane: Lane
    arrival: Arrival
    stream: Stream
    frame: Frame


def one_line(error: BaseException) -> str:
    if isinstance(error, OvoodError):
        return str(error)
    return f"{type(error).__name__}: {error}".partition("\n")[0][:300]


class Server:
    """Belongs to the worker's thread."""

    def __init__(self, pipeline: Pipeline, lanes: Sequence[Lane], watchdog: Watchdog) -> None:
        self.pipeline, self.lanes, self._watchdog = pipeline, lanes, watchdog

    def reset(self) -> None:
        for lane in self.lanes:
            lane.stream.reset()

    def serve(self) -> None:
        """Every camera with a frame is in the batch, so none can starve."""
        if jobs := [job for lane in self.lanes if (job := self._prepare(lane))]:
            self._run(jobs)

    def _prepare(self, lane: Lane) -> _Job | None:
        camera, stream = lane.camera, lane.stream
        if (arrival := camera.take()) is None:
            return None
        if self.pipeline.config.node.stills:
            stream = self.pipeline.stream(camera.name, still=True)
        try:
            frame = camera.prepare(arrival, stream.state.depth)
        except Exception as error:  # No bytes from a camera may end the node.
            lane.outputs.publish(arrival, Result(faults=(Fault.UNDECODABLE,)), one_line(error))
            return None
        return _Job(lane, arrival, stream, frame)

    def _run(self, jobs: Sequence[_Job]) -> None:
        error = ""
        try:
            with self._watchdog.watching(tuple(job.frame.size_wh for job in jobs)):
                results = self.pipeline.process([(job.stream, job.frame) for job in jobs])
        except Exception as cause:  # Whatever failed, the next frame deserves its turn.
            error, results = one_line(cause), [Result(faults=(Fault.INFERENCE_FAILED,))]
        if error and len(jobs) > 1:
            # The exception has let go of its tensors. One frame must not fail the other cameras.
            for job in jobs:
                self._run([job])
            return
        for job, result in zip(jobs, results, strict=True):
            job.lane.outputs.publish(job.arrival, result, error, job.frame.problems)
            non_finite = Fault.NON_FINITE in result.faults
            self._watchdog.book("its output is not finite" if non_finite else error)
        for job, result in zip(jobs, results, strict=True):
            header = job.arrival.message.header
            job.lane.outputs.show(header, job.frame, result)
