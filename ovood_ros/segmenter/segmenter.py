"""The segmenter as the pipeline uses it: maps, the check of visibility, and the fusion."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from scipy.special import expit

from ovood_ros.config import Config
from ovood_ros.config.segmenter import SegmenterConfig
from ovood_ros.detections import Findings, Floats, Pixels
from ovood_ros.frames import Road, Segmentation, View
from ovood_ros.geometry.masks import resized_like
from ovood_ros.road.estimate import far_end
from ovood_ros.segmenter.fitted import FittedSegmenter
from ovood_ros.segmenter.views import PATCH_PX, ViewMaps, ViewParameters, blend, strips
from ovood_ros.segmenter.visibility import hidden_part, hidden_share
from ovood_ros.views import FAR_ROAD_XY, whole_view

MapViews = Callable[[Sequence[View], int], list[ViewMaps]]
"""Backbone and decoder, in torch or from a bundle. The number is that of each view's windows."""


def view_maps(
    network: MapViews,
    images: Sequence[Pixels],
    roads: Sequence[Road | None],
    config: SegmenterConfig,
    p: ViewParameters,
) -> list[list[ViewMaps]]:
    """Each frame is seen whole, and then in strips at the far end of its road.

    That road is the one in `roads`, or where there is none, the one that the whole view shows.
    """
    wholes = network([whole_view(rgb, config.side_px, PATCH_PX) for rgb in images], 1)
    plans = []
    for rgb, road, whole in zip(images, roads, wholes, strict=True):
        far_xy = far_end(road.probability if road else expit(whole.road))
        plans.append(strips(rgb, far_xy or FAR_ROAD_XY, config, p))
    zoomed = iter(network([view for plan in plans for view in plan], config.zoom_windows))
    return [
        [whole, *(next(zoomed) for _ in plan)] for whole, plan in zip(wholes, plans, strict=True)
    ]


def segmentation_of(views: Sequence[ViewMaps], p: ViewParameters) -> Segmentation:
    whole = views[0]
    return Segmentation(blend(views, p), whole.anomaly, expit(whole.road), expit(whole.hidden))


def road_for(maps: Segmentation, road: Road | None) -> Floats:
    """The segmenter's own road, unless the frame's road is a given one and not an estimate."""
    return resized_like(road.probability, maps.road) if road and not road.estimated else maps.road


class Segmenter:
    def __init__(self, config: Config, weights: FittedSegmenter, network: MapViews) -> None:
        self.weights, self.network, self._config = weights, network, config.segmenter

    def segment(self, images: Sequence[Pixels], roads: Sequence[Road | None]) -> list[Segmentation]:
        """`roads` are those that the user supplies."""
        p = self.weights.p.views
        maps = view_maps(self.network, images, roads, self._config, p)
        return [segmentation_of(views, p) for views in maps]

    def hidden_part(
        self, maps: Segmentation, road: Road | None, ignored: Floats | None, min_area: float
    ) -> str:
        """Which part of the road is hidden, or "" if enough of it shows to trust the frame."""
        where = road_for(maps, road)
        if road and (where > 0.5).mean() < min_area:  # What hides the road can also erase it.
            where = resized_like(road.probability, where)
        if ignored is not None:
            where = where * (1 - resized_like(ignored, where))
        hidden = hidden_share(maps, where) > self.weights.p.max_hidden_share
        return hidden_part(maps, where) if hidden else ""

    def fuse(
        self,
        found: Findings,
        maps: Segmentation,
        road: Road | None,
        size_wh: tuple[int, int],
        config: Config,
    ) -> Findings:
        fusion = self.weights.fusion
        if config.names == "none":
            fusion = replace(fusion, unknown_name="")
        return fusion(found, maps, road_for(maps, road), size_wh, config.nms_iou)
