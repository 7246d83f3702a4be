"""Where the road comes from, and how boxes are held against it."""

from typing import Literal

from pydantic import Field, model_validator

from ovood_ros.config.section import Polygon, Section

RoadSource = Literal["learned", "segmenter", "none", "polygon", "prompt", "mask"]


class RoadConfig(Section):
    source: RoadSource = "learned"
    """`learned`: the learned prompt's estimate. `segmenter`: the segmenter's, for any detector.
    `polygon`: `road.polygon`. `prompt`: the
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
    reach: float = Field(0.25, gt=0)
    """Under `footprint`, the road is read in three strips, below and beside a box's foot. Their
    width is this share of the box's shorter side."""
    min_reach: float = Field(0.01, gt=0, le=1)
    """It is at least this share of the frame's width."""
    footprint_share: float = Field(0.5, gt=0, le=1)
    """A box keeps its whole score if one strip has this share of road."""
    estimate_weight: float = Field(0.5, ge=0, le=1)
    """An estimated road lowers a score by this share of what a given road would, times its
    confidence."""
    min_area: float = Field(0.02, gt=0, le=1)
    """A road that covers less of the frame than this is lost."""
    min_confidence: float = Field(0.4, ge=0, le=1)
    """So is an estimate with less confidence than this."""
    min_probability: float = Field(0.25, ge=0, le=0.5)
    """The confidence is taken over the cells whose probability of road is over this."""

    @property
    def takes_masks(self) -> bool:
        return self.source == "mask" and bool(self.mask_topic)

    @model_validator(mode="after")
    def _has_what_its_source_needs(self) -> "RoadConfig":
        if self.source == "polygon" and not self.polygon:
            raise ValueError("source 'polygon' needs road.polygon")
        if self.source == "mask" and bool(self.mask_file) == bool(self.mask_topic):
            raise ValueError("source 'mask' needs either road.mask_file or road.mask_topic")
        if self.source in ("learned", "segmenter") and (
            self.polygon or self.mask_file or self.mask_topic
        ):
            raise ValueError("a polygon or mask is given; set road.source to 'polygon' or 'mask'")
        return self
