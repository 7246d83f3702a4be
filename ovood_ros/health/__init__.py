"""Whether a camera's picture can show that the road is clear. These checks need no model."""

from ovood_ros.detections import Floats, Pixels
from ovood_ros.frames import Fault
from ovood_ros.health.frozen import FreezeDetector
from ovood_ros.health.lines import Lines
from ovood_ros.health.picture import is_smeared, picture_fault


def find_faults(
    rgb: Pixels, elapsed_s: float | None, freeze: FreezeDetector, ignored: Floats | None = None
) -> tuple[Fault, ...]:
    """Checks a camera's next frame, and adds it to `freeze`.

    `elapsed_s` since the last frame is None where the stamps do not tell. `ignored` spans the
    frame, and is 1 in the camera's ignore polygons.
    """
    lines = Lines.of(rgb, None if ignored is None else ignored.mean(axis=1) > 0.5)
    # Drifting clouds, or the part of a torn frame that still updates, do not show the road.
    frozen = freeze.update(lines.rows[lines.below_sky], elapsed_s)
    if fault := picture_fault(lines):
        return (fault,)
    return (Fault.FROZEN,) * frozen + (Fault.SMEARED,) * is_smeared(lines)
