"""One source's share of a run: its records so far, and a checkpoint to go on from."""

import fcntl
import logging
import os
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from bag_tools.fingerprint import SeenFrames, fingerprint
from bag_tools.runs.checkpoint import Checkpoint
from bag_tools.runs.engines import Engine
from bag_tools.runs.maps import MapFolder
from bag_tools.runs.progress import FOLDER_PER_RECORD_BYTE
from bag_tools.runs.record import FrameRecord
from bag_tools.sources import Source, decoded
from bag_tools.sources.source import Integers, printable
from ovood_ros.errors import FrameError, ModelError
from ovood_ros.frames import Fault, Notice, Result
from ovood_ros.preparation import SideInputs, mount_of, prepare_frame
from ovood_ros.stream import Stream
from ovood_ros.wire.vehicle import VehicleReader

logger = logging.getLogger(__name__)

CHECKPOINT_S = 5.0
MAX_FAILURES_IN_A_ROW = 10


@dataclass(frozen=True)
class Part:
    source: Source
    path: Path
    """Of its records."""
    maps: MapFolder | None = None

    def checkpoint(self) -> Checkpoint:
        saved = Checkpoint.load(self.path.with_suffix(".state"))
        whole = self.path.exists() and self.path.stat().st_size >= saved.size_bytes
        return saved if whole and saved.frames <= len(self.source.chosen) else Checkpoint()

    @property
    def done(self) -> bool:
        return self.checkpoint().frames == len(self.source.chosen)

    def run(self, engine: Engine, advance: Callable[[int, int], None] | None = None) -> None:
        """Go on from the checkpoint. `advance` hears of each frame and its record's bytes."""
        with self.path.open("ab") as file:
            # A worker that was given up for dead may still be writing.
            fcntl.flock(file, fcntl.LOCK_EX)
            saved = self.checkpoint()
            file.truncate(saved.size_bytes)
            frames, size_bytes = saved.frames, saved.size_bytes
            stream = engine.begin(self.source)
            if stream and saved.state:
                stream.state = saved.state
            failures, due_s = 0, time.monotonic() + CHECKPOINT_S
            for record in self._records(engine, stream, self.source.chosen[frames:]):
                failures = failures + 1 if Fault.INFERENCE_FAILED in record.result.faults else 0
                if failures == MAX_FAILURES_IN_A_ROW:
                    raise ModelError(f"the model failed {failures} times in a row: {record.error}")
                map_bytes = self.maps.write(record) if self.maps else 0
                written = file.write(record.to_line())
                frames, size_bytes = frames + 1, size_bytes + written
                if advance:
                    # The estimate of disk space multiplies these bytes, but a map is stored once.
                    advance(1, written + map_bytes // FOLDER_PER_RECORD_BYTE)
                # Frames that a failing model has lost get another try on resuming.
                if frames == len(self.source.chosen) or (
                    time.monotonic() >= due_s and not failures
                ):
                    file.flush()
                    os.fsync(file.fileno())
                    state = stream.state if stream else None
                    saved = Checkpoint(frames=frames, size_bytes=size_bytes, state=state)
                    saved.save(self.path.with_suffix(".state"))
                    due_s = time.monotonic() + CHECKPOINT_S

    def _records(
        self, engine: Engine, stream: Stream | None, indices: Integers
    ) -> Iterator[FrameRecord]:
        source, seen = self.source, SeenFrames(engine.model.seen_frames)
        camera = engine.config.of_camera(source.camera)
        mask_timeout_s = engine.config.node.mask_timeout_s
        reported: set[Notice] = set()
        vehicle = VehicleReader(engine.config.vehicle)
        with closing(decoded(source.frames(indices))) as pictures:
            for shot, rgb in pictures:
                engine.tell(shot)
                for channel, message in shot.vehicle_messages:
                    vehicle.add(channel, message)
                state = vehicle.state(shot.frame_id, shot.stamp_ns)
                if isinstance(rgb, FrameError):
                    size_wh, mark = (0, 0), ""
                    result, error = Result(faults=(Fault.UNDECODABLE,)), printable(str(rgb))
                else:
                    inputs = SideInputs(
                        source.topic, shot.camera_info, shot.road_mask, shot.mask_age_s, state
                    )
                    frame = prepare_frame(rgb, shot.stamp_ns, inputs, camera, mask_timeout_s)
                    for notice in frame.problems.keys() - reported:
                        logger.warning(
                            "%s, frame %d: %s", source.name, shot.index, frame.problems[notice]
                        )
                        reported.add(notice)
                    size_wh, mark = frame.size_wh, fingerprint(rgb)
                    result, error = engine.process(source, stream, shot, frame)
                yield FrameRecord(
                    source.name,
                    shot.index,
                    shot.name,
                    shot.stamp_ns,
                    shot.time_ns,
                    shot.frame_id,
                    size_wh,
                    mark,
                    seen.use_of(mark),
                    error,
                    result,
                    tracked=engine.config.tracking.enabled and not source.still,
                    odometry=state.odometry,
                    mount=mount_of(state, camera.mount),
                )
