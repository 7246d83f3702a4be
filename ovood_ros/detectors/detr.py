"""DETR, a closed-set baseline: 100 boxes, each with a probability for every class."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from transformers import DetrConfig, DetrForObjectDetection, DetrImageProcessor

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.closed_set import COCO_SLOTS, UNUSED, ClosedSet, with_anything
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.random_start import randomise, seeded
from ovood_ros.detectors.short_side import IMAGENET_MEAN, IMAGENET_STD, ShortSide, corners
from ovood_ros.detectors.stock import Stock
from ovood_ros.errors import ModelError
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import autocast, graphed, lowered, lowered_input
from ovood_ros.runtime.model_config import read_config
from ovood_ros.runtime.weights import RANDOM, load_pretrained, revision_of, weights_folder


class Detr:
    def __init__(self, model: Any, processor: Any, revision: str) -> None:
        self.model = model
        self.processor = processor
        self.revision = revision
        names = [model.config.id2label[i] for i in range(model.config.num_labels)]
        # Models trained on COCO also name eleven classes, such as "hat", that it never labels.
        is_coco = len(names) == len(COCO_SLOTS)
        is_coco = is_coco and all(b in (a, UNUSED) for a, b in zip(names, COCO_SLOTS, strict=True))
        self.classes = ClosedSet(COCO_SLOTS if is_coco else names)
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        self.runtime = runtime
        size = self.processor.size
        self._input = ShortSide(runtime.device, size.shortest_edge, size.longest_edge)
        self._body = lowered(self.model.to(runtime.device).model, runtime)
        self._forward = graphed(self._encode_pixels, runtime)

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> list[int]:
        return self.classes.columns(texts)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Tensor]:
        return [self._forward(pixels)[0] for pixels in self._input.resized(views)]

    def detect(self, features: Sequence[Tensor], prompts: list[int]) -> list[Proposals]:
        tables = (table.cpu().numpy() for table in features)
        return [Proposals(table[None, :, :4], table[:, 4:].T[prompts]) for table in tables]

    def _encode_pixels(self, pixels: Tensor) -> list[Tensor]:
        """Maps (1, 3, height, width) in 0..255 to a row for each box: corners, class probabilities.

        It avoids the library's forward, whose masks wait for the device and slow attention.
        """
        body = self._body
        pixels = lowered_input(self._input.normalised(pixels), self.runtime)
        with autocast(self.runtime):
            grid = body.input_projection(body.backbone(pixels, pixels[:, 0])[-1][0])
        where = body.position_embedding(
            shape=grid.shape,
            device=grid.device,
            dtype=torch.float32,
            mask=torch.ones_like(grid[:, 0], dtype=torch.bool),
        )
        memory, where = (x.flatten(2).transpose(1, 2).float() for x in (grid, where))
        queries = body.query_position_embeddings.weight[None]
        hidden = torch.zeros_like(queries)
        with autocast(self.runtime):
            for layer in body.encoder.layers:
                memory = layer(memory, None, where)
            for layer in body.decoder.layers:
                hidden = layer(hidden, None, where, queries, memory)
        hidden = body.decoder.layernorm(hidden[0])
        scores = self.model.class_labels_classifier(hidden).softmax(-1)[:, :-1]
        boxes = corners(self.model.bbox_predictor(hidden).sigmoid())
        return [torch.cat([boxes, with_anything(scores)], dim=-1)]


def random_model(**sizes: Any) -> Any:
    with seeded():
        model = DetrForObjectDetection(DetrConfig(id2label=dict(enumerate(COCO_SLOTS)), **sizes))
        heads = {
            model.model.input_projection: (0, 0.3),
            model.class_labels_classifier: (0, 1.5),
            model.bbox_predictor.layers[-1]: (-1, 0.2),
        }
        randomise(model, lambda pixels: model(4 * pixels - 2), heads)
    return model


def _processor(folder: Path) -> Any:
    if not (folder / "preprocessor_config.json").is_file():
        return DetrImageProcessor()
    try:
        processor: Any = DetrImageProcessor.from_pretrained(folder, local_files_only=True)
    except (OSError, ValueError) as error:
        raise ModelError(f"cannot read preprocessor_config.json in {folder}: {error}") from None
    colours = tuple(processor.image_mean), tuple(processor.image_std)
    sides = processor.size.shortest_edge, processor.size.longest_edge
    if colours != (IMAGENET_MEAN, IMAGENET_STD) or not all(sides):
        raise ModelError(
            f"{folder} has a preprocessing that is not supported: it must give shortest_edge and "
            "longest_edge, and ImageNet's mean and deviation"
        )
    return processor


def load(config: DetectorConfig) -> Detr:
    if config.weights == RANDOM:
        return Detr(random_model(), DetrImageProcessor(), RANDOM)
    folder = weights_folder(config)
    model = load_pretrained(DetrForObjectDetection, folder, config=read_config(DetrConfig, folder))
    return Detr(model, _processor(folder), revision_of(folder))


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """The library takes no prompt: it reports each box under its best class."""
    detector = load(config)
    model, processor = detector.model.to(device), detector.processor

    @torch.no_grad()
    def run(rgb: Pixels, threshold: float) -> list[tuple[Floats, Floats]]:
        outputs = model(**processor(images=rgb, return_tensors="pt").to(device))
        found = processor.post_process_object_detection(outputs, threshold, [rgb.shape[:2]])[0]
        return [(found["boxes"].float().cpu().numpy(), found["scores"].float().cpu().numpy())]

    return run
