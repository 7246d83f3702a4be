"""What YOLOv8 and YOLO-World share: the letterbox, the forward pass and box decoding."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ovood_ros.detections import Floats
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.yolo_library import library
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import autocast, lowered, lowered_input
from ovood_ros.runtime.pixels import upload

BACKBONE_LAYERS = 10
TAPS = (4, 6, 9)
"""The layers of the backbone that the neck reads."""
STRIDES_PX = (8, 16, 32)
MAX_BOXES = 1000
"""How many of a pass's best anchors are kept. About ten anchors fire on one object."""


@dataclass(frozen=True)
class Letterbox:
    """Where a view lies in the model's input."""

    corner_px: Floats
    """(4,) left, top, left, top"""
    size_px: Floats
    """(4,) width, height, width, height"""

    def undone(self, proposals: Proposals) -> Proposals:
        """Boxes are clipped to the view; one that lies in the padding scores 0."""
        boxes = ((proposals.boxes_xyxy - self.corner_px) / self.size_px).clip(0, 1)
        return Proposals(boxes, proposals.scores * (boxes[..., 2:] > boxes[..., :2]).all(axis=-1))


def letterboxed(view: View, side_px: int, device: torch.device) -> tuple[Tensor, Letterbox]:
    """(height, width, 3) uint8. It is shrunk on the host, which spares most of the upload."""
    left, top, right, bottom = view.region_xyxy
    crop = view.rgb[top:bottom, left:right]
    letterbox = library().data.augment.LetterBox
    if view.size_wh:
        fit = letterbox(view.size_wh[::-1], scale_fill=True)
    else:
        fit = letterbox(side_px, auto=True)
    plan = fit.get_params({"img": crop})
    corner, size = np.array([(plan["left"], plan["top"]) * 2, plan["new_unpad"] * 2], np.float32)
    return upload(fit(image=crop), device), Letterbox(corner, size)


class YoloNet:
    """The library's layers, without its decoding, which cannot be part of a CUDA graph."""

    def __init__(self, model: Any, runtime: Runtime) -> None:
        self._runtime = runtime
        self._exact_head = model.to(runtime.device).model[-1]
        *self._layers, self._head = lowered(model.model, runtime)

    def backbone(self, rgb: Tensor) -> list[Tensor]:
        """(height, width, 3) uint8 to the maps at `TAPS`."""
        x = lowered_input(rgb.permute(2, 0, 1)[None] / 255, self._runtime)
        maps = [x := layer(x) for layer in self._layers[:BACKBONE_LAYERS]]
        return [maps[tap] for tap in TAPS]

    def detect(self, maps: Sequence[Tensor], text: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """Corners in the input's pixels, (passes, anchors, 4), and (passes, anchors, classes).

        `text` is (passes, classes, width). The last layers run in float32.
        """
        head, exact = self._head, self._exact_head
        boxes, logits = [], []
        for level, x in enumerate(self._neck(maps, text)):
            sides = exact.cv2[level][-1](head.cv2[level][:-1](x).float())
            boxes.append(_corners(sides) * STRIDES_PX[level])
            x = exact.cv3[level][-1](head.cv3[level][:-1](x).float())
            logits.append((x if text is None else exact.cv4[level](x, text)).flatten(2).mT)
        return torch.cat(boxes, dim=1), torch.cat(logits, dim=1).sigmoid()

    def _neck(self, maps: Sequence[Tensor], text: Tensor | None) -> list[Tensor]:
        modules = library().nn.modules
        if text is not None:
            text = text.to(self._runtime.dtype)
            maps = [lowered_input(x.expand(len(text), -1, -1, -1), self._runtime) for x in maps]
        outputs: dict[int, Any] = {**dict(zip(TAPS, maps, strict=True)), -1: maps[-1]}
        for layer in self._layers[BACKBONE_LAYERS:]:
            x = outputs[layer.f] if isinstance(layer.f, int) else [outputs[i] for i in layer.f]
            if isinstance(layer, modules.ImagePoolingAttn):
                with autocast(self._runtime):
                    text = layer(x, text)
            else:
                x = layer(x, text) if isinstance(layer, modules.C2fAttn) else layer(x)
                outputs[layer.i] = outputs[-1] = x
        return [outputs[i] for i in self._head.f]


def _corners(sides: Tensor) -> Tensor:
    """(passes, 4 x bins, rows, columns), a distribution for each side, to corners in cells."""
    shares = sides.permute(0, 2, 3, 1).unflatten(-1, (4, -1)).softmax(-1)
    rows, columns, bins = (torch.arange(shares.shape[i], device=sides.device) for i in (1, 2, 4))
    reach = (shares * bins).sum(-1)
    centres = torch.stack(torch.meshgrid(columns, rows, indexing="xy"), dim=-1) + 0.5
    return torch.cat([centres - reach[..., :2], centres + reach[..., 2:]], dim=-1).flatten(1, 2)


def best_anchors(boxes: Tensor, scores: Tensor) -> Tensor:
    """(passes, at most MAX_BOXES, 4 + prompts)"""
    rows = scores.amax(-1).topk(min(MAX_BOXES, scores.shape[1])).indices
    return torch.cat([boxes, scores], dim=-1).take_along_dim(rows[..., None], dim=1)
