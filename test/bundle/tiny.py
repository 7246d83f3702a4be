"""Models with the real widths but one layer, which export in seconds; and ways to compare runs."""

from contextlib import contextmanager
from functools import cache
from unittest import mock

import numpy as np
import transformers

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.owl import Owl
from ovood_ros.detectors.owl_library import Library, random_model, towers
from ovood_ros.detectors.tokens import hashed_clip_tokens

SETTINGS = {
    "detector.weights": "random",
    "device": "cpu",
    "precision": "float32",
    "views.side_px": 256,
    "views.zoom_width_px": 192,
    "views.zoom_height_px": 64,
    "segmenter.side_px": 168,
    "segmenter.zoom_width_px": 140,
    "segmenter.zoom_height_px": 56,
}
WIDE, TALL = probe_picture((256, 128)), probe_picture((192, 256))


@cache
def _library():
    small = {"num_hidden_layers": 1, "intermediate_size": 64}
    model = random_model("owlvit", vision_config=small, text_config=small)
    processor = transformers.OwlViTImageProcessor()
    encoder = towers(model).vision_model.encoder
    return Library(model, processor, hashed_clip_tokens, "random", lambda: encoder)


@contextmanager
def tiny_models():
    with (
        mock.patch("ovood_ros.pipeline.load_detector", lambda _: Owl(_library())),
        mock.patch("ovood_ros.segmenter.backbone.STAGES", ((0, 1),) * 3),
    ):
        yield


def tiny_config(**settings):
    return load_config("default", None, SETTINGS | settings)


def in_torch(**settings):
    with tiny_models():
        return Pipeline(tiny_config(fast=False, **settings))


def assert_alike(result, expected):
    """The two resize within a grey level of each other, so the results are close and not equal."""
    assert result.faults == expected.faults
    np.testing.assert_allclose(result.anomaly_map, expected.anomaly_map, atol=0.05)
    found, wanted = result.candidates, expected.candidates
    assert len(wanted)
    for row in np.argsort(-wanted.scores)[:3]:
        near = np.abs(found.boxes_xyxy - wanted.boxes_xyxy[row]).max(axis=1) < 3
        same = (found.labels == wanted.labels[row]) & (found.names == wanted.names[row])
        assert (near & same & np.isclose(found.scores, wanted.scores[row], rtol=0.05)).any()
