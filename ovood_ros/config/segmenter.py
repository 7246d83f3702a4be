"""The segmenter's weights and views."""

from typing import Annotated

from pydantic import Field

from ovood_ros.config.section import Section


class SegmenterConfig(Section):
    enabled: bool = True
    """Run the segmenter beside the detector, for its anomaly map, its check of visibility and, with
    `learned:default`, its objects. It runs in the presets `default`, `fast` and `accurate`."""
    weights: str = Field("default", min_length=1)
    """Its decoder and fusion: `default`, or a file from `ovood train`."""
    backbone: str = ""
    """A local copy of DINOv2-small; empty for the pinned one from the hub. It is `random` if
    `detector.weights` is."""
    side_px: int = Field(448, ge=112, le=2044, multiple_of=14)
    """It sees the whole frame with this long side."""
    zoom_shares: list[Annotated[float, Field(ge=0.05, le=1)]] = Field([0.8, 0.4], max_length=8)
    """It also sees a strip at the road's far end for each of these widths, which are shares of the
    frame's long side."""
    zoom_width_px: int = Field(756, ge=112, le=2044, multiple_of=14)
    """A strip is resized to this width."""
    zoom_height_px: int = Field(154, ge=56, le=2044, multiple_of=14)
    """And to this height."""
    zoom_windows: int = Field(3, ge=1, le=16)
    """The backbone attends within this many equal parts of a strip, which saves time. There are
    fewer if the strip's width, in patches of 14 px, is no multiple of it."""
