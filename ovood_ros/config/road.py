"""Where the road comes from, and how boxes are held against it."""

from typing import Literal

from pydantic import Field, model_validator

from ovood_ros.config.section import Polygon, Section

RoadSource = Literal["learned", "none", "polygon", "prompt", "mask"]


class RoadConfig(Section):
    source: RoadSource = "learned"
    """`learned`: the learned prompt's estimate. `polygon`: `road.polygon`. `prompt`: the
    detector's best box for `road.prompt`, as in the paper. `mask`: `road.mask_file`, or masks from
    `road.mask_topic`. `none`: no road filter, and a frame is trusted without a road in view."""
    polygon: Polygon = ""
    """The road as `x,y x,y x,y`, in shares of the frame's width and height."""
    prompt: str = Field("road", min_length=1)
    """What the detector is asked for under `road.source: prompt`."""
    mask_file: str = ""
    """An image that spans the frame and is not black on the road."""
    mask_topic: str = ""
    """An `Image` topic of such masks, from another node."""
    rule: Literal["footprint", "area"] = "footprint"
    """`footprint` scores a box down when the ground at its foot is not road. `area`, the paper's
    rule, drops a box with less than `road.min_share` of its area on the road."""
    min_share: float = Field(0.5, ge=0, le=1)
    """See `road.rule`."""
    off_road_factor: float = Field(0.3, ge=0, le=1)
    """Under `footprint`, the factor on the score of a box that is far from the road."""

    @model_validator(mode="after")
    def _has_what_its_source_needs(self) -> "RoadConfig":
        if self.source == "polygon" and not self.polygon:
            raise ValueError("source 'polygon' needs road.polygon")
        if self.source == "mask" and bool(self.mask_file) == bool(self.mask_topic):
            raise ValueError("source 'mask' needs either road.mask_file or road.mask_topic")
        if self.source == "learned" and (self.polygon or self.mask_file or self.mask_topic):
            raise ValueError("a polygon or mask is given; set road.source to 'polygon' or 'mask'")
        return self
