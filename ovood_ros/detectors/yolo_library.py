"""Imports ultralytics with its network access and self-install off, and builds its models."""

import os
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any
from unittest.mock import patch

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.closed_set import COCO_SLOTS, UNUSED
from ovood_ros.detectors.random_start import randomise, seeded
from ovood_ros.detectors.stock import Stock
from ovood_ros.errors import ModelError
from ovood_ros.runtime.checkpoints import Record, load_tensors, read_checkpoint
from ovood_ros.runtime.stored import store

RELEASE = "https://github.com/ultralytics/assets/releases/download/v8.4.0"
SCALES = {16: "n", 32: "s", 48: "m", 64: "l", 80: "x"}
"""The model's scale, by the width of its first layer."""
SIDE_PX = 640
MAX_SIDE_PX = 4096
_SWITCHES = {
    "YOLO_OFFLINE": "1",
    "YOLO_AUTOINSTALL": "false",
    "ULTRALYTICS_SKIP_REQUIREMENTS_CHECKS": "1",
    "YOLO_VERBOSE": "false",
}


@cache
def library() -> Any:
    """Imports ultralytics, and undoes the process-wide changes that its import makes."""
    os.environ.update(_SWITCHES)
    threads, save, open_image = cv2.getNumThreads(), torch.save, Image.open
    try:
        with patch.dict(os.environ, YOLO_CONFIG_DIR=str(store())), np.printoptions():
            import ultralytics.data.augment
            import ultralytics.nn.tasks
    except ImportError as error:
        raise ModelError(
            f"YOLO needs the extra [yolo], which is under the AGPL ({error}); "
            "run pip install '.[yolo]' in the project's folder"
        ) from None
    finally:
        cv2.setNumThreads(threads)
        torch.save, Image.open = save, open_image
    return ultralytics


def build(architecture: str, classes: int = 80) -> Any:
    """An untrained model, such as `yolov8l-worldv2`, from the library's own description."""
    tasks = library().nn.tasks
    # Given a bare name, the library would prefer a file in the working directory, and evaluate it.
    folder = library().utils.ROOT / "cfg/models/v8"
    description = library().utils.YAML.load(folder / f"yolov8{architecture[7:]}.yaml")
    model_class = tasks.WorldModel if "world" in architecture else tasks.DetectionModel
    model = model_class(description | {"scale": architecture[6], "nc": classes}, verbose=False)
    model.side_px = SIDE_PX
    return model.eval().requires_grad_(False)


def random_model(architecture: str) -> Any:
    with seeded():
        model = build(architecture)
        model.names = dict(enumerate(name for name in COCO_SLOTS if name != UNUSED))
        head = model.model[-1]
        bins = head.dfl.conv.weight.clone()
        heads = {branch[-1]: (0.0, 1.0) for branch in head.cv2}
        if hasattr(head, "cv4"):
            model.txt_feats = nn.functional.normalize(model.txt_feats, dim=-1)
            for contrast in head.cv4:
                contrast.bias.fill_(-4)
                contrast.logit_scale.fill_(0.5 if hasattr(contrast, "norm") else 3)
            heads |= {branch[-1]: (0.0, 1.0) for branch in head.cv3}
        else:
            heads |= {branch[-1]: (-6.0, 1.0) for branch in head.cv3}
        randomise(model, model, heads)
        head.dfl.conv.weight.copy_(bins)  # A constant, though it is stored as a weight.
    return model


def read_model(path: Path, world: bool) -> Any:
    """The file's description of the network is not used, since the library would evaluate it."""
    checkpoint = read_checkpoint(path)
    try:
        record: Record = checkpoint.get("ema") or checkpoint["model"]
        tensors = record.tensors()
        scale = SCALES[len(tensors["model.0.conv.weight"])]
        if record.fields["yaml"].get("activation"):
            raise ModelError(f"{path} has its own activation function, which is not supported")
        if world != ("model.12.attn.bias" in tensors):
            other = "yolov8" if world else "yolo_world"
            raise ModelError(f"{path} is for another detector; try the preset {other}")
        if world:
            version = "" if "model.16.proj.weight" in tensors else "v2"
            model = build(f"yolov8{scale}-world{version}")
        else:
            model = _closed_model(scale, tensors["model.22.cv3.0.2.weight"], record.fields["names"])
        # Like the library, use the input size that the model was trained at.
        side_px = int(np.max(checkpoint.get("train_args", {}).get("imgsz", SIDE_PX)))
        if not 0 < side_px <= MAX_SIDE_PX:
            raise ModelError(f"{path} asks for {side_px} px; the limit is {MAX_SIDE_PX}")
        model.side_px = -(-side_px // 32) * 32
    except (AttributeError, LookupError, TypeError, ValueError, RecursionError):
        raise ModelError(
            f"{path} is no {'YOLO-World' if world else 'YOLOv8'} checkpoint as ultralytics saves it"
        ) from None
    load_tensors(model.state_dict(), tensors, path, spare=r"^clip_model\.")
    return model


def _closed_model(scale: str, last_weight: Tensor, names: Any) -> Any:
    # The head's width follows the number of classes, but fine-tuning may have kept an earlier one.
    classes, width = last_weight.shape[:2]
    model = build(f"yolov8{scale}", width)
    model.names = {i: str(names[i]) for i in range(classes)}
    model.model[-1].nc = classes
    for branch in model.model[-1].cv3:
        branch[-1] = nn.Conv2d(branch[-1].in_channels, classes, 1).requires_grad_(False)
    return model


def stock_predictor(model: Any, device: torch.device, passes: Sequence[dict[str, Any]]) -> Stock:
    """What `YOLO.predict` runs, once for each set of the model's attributes in `passes`."""
    library()
    from ultralytics.models.yolo.detect import DetectionPredictor

    settings = {"mode": "predict", "batch": 1, "rect": True, "save": False, "verbose": False}
    predictor: Any = DetectionPredictor(
        overrides=settings | {"project": str(store()), "imgsz": model.side_px}
    )
    predictor.args.device = device
    threads = torch.get_num_threads()
    predictor.setup_model(model, verbose=False)
    torch.set_num_threads(threads)  # The library lowers the whole process's thread count.

    def run(rgb: Pixels, threshold: float) -> list[tuple[Floats, Floats]]:
        predictor.args.conf = threshold
        bgr = cv2.cvtColor(rgb, cv2.COLOR_RGB2BGR)
        found = []
        for attributes in passes:
            vars(predictor.model.model).update(attributes)
            table = predictor(bgr)[0].boxes.data.float().cpu().numpy()
            found.append((table[:, :4], table[:, 4]))
        return found

    return run
