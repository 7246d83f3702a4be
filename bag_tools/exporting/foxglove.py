"""One MCAP in Foxglove's own schemas, which it shows with no ROS and no conversion."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from mcap_protobuf.writer import Writer

from bag_tools.exporting import foxglove_messages as messages
from bag_tools.exporting.frames import ExportedFrame
from bag_tools.runs.exports import plain_names
from bag_tools.runs.folder import SourceInfo
from ovood_ros.errors import InputError
from ovood_ros.geometry.camera import Calibration


def write_foxglove(
    path: Path, frames: Iterable[ExportedFrame], sources: Sequence[SourceInfo]
) -> Counter[str]:
    """Returns how many messages each kind of topic has, and the number of `frames`."""
    counts, by_name, plain = Counter[str](), {s.name: s for s in sources}, plain_names(sources)
    last_source, last_status = None, ""
    with path.open("wb") as file, Writer(file) as writer:
        for frame in frames:
            source, status = by_name[frame.record.source], messages.status_of(frame.record)
            space = f"ovood/{plain[source.name]}" if len(sources) > 1 else "ovood"
            header = messages.Header(source.start_ns + frame.record.time_ns, f"{space}/camera")
            own = dict(_messages(header, frame, source.topic))
            if (source, status) != (last_source, last_status):
                own["status"] = messages.log(header, frame.record)
            for topic, message in own.items():
                writer.write_message(f"/{space}/{topic}", message, header.time_ns, header.time_ns)
            counts.update(["frames", *own])
            last_source, last_status = source, status
    return counts


def _messages(
    header: messages.Header, frame: ExportedFrame, image_topic: str
) -> Iterator[tuple[str, Any]]:
    """An empty message takes the last frame's boxes off the screen."""
    record = frame.record
    if record.mount:
        yield "transform", messages.transform(header, record.mount)
    if frame.rgb is not None:
        with suppress(InputError):  # The run has reported a lens model that it cannot use.
            info = frame.shot.camera_info
            lens = Calibration.from_message(info, image_topic) if info else None
            if lens and (message := messages.calibration(header, lens, record.size_wh)):
                yield "calibration", message
        yield "image", messages.image(header, frame.rgb)
    yield "annotations", messages.annotations(header, record, frame.marks)
    yield "objects", messages.scene(header, record, frame.object_verdicts)
