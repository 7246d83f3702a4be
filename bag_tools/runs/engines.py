"""What answers for a frame: the pipeline in this process, or the running node."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Protocol

from bag_tools.runs.plan import Model
from bag_tools.sources import Shot, Source
from ovood_ros.config import Config
from ovood_ros.frames import Fault, Frame, Result
from ovood_ros.stream import Stream
from ovood_ros.wire.images import decode_message

if TYPE_CHECKING:
    from ovood_ros.node.replay import LiveNode


class Engine(Protocol):
    config: Config
    model: Model

    def begin(self, source: Source) -> Stream | None:
        """What is carried from frame to frame of this source."""

    def tell(self, shot: Shot) -> None:
        """Hears of each shot before it is processed, also of one that cannot be decoded."""

    def process(
        self, source: Source, stream: Stream | None, shot: Shot, frame: Frame
    ) -> tuple[Result, str]:
        """The result, and if the model failed, why."""


class PipelineEngine:
    def __init__(self, config: Config) -> None:
        from ovood_ros.pipeline import Pipeline

        self.config, self._pipeline = config, Pipeline(config)
        self._warm = False
        self.model = Model(self._pipeline.facts, self._pipeline.seen_frames)

    def begin(self, source: Source) -> Stream | None:
        return None if source.still else self._pipeline.stream(source.camera)

    def tell(self, shot: Shot) -> None:
        """Its frames hold their mount and odometry already."""

    def process(
        self, source: Source, stream: Stream | None, shot: Shot, frame: Frame
    ) -> tuple[Result, str]:
        stream = stream or self._pipeline.stream(source.camera, still=True)
        if shot.depth and shot.depth.estimated:
            # As in the node, the depth of this frame depends on the camera's earlier frames.
            frame = replace(frame, rgb=decode_message(shot.message, stream.state.depth))
        if not self._warm:
            self._pipeline.warm_up(frame.size_wh)
            self._warm = True
        try:
            return self._pipeline.process([(stream, frame)])[0], ""
        except (RuntimeError, MemoryError) as error:
            reason = str(error).strip().partition("\n")[0]
            return Result(faults=(Fault.INFERENCE_FAILED,)), f"{type(error).__name__}: {reason}"


class NodeEngine:
    """For one source, whose state the node keeps."""

    def __init__(self, config: Config, node: LiveNode) -> None:
        self.config, self._node = config, node
        facts = {key: value for key, value in node.facts.items() if key != "seen_frames"}
        self.model = Model(facts, node.facts["seen_frames"])

    def begin(self, source: Source) -> None:
        return None

    def tell(self, shot: Shot) -> None:
        self._node.tell(shot.vehicle_messages)

    def process(
        self, source: Source, stream: Stream | None, shot: Shot, frame: Frame
    ) -> tuple[Result, str]:
        image = frame if shot.message is None else shot.message
        # Replay does not keep the recording's timing, so a stale mask is withheld here.
        mask = shot.road_mask if frame.road else None
        return self._node.process(image, shot.camera_info, mask, shot.frame_id)
