"""One camera's state."""

from ovood_ros.config.schema import Config
from ovood_ros.detections import Detections
from ovood_ros.frames import Fault, Frame, Notice, Road
from ovood_ros.road.sources import fixed_road


class Stream:
    """The frames of one camera, in order. A `still` stream takes one image and tracks nothing."""

    def __init__(self, config: Config, camera: str = "", still: bool = False) -> None:
        self.camera = config.of_camera(camera)
        self.still = still
        self.given_road: Road | None = fixed_road(self.camera.road)
        """From the config, or set from outside as masks arrive."""
        self.far_road_xy: tuple[float, float] | None = None
        """Where the zoomed view goes next, in shares of the frame."""

    def inspect(self, frame: Frame) -> tuple[tuple[Fault, ...], tuple[Notice, ...]]:
        """Called once for each frame, before the detector."""
        return (), ()

    def follow(
        self, frame: Frame, candidates: Detections, road_users: Detections, threshold: float
    ) -> tuple[Detections, Detections]:
        """Called once for each frame, last: ignore polygons, tracks, positions on the ground."""
        return candidates, road_users
