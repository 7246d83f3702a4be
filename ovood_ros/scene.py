"""What all cameras of a vehicle see at one moment."""

from dataclasses import dataclass

from ovood_ros.objects import VehicleObject


@dataclass(frozen=True)
class SceneObject:
    id: str
    """Unique among all cameras' hazards and road users; empty where nothing is tracked."""
    cameras: tuple[str, ...]
    """The named cameras that track it. The first gave the estimate."""
    found: VehicleObject


@dataclass(frozen=True)
class Scene:
    stamp_ns: int
    frame_id: str
    objects: tuple[SceneObject, ...]
    complete: bool
    """Every camera has a recent frame that can be trusted."""
    mounted: bool
    """Each of those frames has a mount and a calibration."""

    @property
    def publishable(self) -> bool:
        """An empty message says "the road is clear", which needs every camera."""
        return self.complete or bool(self.objects)
