"""The cameras, and what is done with their frames over time."""

from pydantic import Field, field_validator

from ovood_ros.config.road import RoadConfig
from ovood_ros.config.section import Polygon, Section


class MountConfig(Section):
    height_m: float = Field(0.0, ge=0, le=50)
    """Of the camera above the road. 0: from tf. With a height, tf gives neither pitch nor roll."""
    pitch_deg: float = Field(0.0, ge=-45, le=90)
    """By how much the camera looks down. Any other value than 0 overrides tf, here and below."""
    roll_deg: float = Field(0.0, ge=-45, le=45)
    """By how much the camera's right side hangs down."""
    yaw_deg: float = Field(0.0, ge=-180, le=180)
    """By how much the camera looks to the left."""
    x_m: float = Field(0.0, ge=-50, le=50)
    """Of the camera, ahead of the origin of the vehicle's frame."""
    y_m: float = Field(0.0, ge=-50, le=50)
    """And to the left of it."""
    pitch_sigma_deg: float = Field(0.5, ge=0, le=10)
    """How much the body pitches, for frames in which nothing measures it. 0: it never does."""
    slope_sigma_deg: float = Field(0.2, ge=0, le=10)
    """How much the road ahead slopes against the road under the vehicle. It sets the covariance."""


class VehicleConfig(Section):
    frame: str = ""
    """The vehicle's frame in tf, in which objects are given. Empty: `base_footprint`, or else
    `base_link`."""
    frame_height_m: float = Field(0.0, ge=-5, le=10)
    """How far the origin of that frame is above the road."""
    width_m: float = Field(2.0, gt=0, le=20)
    """Of the corridor in which an object is in the vehicle's path."""
    front_m: float = Field(0.0, ge=0, le=50)
    """How far the bumper is ahead of that origin. Time to contact counts to the bumper, or to the
    camera if that is further ahead."""
    odometry: str = ""
    """The `nav_msgs/Odometry` topic. Empty: `odom`, or the only one that there is. `none`: none."""
    timeout_s: float = Field(0.2, gt=0, le=10)
    """A transform or odometry that is further than this from an image's stamp is not used."""


class CameraConfig(Section):
    """One camera. The top level of the config is the only camera, or the defaults of several."""

    image: str = "image"
    """The `Image` or `CompressedImage` topic. A named camera's default is `<name>/image`."""
    camera_info: str = ""
    """The `CameraInfo` topic; empty for `camera_info` beside the image."""
    bit_depth: int = Field(0, ge=0, le=16)
    """How many bits the camera fills in a 16-bit image, from 8 to 16. 0: estimated."""
    road: RoadConfig = RoadConfig()
    ignore: list[Polygon] = []
    """Polygons, such as the bonnet, in which nothing is reported."""
    ignore_share: float = Field(0.5, gt=0, lt=1)
    """A box is ignored if more than this share of it lies in them."""
    mount: MountConfig = MountConfig()

    @field_validator("bit_depth")
    @classmethod
    def _at_least_a_byte(cls, bits: int) -> int:
        if 0 < bits < 8:
            raise ValueError(f"must be from 8 to 16, or 0 to estimate it, not {bits}")
        return bits


class TrackingConfig(Section):
    enabled: bool = True
    """Follow objects through a sequence, and give an id to each track that is confirmed."""
    confident_margin: float = Field(2.1, ge=0, le=20)
    """A score this far over `threshold`, in log odds, confirms a track on its first frame."""
    weak_margin: float = Field(1.0, ge=0, le=20)
    """A score down to this far under `threshold`, in log odds, counts towards a track."""
    hold_margin: float = Field(3.5, ge=0, le=20)
    """Down to this far under, a box in just the expected place keeps a confirmed track published,
    for at most `tracking.memory_s`."""
    memory_s: float = Field(1.5, gt=0, le=60)
    """How long an object that is out of sight keeps its id."""
    blind_zone_s: float = Field(30.0, ge=0, le=3600)
    """How long a standing object is kept that has come too near for the camera to see. It needs
    odometry."""


class HealthConfig(Section):
    enabled: bool = True
    """Check each frame for a black, blank, noisy, torn, frozen or smeared picture, a test pattern,
    and a scene that is no road."""
    frozen_after_s: float = Field(0.5, ge=0)
    """A picture with neither motion nor sensor noise for this long is frozen. 0: never, for
    simulators."""
