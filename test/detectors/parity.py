"""Checks that the tests of DETR, MDETR and the two YOLOs share."""

import socket

import numpy as np
import torch

from ovood_ros.detectors.check import disagreement, probe_picture
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime

CPU = torch.device("cpu")
PLAIN = Runtime(CPU)
EXACT = {"plain": PLAIN, "fast": Runtime(CPU, fast=True)}
SIZES_WH = [(640, 360), (700, 350), (333, 500)]


def propose(detector, rgb, texts, runtime=PLAIN, joint=False, size_wh=None):
    detector.set_runtime(runtime)
    features = detector.encode_views([View.whole(rgb, size_wh)])
    return detector.detect(features, detector.encode_prompts(texts, joint))[0]


def assert_has(proposals, row, rgb, boxes_px, scores):
    """The library's best 20 boxes are among the proposals of a row, to 1e-3, and lead them."""
    best = np.argsort(-np.asarray(scores))[:20]
    boxes = np.asarray(boxes_px)[best] / (rgb.shape[1::-1] * 2)
    scores = np.asarray(scores)[best]
    assert np.ptp(scores) > 0.01 and np.ptp(boxes, axis=0).min() > 0.01, "nothing to tell apart"
    own = proposals.boxes_xyxy[row % len(proposals.boxes_xyxy)]
    shifts = np.abs(boxes[:, None] - own).max(axis=2)
    errors = np.maximum(shifts, np.abs(scores[:, None] - proposals.scores[row]))
    assert errors.min(axis=1).max() < 1e-3
    assert abs(proposals.scores[row].max() - scores[0]) < 1e-3


def assert_reduced_precision_agrees(detector, texts, runtime):
    """Over several frames and shapes, which a stale CUDA graph would not survive."""
    wide = probe_picture((640, 360))
    views = [View.whole(wide, (448, 256)), View(wide, (100, 50, 500, 300), (448, 256))]
    views.append(View.whole(probe_picture((300, 400)), (192, 256)))
    results = []
    for chosen in (Runtime(runtime.device), runtime):
        detector.set_runtime(chosen)
        results.append(
            detector.detect(detector.encode_views(views), detector.encode_prompts(texts))
        )
    for plain, fast in zip(*results, strict=True):
        assert fast.boxes_xyxy.dtype == fast.scores.dtype == np.float32
        assert not np.array_equal(plain.scores, fast.scores)
        assert disagreement(plain, fast) == ""


def watch_network(monkeypatch):
    """The list of attempts, none of which leaves the process."""
    attempts = []

    def refuse(*args, **_):
        attempts.append(args)
        raise OSError("this test has no network")

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(socket.socket, "connect", refuse)
    return attempts
