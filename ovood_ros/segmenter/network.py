"""Runs backbone and decoder on views of frames."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ovood_ros.detectors.check import MAX_LOGIT_SHIFT, probe_picture
from ovood_ros.frames import View
from ovood_ros.runtime.arrays import alike
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.graphs import CheckedGraph, download
from ovood_ros.runtime.lowering import graphed, lowered, lowered_input
from ovood_ros.runtime.pixels import cut_views, resize_all
from ovood_ros.segmenter.backbone import Backbone, load_library_model
from ovood_ros.segmenter.decoder import Decoder
from ovood_ros.segmenter.views import ViewMaps

logger = logging.getLogger(__name__)


class Network:
    def __init__(self, library_model: Any, decoder: Decoder, runtime: Runtime) -> None:
        self.runtime, self.backbone = runtime, Backbone(library_model, runtime)
        self.use_decoder(decoder)

    def use_decoder(self, decoder: Decoder) -> None:
        self._decoder = lowered(decoder.eval().to(self.runtime.device), self.runtime)
        self._run = CheckedGraph(self.forward, graphed(self.forward, self.runtime))

    @torch.no_grad()
    def __call__(self, views: Sequence[View]) -> list[ViewMaps]:
        """The sides of each view's `size_wh` are multiples of the backbone's patch."""
        if not views:
            return []
        sizes: Any = [view.size_wh for view in views]
        pictures = resize_all(cut_views(views, self.runtime.device), sizes, "bicubic")
        groups = alike(sizes)
        outputs = iter(
            download(self._run(*(torch.stack([pictures[i] for i in g]) for g in groups)))
        )
        maps = {}
        for group in groups:
            anomaly, road, hidden = next(outputs), next(outputs), next(outputs)
            for row, i in enumerate(group):
                maps[i] = ViewMaps(views[i], anomaly[row, 0], road[row, 0], hidden[row, 0])
        return [maps[i] for i in range(len(views))]

    def forward(self, *groups: Tensor) -> list[Tensor]:
        """Groups of (views, 3, height, width) in 0..255 to the three `Logits` of each, in turn."""
        pixels = [self.backbone.normalise(group) for group in groups]
        outputs: list[Tensor] = []
        for inputs in zip(self.backbone(pixels), pixels, strict=True):
            outputs += self._decoder(*(lowered_input(own, self.runtime) for own in inputs))
        return outputs


def checked_network(backbone: str, decoder: Decoder, runtime: Runtime) -> tuple[Network, str]:
    """The network on `runtime` if it agrees with the plain one; else the plain one, and why."""
    model = load_library_model(backbone)
    plain = Network(model, decoder, runtime.plain())
    if not runtime.fast:
        return plain, ""
    probe = [View.whole(probe_picture((640, 360)), (336, 196))]
    try:
        fast = Network(model, decoder, runtime)
        pairs = zip(plain(probe)[0][1:], fast(probe)[0][1:], strict=True)
        shift = np.max([np.abs(exact - own).mean() for exact, own in pairs])
        if shift <= MAX_LOGIT_SHIFT:
            return fast, ""
        reason = f"the segmenter's logits move by {shift:.2f}"
    except Exception as error:  # Whatever breaks a kernel or a capture, the plain path works.
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
    logger.warning("the segmenter's fast path fails its check (%s); the plain path runs", reason)
    return plain, reason
