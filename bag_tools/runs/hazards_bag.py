"""`hazards/`: a bag of what the node would publish, which plays beside its source."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from bag_tools.bags.types import header, typestore
from bag_tools.bags.writer import BagWriter
from bag_tools.runs.folder import SourceInfo
from bag_tools.runs.record import FrameRecord
from bag_tools.sources.bag_camera import camera_of
from ovood_ros.config import Config
from ovood_ros.node.launching import NODE_NAME
from ovood_ros.tracking.cameras import CameraMerger, CameraView
from ovood_ros.wire.messages import hazards_message, in_image_frame, road_users_message
from ovood_ros.wire.scene import SCENE_TOPICS

DETECTIONS_TYPE = "vision_msgs/msg/Detection2DArray"
_CAMERA_TOPICS = {"hazards": hazards_message, "road_users": road_users_message}


@contextmanager
def hazards_bag(
    path: Path, sources: Sequence[SourceInfo], plain: dict[str, str], config: Config
) -> Iterator[Callable[[FrameRecord], None]]:
    """Takes the run's records, source by source. `plain` has each source's name in topics."""
    infos = {source.name: source for source in sources}
    spaces = {n: f"/{NODE_NAME}/{plain[n]}" if len(sources) > 1 else f"/{NODE_NAME}" for n in infos}
    cameras: dict[Path, list[SourceInfo]] = {}
    for source in sources:
        cameras.setdefault(source.path, []).append(source)
    with BagWriter(path) as bag:
        for space, topic in itertools.product(spaces.values(), _CAMERA_TOPICS):
            bag.declare(f"{space}/{topic}", DETECTIONS_TYPE)
        recordings = {
            recording: _Recording(
                bag,
                spaces[own[0].name] if len(cameras) > 1 else f"/{NODE_NAME}",
                own,
                {source.name: _camera_name(source, config, plain, len(own)) for source in own},
                config,
            )
            for recording, own in cameras.items()
        }

        def add(record: FrameRecord) -> None:
            source, head = infos[record.source], header(record.stamp_ns, record.frame_id)
            time_ns = source.start_ns + record.time_ns
            result = in_image_frame(record.result, record.mount)
            for topic, fill in _CAMERA_TOPICS.items():
                if (message := fill(typestore().types, head, result)) is not None:
                    bag.write(f"{spaces[source.name]}/{topic}", time_ns, message)
            recordings[source.path].add(record, time_ns)

        yield add
        for recording in recordings.values():
            recording.finish()


def _camera_name(source: SourceInfo, config: Config, plain: dict[str, str], count: int) -> str:
    """As in the node if the config names its cameras."""
    return camera_of(source.topic, config) or (plain[source.name] if count > 1 else "")


class _Recording:
    """Merges the cameras of one recording. The objects of several wait in memory until its end."""

    def __init__(
        self,
        bag: BagWriter,
        space: str,
        sources: Sequence[SourceInfo],
        names: dict[str, str],
        config: Config,
    ) -> None:
        self._bag, self._space, self._names = bag, space, names
        self._merger = CameraMerger(list(names.values()), config)
        self._waiting: list[tuple[int, str, CameraView]] = []
        self._to_come = sum(source.frames for source in sources)
        for topic in ("objects", "tracks"):
            bag.declare(f"{space}/{topic}", SCENE_TOPICS[topic][0])

    def add(self, record: FrameRecord, time_ns: int) -> None:
        view = CameraView.of(record.result, record.stamp_ns, time_ns / 1e9, record.odometry)
        self._waiting.append((time_ns, self._names[record.source], view))
        self._to_come -= 1
        if len(self._names) == 1 or not self._to_come:
            self.finish()

    def finish(self) -> None:
        """Frames with one record time are one batch, as they would be in the node."""
        waiting, self._waiting = sorted(self._waiting, key=lambda entry: entry[0]), []
        for time_ns, entries in itertools.groupby(waiting, lambda entry: entry[0]):
            views = {camera: view for _, camera, view in entries}
            if self._merger.update(views):
                scene = self._merger.scene()
                for topic, (_, fill) in SCENE_TOPICS.items():
                    if (message := fill(typestore().types, scene)) is not None:
                        self._bag.write(f"{self._space}/{topic}", time_ns, message)
