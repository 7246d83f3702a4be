"""An object as a planner needs it: in metres, in the vehicle's frame, with its motion."""

import math
from dataclasses import dataclass

Pair = tuple[float, float]

NAN = math.nan


@dataclass(frozen=True)
class VehicleObject:
    """A hazard or a road user. Whatever is unknown is NaN."""

    track_id: int
    """`NO_TRACK` where nothing is tracked. Hazards and road users each have their own count."""
    road_user: bool
    label: str
    name: str
    confidence: float
    """From 0 to 1: the evidence that its frames have gathered."""
    row: int = -1
    """Its box in `Result.candidates` or `Result.road_users`; -1 if this frame has none."""
    age_s: float = 0.0
    """Since it was first seen."""
    unseen_s: float = 0.0
    """Since it was last seen. Over 0, its position is a prediction."""
    position_m: tuple[float, float, float] = (NAN, NAN, NAN)
    """The point on the road under the middle of the side that faces the camera."""
    covariance_m2: tuple[Pair, Pair] = ((NAN, NAN), (NAN, NAN))
    """Of x and y."""
    width_m: float = NAN
    height_m: float = NAN
    velocity_mps: Pair = (NAN, NAN)
    """Over the ground, along the vehicle's x and y. It needs odometry."""
    velocity_covariance: tuple[Pair, Pair] = ((NAN, NAN), (NAN, NAN))
    closing_speed_mps: float = NAN
    """How fast the gap to the vehicle shrinks, along the camera's heading."""
    time_to_contact_s: float = NAN
    """Until that gap is closed; infinite if it does not shrink."""
    in_path: bool | None = None
    """Whether it reaches into the corridor that the vehicle will sweep; None without a position."""

    @property
    def located(self) -> bool:
        return math.isfinite(self.position_m[0])

    @property
    def range_m(self) -> float:
        """On the ground, from the origin of the vehicle's frame."""
        return math.hypot(*self.position_m[:2])
