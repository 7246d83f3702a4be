"""The cameras, and what is done with their frames over time."""

from ovood_ros.config.road import RoadConfig
from ovood_ros.config.section import Polygon, Section


class CameraConfig(Section):
    """One camera. The top level of the config is the only camera, or the defaults of several."""

    image: str = "image"
    """The `Image` or `CompressedImage` topic."""
    road: RoadConfig = RoadConfig()
    ignore: list[Polygon] = []
    """Polygons, such as the bonnet, in which nothing is reported."""


class TrackingConfig(Section):
    enabled: bool = True
    """Follow objects through a sequence, and publish by the evidence gathered."""


class HealthConfig(Section):
    enabled: bool = True
    """Check each frame for a black, blank, frozen or smeared camera."""
