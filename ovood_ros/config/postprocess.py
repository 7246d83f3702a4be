"""Settings of the steps that need no learned prompt, and so cannot be stored in its file."""

from pydantic import Field

from ovood_ros.config.section import Section


class FallenConfig(Section):
    min_aspect: float = Field(1.4, gt=0)
    """A person or a cycle lies down if its box has more width over height than this."""
    min_road: float = Field(0.6, ge=0, le=1)
    """It is a hazard if two of the three strips around its foot have this share of road."""
    min_cycle_score: float = Field(0.75, ge=0, le=1)
    """A cycle needs this score, since the bicycles painted on cycle lanes score less."""
    crowd_share: float = Field(0.7, ge=0, le=1)
    """A wide box that holds more than this share of an upright person is a crowd."""


class RawScoresConfig(Section):
    pair_iou: float = Field(0.5, gt=0, le=1)
    """Where no learned prompt's file is in use: the boxes of two prompts show the same object if
    they overlap by this."""
    boxes_per_prompt: int = Field(300, ge=1, le=10_000)
    """There, under `combine: mean`, each prompt keeps this many boxes after its NMS."""
    road_user_share: float = Field(0.8, ge=0)
    """There, a box is a road user if it scores at least this share of its hazard score as one."""
    road_user_factor: float = Field(0.1, ge=0, le=1)
    """The factor on the hazard score of such a box."""
