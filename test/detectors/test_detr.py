import json
import shutil

import pytest
import torch
from detectors.parity import (
    CPU,
    EXACT,
    SIZES_WH,
    assert_has,
    assert_reduced_precision_agrees,
    propose,
    watch_network,
)
from safetensors.torch import load_file, save_file
from transformers import DetrImageProcessor

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import detr
from ovood_ros.detectors.check import probe_picture
from ovood_ros.detectors.stock import load_stock
from ovood_ros.errors import ConfigError, ModelError
from ovood_ros.runtime.device import Runtime
from ovood_ros.wire.images import read_image


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("detr")
    sizes = {"encoder_layers": 2, "decoder_layers": 2, "d_model": 64, "backbone": "resnet18"}
    detr.random_model(**sizes).save_pretrained(folder)
    DetrImageProcessor(size={"shortest_edge": 200, "longest_edge": 333}).save_pretrained(folder)
    return folder


def config_of(folder):
    return DetectorConfig(name="detr", weights=str(folder))


@pytest.fixture(scope="module")
def detector(folder):
    return detr.load(config_of(folder))


@pytest.mark.parametrize("runtime", EXACT.values(), ids=EXACT)
def test_anything_is_what_the_library_reports(detector, folder, runtime):
    stock = load_stock(config_of(folder), ["anything"], CPU)
    for rgb in map(probe_picture, SIZES_WH):
        assert_has(propose(detector, rgb, ["anything"], runtime), 0, rgb, *stock(rgb, 0)[0])


def test_a_class_name_scores_that_class(detector):
    rgb = probe_picture((640, 360))
    found = propose(detector, rgb, ["dog", "person"])
    logits = detector.model(**detector.processor(images=rgb, return_tensors="pt")).logits[0]
    assert found.scores == pytest.approx(logits.softmax(-1)[:, [18, 1]].T.numpy(), rel=1e-3)


def test_bfloat16_agrees_with_float32(detector):
    assert_reduced_precision_agrees(detector, ["anything"], Runtime(CPU, "bfloat16", True))


@pytest.mark.gpu
def test_cuda_graphs_agree_with_float32(detector):
    runtime = Runtime(torch.device("cuda", 0), "float16", True)
    assert_reduced_precision_agrees(detector, ["anything"], runtime)


def test_a_missing_tensor_is_an_error(folder, tmp_path):
    shutil.copy(folder / "config.json", tmp_path)
    tensors = load_file(folder / "model.safetensors")
    del tensors["class_labels_classifier.weight"]
    save_file(tensors, tmp_path / "model.safetensors")
    with pytest.raises(ModelError, match=r"lacks 1 tensors.*class_labels_classifier"):
        detr.load(config_of(tmp_path))


def test_a_folder_from_transformers_4_loads_without_a_network(folder, tmp_path, monkeypatch):
    shutil.copy(folder / "model.safetensors", tmp_path)
    config = json.loads((folder / "config.json").read_text())
    config |= {"backbone": "resnet18", "backbone_config": None, "use_timm_backbone": True}
    config |= {"backbone_kwargs": {"in_chans": 3, "out_indices": [1, 2, 3, 4]}}
    (tmp_path / "config.json").write_text(json.dumps(config | {"use_pretrained_backbone": True}))
    attempts = watch_network(monkeypatch)
    assert detr.load(config_of(tmp_path)).revision.startswith("sha256:")
    assert not attempts


def test_another_preprocessing_is_refused(folder, tmp_path):
    shutil.copytree(folder, tmp_path, dirs_exist_ok=True)
    DetrImageProcessor(image_mean=[0.5] * 3).save_pretrained(tmp_path)
    with pytest.raises(ModelError, match="preprocessing that is not supported"):
        detr.load(config_of(tmp_path))


@pytest.fixture(scope="module")
def published(require):
    try:
        return detr.load(DetectorConfig(name="detr"))
    except ModelError as error:
        require(str(error))


@pytest.mark.weights
def test_the_preset_finds_the_cars_of_a_highway(published, data):
    rgb = read_image(data / "highway_stills" / "test1.jpg")
    config = load_config("detr", settings={"prompts": ["car", "dog"], "views.side_px": 640})
    hazards = Pipeline(config, published)(rgb).hazards
    assert len(hazards) >= 2
    assert set(hazards.labels) == {"car"}


@pytest.mark.weights
def test_a_class_that_coco_never_labels_is_refused(published):
    assert "hat" in published.model.config.label2id
    with pytest.raises(ConfigError, match="not 'hat'"):
        published.encode_prompts(["hat"])
