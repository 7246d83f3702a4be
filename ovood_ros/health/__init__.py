"""Whether a camera's picture can show that the road is clear. These checks need no model."""

from ovood_ros.config.vehicle import HealthConfig
from ovood_ros.detections import Pixels
from ovood_ros.frames import Fault
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.health.lines import Lines
from ovood_ros.health.picture import is_smeared, no_picture


class Health:
    """Watches the frames of one camera."""

    def __init__(self, config: HealthConfig) -> None:
        self._freeze = FreezeDetector(config.frozen_after_s) if config.frozen_after_s else None

    def check(self, rgb: Pixels, elapsed_s: float | None) -> tuple[Fault, ...]:
        """`elapsed_s` since the last frame is None where the stamps do not tell."""
        lines = Lines.of(rgb)
        frozen = self._freeze is not None and self._freeze.update(lines.rows, elapsed_s)
        if fault := no_picture(lines):
            return (fault,)
        return (Fault.FROZEN,) * frozen + (Fault.SMEARED,) * is_smeared(lines)
