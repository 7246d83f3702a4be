"""What the pipeline asks of its prompts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from ovood_ros.detections import Detections, Floats
from ovood_ros.views import Sight


@dataclass(frozen=True)
class Findings:
    """One frame's objects in source pixels, one box each, before any threshold or filter."""

    candidates: Detections
    background: Floats
    """(N,) the factor on each candidate's score that the background prompts ask for."""
    road_users: Detections
    unexplained: Floats
    """(N,) the factor on the score of a candidate that may be a road user, or a part of one."""
    road: Floats | None = None
    """The learned estimate, as in `Road.probability`."""


class Scorer(Protocol):
    def find(self, sights: Sequence[Sight], threshold: float) -> list[Findings | None]:
        """None for a frame on which the model's output is not finite.

        `threshold` is for road users whose scores have no scale of their own.
        """
