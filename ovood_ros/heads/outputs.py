"""What passes between the heads and the host. A bundle uses these without torch."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from torch import Tensor

APPEARANCE_WIDTH = 64
"""A box's embedding is pooled to this length for the tracker, which keeps the copy small."""


class ScoredBoxes(NamedTuple):
    """What the host needs to know about each box, apart from its corners. Each is (B, N)."""

    score: Tensor
    label: Tensor
    """The index of the winning prompt, or of the road user's kind."""
    log_vote_weight: Tensor
    background_factor: Tensor
    road_user_share: Tensor
    """The share of the score that a road user around the box can take."""
    name: Tensor
    """As in `Names.row`."""
    thing_logit: Tensor
    """Of overlapping boxes, the one that is most clearly a thing gives the object its name."""


class RoadMaps(NamedTuple):
    """Two maps of the same views, each (..., rows * ROAD_CELLS, columns * ROAD_CELLS) in 0..1."""

    road: Tensor
    """Where the road is: as the user supplies it, or else as `RoadHead` estimates it."""
    surface: Tensor
    """Where the picture shows bare road surface, which is always `RoadHead`'s output. A supplied
    polygon also covers what stands on the road, so it cannot tell a cow from a painted arrow."""
