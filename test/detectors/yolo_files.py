"""Small YOLO checkpoints in the published layout, and what the library makes of them."""

import copy

import pytest
import torch

from ovood_ros.detectors.yolo_library import library
from ovood_ros.errors import ModelError


def need_library():
    try:
        return library()
    except ModelError as error:
        pytest.skip(str(error))


def save(model, path, side_px=640):
    """A pickled module in half precision, as ultralytics publishes them."""
    model = copy.deepcopy(model).half()
    model.args = library().utils.IterableSimpleNamespace(imgsz=side_px)
    torch.save(
        {"model": model, "ema": None, "train_args": {"task": "detect", "imgsz": side_px}}, path
    )
    return str(path)


def predict(path, rgb, text_vectors=None, **options):
    """The library's table of corners, score and class, through its own loader."""
    yolo = library().YOLO(path)
    if text_vectors is not None:
        yolo.model.txt_feats = text_vectors[None]
        yolo.model.names = dict(enumerate("abcdefgh"[: len(text_vectors)]))
        yolo.model.model[-1].nc = len(text_vectors)
    options |= {"conf": 1e-3, "device": torch.device("cpu"), "verbose": False}
    table = yolo.predict(rgb[..., ::-1].copy(), **options)[0].boxes.data.numpy()
    return table[(table[:, 2:4] > table[:, :2]).all(axis=1)]
