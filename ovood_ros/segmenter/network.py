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
from ovood_ros.segmenter.views import ViewMaps, in_windows

logger = logging.getLogger(__name__)


class Network:
    def __init__(self, library_model: Any, decoder: Decoder, runtime: Runtime) -> None:
        self.runtime, self.backbone = runtime, Backbone(library_model, runtime)
        self._floating = runtime.floating()
        self.use_decoder(decoder)

    def use_decoder(self, decoder: Decoder) -> None:
        self._decoder = lowered(decoder.eval().to(self.runtime.device), self._floating)
        self._run = CheckedGraph(self.forward, graphed(self.forward, self.runtime))

    @torch.no_grad()
    def __call__(self, views: Sequence[View], windows: int = 1) -> list[ViewMaps]:
        """The sides of each view's `size_wh` are multiples of the backbone's patch."""
        if not views:
            return []
        sizes: Any = [view.size_wh for view in views]
        pictures = resize_all(cut_views(views, self.runtime.device), sizes, "bicubic")
        groups = alike(sizes)
        batches = (torch.stack([pictures[i] for i in group]) for group in groups)
        outputs = iter(download(self._run(*(in_windows(own, windows) for own in batches))))
        maps = {}
        for group in groups:
            anomaly, road, hidden = next(outputs), next(outputs), next(outputs)
            for row, i in enumerate(group):
                maps[i] = ViewMaps(views[i], anomaly[row, 0], road[row, 0], hidden[row, 0])
        return [maps[i] for i in range(len(views))]

    def forward(self, *groups: Tensor) -> list[Tensor]:
        """Groups of (views, 3, height, windows, width) in 0..255 to the three `Logits` of each.

        The backbone takes each window for a view of its own. The decoder sees them joined again.
        """
        pixels = [self.backbone.normalise(group.flatten(3)) for group in groups]
        windows = [
            own.view_as(group).movedim(3, 1) for own, group in zip(pixels, groups, strict=True)
        ]
        features = self.backbone([own.flatten(0, 1) for own in windows])
        outputs: list[Tensor] = []
        for view, parts, found in zip(pixels, windows, features, strict=True):
            # The channels lie last in memory, and this order keeps them there.
            rows = found.unflatten(0, parts.shape[:2]).permute(0, 3, 1, 4, 2)
            joined = rows.flatten(2, 3).movedim(-1, 1)
            outputs += self._decoder(*(lowered_input(x, self._floating) for x in (joined, view)))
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
        pairs = zip(plain(probe, windows=2)[0][1:], fast(probe, windows=2)[0][1:], strict=True)
        shift = np.max([np.abs(exact - own).mean() for exact, own in pairs])
        if shift <= MAX_LOGIT_SHIFT:
            return fast, ""
        reason = f"the segmenter's logits move by {shift:.2f}"
    except Exception as error:  # Whatever breaks a kernel or a capture, the plain path works.
        reason = f"{type(error).__name__}: {error}".partition("\n")[0]
    logger.warning("the segmenter's fast path fails its check (%s); the plain path runs", reason)
    return plain, reason
