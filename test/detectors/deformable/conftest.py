"""Small models, saved by their library and loaded as a user's are."""

import pytest
from detectors.deformable import tiny

from ovood_ros.config import load_config
from ovood_ros.detectors import load_detector


@pytest.fixture(scope="package", params=["grounding_dino", "omdet_turbo"])
def original(request):
    return request.param, *getattr(tiny, request.param)()


@pytest.fixture(scope="package")
def config(original, tmp_path_factory):
    name, *parts = original
    folder = tmp_path_factory.mktemp(name)
    for part in parts:
        part.save_pretrained(folder)
    settings = {"detector.weights": str(folder), "device": "cpu", "precision": "float32"}
    return load_config(name, settings=settings)


@pytest.fixture(scope="package")
def detector(config):
    return load_detector(config.detector)
