"""Whether a camera's picture can show that the road is clear. These checks need no model."""

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.frames import Fault
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.health.lines import Lines
from ovood_ros.health.picture import is_smeared, picture_fault


class Health:
    """Watches the frames of one camera."""

    def __init__(self, config: HealthConfig, ignored: Floats | None = None) -> None:
        """`ignored` spans the frame, and is 1 in the camera's ignore polygons."""
        self._ignored_rows = None if ignored is None else ignored.mean(axis=1) > 0.5
        self._freeze = FreezeDetector(config.frozen_after_s) if config.frozen_after_s else None

    def check(self, rgb: Pixels, elapsed_s: float | None) -> tuple[Fault, ...]:
        """`elapsed_s` since the last frame is None where the stamps do not tell."""
        lines = Lines.of(rgb, self._ignored_rows)
        # Drifting clouds, or the part of a torn frame that still updates, do not show the road.
        ground = lines.rows[lines.below_sky]
        frozen = self._freeze is not None and self._freeze.update(ground, elapsed_s)
        if fault := picture_fault(lines):
            return (fault,)
        return (Fault.FROZEN,) * frozen + (Fault.SMEARED,) * is_smeared(lines)
