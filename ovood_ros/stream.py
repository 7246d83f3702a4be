"""What is kept of one camera between its frames. The pipeline's stages read and update it."""

from dataclasses import dataclass, field

from ovood_ros.config.schema import Config
from ovood_ros.config.vehicle import CameraConfig
from ovood_ros.detections import Floats
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Road
from ovood_ros.geometry.polygons import fill_polygons, parse_polygon
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.road.sources import MASK_SIZE_WH, fixed_road
from ovood_ros.tracking.camera_motion import CameraMotion
from ovood_ros.tracking.tracker import Tracker
from ovood_ros.wire.depth import BitDepth

MAX_IGNORED = 0.99


@dataclass(frozen=True)
class Masks:
    """What a camera's settings fix, and all its streams can share."""

    road: Road | None
    """From `road.polygon` or `road.mask_file`."""
    ignored: Floats | None
    """1 inside the `ignore` polygons."""

    @classmethod
    def of(cls, camera: CameraConfig) -> "Masks":
        polygons = [parse_polygon(text) for text in camera.ignore if text]
        ignored = fill_polygons(polygons, MASK_SIZE_WH) if polygons else None
        if ignored is not None and ignored.mean() > MAX_IGNORED:
            raise ConfigError("ignore covers the whole frame, so every road would be called clear")
        return cls(fixed_road(camera.road), ignored)


@dataclass
class StreamState:
    """What the frames so far have left. Every field is typed data, so a checkpoint can store it."""

    depth: BitDepth
    """For decoding the camera's 16-bit images."""
    freeze: FreezeDetector
    tracker: Tracker
    motion: CameraMotion
    stamp_ns: int | None = None
    """Of the last frame."""
    far_road_xy: tuple[float, float] | None = None
    """Where the next zoomed view goes, in shares of the frame."""


@dataclass
class Stream:
    """The frames of one camera, in order. A `still` stream takes one image and tracks nothing."""

    camera: CameraConfig
    masks: Masks
    still: bool
    state: StreamState = field(repr=False)

    @classmethod
    def start(cls, config: Config, name: str, masks: Masks, still: bool) -> "Stream":
        camera = config.of_camera(name)
        freeze = FreezeDetector(config.health.frozen_after_s)
        tracker, motion = Tracker(config.tracking), CameraMotion.of(camera.mount)
        state = StreamState(BitDepth(camera.bit_depth), freeze, tracker, motion)
        return cls(camera, masks, still, state)

    def reset(self) -> None:
        """Forget the frames so far. Track ids are not used again, and the bit depth stays."""
        old = self.state
        old.tracker.forget()
        freeze, motion = FreezeDetector(old.freeze.after_s), CameraMotion.of(self.camera.mount)
        self.state = StreamState(old.depth, freeze, old.tracker, motion)
