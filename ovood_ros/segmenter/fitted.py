"""The part of the segmenter's file that the host reads, which needs no torch."""

from ovood_ros.parameters import Parameters
from ovood_ros.segmenter.fusion import Fusion, FusionNetwork, FusionParameters
from ovood_ros.segmenter.views import ViewParameters


class SegmenterParameters(Parameters):
    views: ViewParameters
    fusion: FusionParameters
    max_hidden_share: float
    """A frame with more of its road hidden than this is not trusted."""


class FittedSegmenter:
    network: FusionNetwork
    p: SegmenterParameters
    seen_frames: dict[str, list[str]]

    @property
    def fusion(self) -> Fusion:
        return Fusion(self.network, self.p.fusion)
