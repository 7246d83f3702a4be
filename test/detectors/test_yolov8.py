import numpy as np
import pytest
import torch
from detectors.parity import (
    CPU,
    EXACT,
    SIZES_WH,
    assert_has,
    assert_reduced_precision_agrees,
    propose,
)
from detectors.yolo_files import need_library, predict, save

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.detectors import yolov8
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.stock import load_stock
from ovood_ros.detectors.yolo_library import random_model
from ovood_ros.errors import ConfigError
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime

RGB = probe_picture((640, 360))


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    need_library()
    path = save(random_model("yolov8n"), tmp_path_factory.mktemp("yolo") / "best.pt")
    return load_config("yolov8", settings={"detector.weights": path, "device": "cpu"})


@pytest.fixture(scope="module")
def detector(config):
    return yolov8.load(config.detector)


@pytest.mark.parametrize("size_wh", SIZES_WH)
def test_anything_is_what_the_library_reports(detector, config, size_wh):
    rgb = probe_picture(size_wh)
    table = predict(config.detector.weights, rgb, iou=1.0)  # Without its NMS.
    for runtime in EXACT.values():
        assert_has(propose(detector, rgb, ["anything"], runtime), 0, rgb, table[:, :4], table[:, 4])


def test_a_model_looks_at_the_size_that_it_was_trained_at(detector, config, tmp_path):
    path = save(detector.model, tmp_path / "small.pt", side_px=400)
    small = yolov8.load(config.detector.model_copy(update={"weights": path}))
    table = predict(path, RGB)
    assert_has(propose(small, RGB, ["anything"]), 0, RGB, table[:, :4], table[:, 4])


def test_the_baseline_is_the_librarys_predict(config):
    ((boxes, scores),) = load_stock(config.detector, ["anything"], CPU)(RGB, 1e-3)
    table = predict(config.detector.weights, RGB)
    assert np.c_[boxes, scores][:5] == pytest.approx(table[:5, :5], abs=1e-2)


def test_a_class_name_scores_that_class(detector, config):
    *_, score, number = predict(config.detector.weights, RGB)[0]
    name, other = (detector.model.names[i % 80] for i in (int(number), int(number) + 1))
    found = propose(detector, RGB, [other, name])
    assert found.scores[1].max() == pytest.approx(score, abs=1e-3)
    assert found.scores[0].max() < score - 1e-3


def test_a_region_is_seen_as_a_frame_of_its_own(detector):
    expected = propose(detector, RGB[40:200, 100:420].copy(), ["dog"], size_wh=(320, 192))
    features = detector.encode_views([View(RGB, (100, 40, 420, 200), (320, 192))])
    (found,) = detector.detect(features, detector.encode_prompts(["dog"]))
    assert np.array_equal(found.boxes_xyxy, expected.boxes_xyxy)
    assert found.boxes_xyxy.max(axis=(0, 1))[2:].tolist() == [1, 1]


def test_the_preset_runs_and_refuses_what_is_no_class(config, detector):
    pipeline = Pipeline(config, detector)
    assert set(pipeline(RGB).candidates.labels) == {"anything"}
    with pytest.raises(ConfigError, match="did you mean 'suitcase'"):
        pipeline.update({"prompts": ["suitcases"]})


def test_bfloat16_agrees_with_float32(detector):
    assert_reduced_precision_agrees(detector, ["anything"], Runtime(CPU, "bfloat16", True))


@pytest.mark.gpu
def test_cuda_graphs_agree_with_float32(detector):
    runtime = Runtime(torch.device("cuda", 0), "float16", True)
    assert_reduced_precision_agrees(detector, ["anything"], runtime)


def test_the_baseline_leaves_torch_its_threads(config):
    before, asked = torch.get_num_threads(), need_library().utils.NUM_THREADS + 1
    torch.set_num_threads(asked)
    try:
        load_stock(config.detector, ["anything"], CPU)(RGB, 0.5)
        assert torch.get_num_threads() == asked
    finally:
        torch.set_num_threads(before)
