"""From a camera's messages to a `Frame`. The node and the offline tool both go through here."""

from dataclasses import dataclass, field
from typing import Any

from ovood_ros.config.vehicle import CameraConfig, MountConfig
from ovood_ros.detections import Pixels
from ovood_ros.errors import InputError, OvoodError
from ovood_ros.frames import Frame, Notice, Road
from ovood_ros.geometry.camera import Calibration
from ovood_ros.geometry.vehicle import Mount
from ovood_ros.road.sources import road_from_mask
from ovood_ros.tracking.camera_motion import overridden
from ovood_ros.wire.images import decode_mask
from ovood_ros.wire.messages import stamp_ns
from ovood_ros.wire.vehicle import VehicleState


@dataclass(frozen=True)
class SideInputs:
    """The newest messages that a camera had sent beside its image, when that image arrived."""

    image_topic: str = ""
    """Its name tells whether the images are rectified."""
    camera_info: Any = None
    road_mask: Any = None
    mask_age_s: float = 0.0
    """How long before the image the mask arrived."""
    vehicle: VehicleState = field(default_factory=VehicleState)
    """What tf and odometry say for the image's header."""


def prepare_frame(
    rgb: Pixels, stamp: int, inputs: SideInputs, camera: CameraConfig, mask_timeout_s: float
) -> Frame:
    """A side input that cannot be used is a problem of the frame, and never an error."""
    calibration, road, problems, vehicle = None, None, {}, inputs.vehicle
    if camera.mount.height_m or vehicle.mount:
        try:
            calibration = _calibration(inputs)
        except OvoodError as error:
            problems[Notice.NO_CALIBRATION] = f"no positions: {error}"
        if vehicle.odometry_problem:
            problems[Notice.NO_ODOMETRY] = f"no velocities: {vehicle.odometry_problem}"
    elif vehicle.mount_problem:
        problems[Notice.NO_MOUNT] = f"no positions: {vehicle.mount_problem}"
    if camera.road.takes_masks:
        try:
            road = _road(inputs, stamp, camera, mask_timeout_s)
        except OvoodError as error:
            problems[Notice.NO_MASK] = str(error)
    mount = vehicle.mount or mount_of(vehicle, camera.mount)
    return Frame(rgb, stamp, calibration, road, problems, mount, vehicle.odometry)


def mount_of(vehicle: VehicleState, config: MountConfig) -> Mount | None:
    """What tf and the config say together."""
    return overridden(vehicle.mount or (vehicle.origin if config.height_m else None), config)


def _calibration(inputs: SideInputs) -> Calibration:
    info = inputs.camera_info
    if info is None or not (calibration := Calibration.from_message(info, inputs.image_topic)):
        raise InputError("no calibrated CameraInfo")
    return calibration


def _road(inputs: SideInputs, stamp: int, camera: CameraConfig, timeout_s: float) -> Road:
    """The newest mask's road, unless it is stale by its arrival or by its stamp."""
    if (mask := inputs.road_mask) is None:
        raise InputError(f"no mask on {camera.road.mask_topic}")
    mask_stamp = stamp_ns(mask.header)
    apart_s = abs(stamp - mask_stamp) / 1e9 if stamp and mask_stamp else 0.0
    if (age_s := max(apart_s, inputs.mask_age_s)) > timeout_s:
        raise InputError(f"the mask is stale by {age_s:.1f} s")
    try:
        road = road_from_mask(decode_mask(mask), camera.road)
    except OvoodError as error:
        raise InputError(f"bad mask: {error}") from None
    if road is None:
        raise InputError(f"the mask marks under {camera.road.min_area:.0%} of the frame as road")
    return road
