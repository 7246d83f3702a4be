"""YOLOv8, the paper's closed-set baseline."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.closed_set import ClosedSet, with_anything
from ovood_ros.detectors.passes import proposals_of
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.stock import Stock
from ovood_ros.detectors.yolo_library import (
    RELEASE,
    library,
    random_model,
    read_model,
    stock_predictor,
)
from ovood_ros.detectors.yolo_net import Letterbox, YoloNet, best_anchors, letterboxed
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import graphed
from ovood_ros.runtime.stored import stored_file
from ovood_ros.runtime.weights import RANDOM, revision_of

URLS = {f"yolov8{scale}.pt": f"{RELEASE}/yolov8{scale}.pt" for scale in "nsmlx"}

Anchors = tuple[Sequence[Tensor], Letterbox]


class Yolov8:
    def __init__(self, model: Any, revision: str) -> None:
        self.model = model
        self.revision = revision
        self.classes = ClosedSet(list(model.names.values()))
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self._net = YoloNet(self.model, runtime)
        self._forward = graphed(self._encode_pixels, runtime)

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Tensor:
        return torch.tensor(self.classes.columns(texts), device=self.runtime.device)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Anchors]:
        inputs = (letterboxed(view, self.model.side_px, self.runtime.device) for view in views)
        return [(self._forward(rgb), letterbox) for rgb, letterbox in inputs]

    def detect(self, features: Sequence[Anchors], prompts: Tensor) -> list[Proposals]:
        return [
            letterbox.undone(proposals_of([best_anchors(boxes, scores[..., prompts])]))
            for (boxes, scores), letterbox in features
        ]

    def _encode_pixels(self, rgb: Tensor) -> list[Tensor]:
        boxes, scores = self._net.detect(self._net.backbone(rgb))
        return [boxes, with_anything(scores)]


def load(config: DetectorConfig) -> Yolov8:
    if config.weights == RANDOM:
        return Yolov8(random_model("yolov8l"), RANDOM)
    library()  # A missing extra is named before missing weights.
    path = stored_file(config, URLS)
    return Yolov8(read_model(path, world=False), revision_of(path))


def fetch(config: DetectorConfig) -> None:
    if config.weights != RANDOM:
        stored_file(config, URLS, download=True)


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """The library takes no prompt: it reports each box under its best class."""
    return stock_predictor(load(config).model, device, [{}])
