"""What the pipeline asks of its prompts, whether torch or a bundle runs them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ovood_ros.detections import Findings, Floats
from ovood_ros.detectors.protocol import Patches
from ovood_ros.heads.correction import Correction
from ovood_ros.heads.outputs import RoadMaps
from ovood_ros.postprocess.box_voting import VotingParameters
from ovood_ros.postprocess.road_users import SuppressionParameters
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.road.finder import FrameRoad
from ovood_ros.views import FrameFeatures

Texts = NDArray[np.object_]


@dataclass(frozen=True)
class Labels:
    """The text for each index that the heads give."""

    prompts: Texts
    road_users: Texts
    names: Texts

    @classmethod
    def of(cls, prompts: Sequence[Prompt], users: Sequence[str], names: Sequence[str]) -> Labels:
        texts = [prompt.label for prompt in prompts], users, names
        return cls(*(np.array(own, object) for own in texts))


class Learned(Protocol):
    """The part of a `LearnedPrompt` that the host reads."""

    @property
    def replaces_shipped(self) -> bool: ...

    @property
    def corrections(self) -> Sequence[Correction]: ...

    @property
    def seen_frames(self) -> dict[str, list[str]]: ...


class Heads(Protocol):
    """A `HeadStack` for one list of prompts, and what the host needs to read its output."""

    groups: list[str]
    labels: Labels
    voting: VotingParameters
    suppression: SuppressionParameters

    def __call__(self, views: Sequence[Patches], maps: Sequence[RoadMaps]) -> list[Floats]:
        """A table (groups, boxes, columns) for each view, on the host."""


class Scorer(Protocol):
    def __call__(
        self, features: Sequence[FrameFeatures], roads: Sequence[FrameRoad], threshold: float
    ) -> list[Findings | None]:
        """The objects of each frame, or None if the model's output for it is not finite.

        `threshold` is for road users whose scores have no scale of their own.
        """
