"""For whoever has the weights: `ovood fetch --preset NAME`, then run this with `-m weights`."""

import numpy as np
import pytest
from detectors.parity import CPU, EXACT, assert_has, propose

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.stock import load_stock
from ovood_ros.errors import ModelError
from ovood_ros.geometry.boxes import iou
from ovood_ros.wire.images import read_image

pytestmark = [pytest.mark.weights, pytest.mark.accept]


@pytest.fixture(scope="module", params=["detr", "mdetr", "yolo_world", "yolov8"])
def loaded(request):
    config = load_config(request.param, settings={"road.source": "none"})
    try:
        return config, load_detector(config.detector)
    except ModelError as error:
        pytest.skip(str(error))


@pytest.fixture(scope="module")
def rgb(data):
    return read_image(data / "highway_stills" / "test1.jpg")


def test_float32_matches_the_library(loaded, rgb):
    config, detector = loaded
    ((boxes, scores),) = load_stock(config.detector, config.prompts[:1], CPU)(rgb, 1e-3)
    for runtime in EXACT.values():
        assert_has(propose(detector, rgb, config.prompts[:1], runtime), 0, rgb, boxes, scores)


def test_the_fast_path_finds_both_cars(loaded, rgb):
    pipeline = Pipeline(*loaded)
    pipeline.update({"prompts": ["car"]})
    cars = np.array([[815, 410, 943, 493], [1052, 405, 1269, 503]], np.float32)
    assert pipeline.fallback == ""
    assert iou(cars, pipeline(rgb).hazards.boxes_xyxy).max(axis=1).min() > 0.6
