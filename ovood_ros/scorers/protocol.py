"""What the pipeline asks of its prompts."""

from collections.abc import Sequence
from typing import Protocol

from ovood_ros.detections import Findings
from ovood_ros.road.finder import FrameRoad
from ovood_ros.views import FrameFeatures


class Scorer(Protocol):
    def __call__(
        self, features: Sequence[FrameFeatures], roads: Sequence[FrameRoad], threshold: float
    ) -> list[Findings | None]:
        """The objects of each frame, or None if the model's output for it is not finite.

        `threshold` is for road users whose scores have no scale of their own.
        """
