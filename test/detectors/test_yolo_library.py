import copy
import os
import subprocess
import sys

import pytest
import torch
from detectors.yolo_files import need_library, save

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors import load_detector
from ovood_ros.detectors.yolo_library import build, library, read_model
from ovood_ros.errors import ModelError

FIRST_USE = """
import os, sys, cv2, numpy, torch
from ovood_ros.detectors.yolo_library import build

def watch(event, args):
    installs = event == "subprocess.Popen" and "install" in repr(args[1])
    if installs or event in ("socket.connect", "socket.getaddrinfo"):
        print(event, args, flush=True)
        os._exit(1)

def state():
    from PIL import Image
    functions = torch.save, Image.open
    return cv2.getNumThreads(), functions, numpy.get_printoptions(), os.getenv("OMP_NUM_THREADS")

sys.addaudithook(watch)
cv2.setNumThreads(3)
before = state()
build("yolov8n")
assert state() == before
"""


@pytest.fixture(scope="module")
def untrained():
    need_library()
    return build("yolov8n")


@pytest.fixture
def model(untrained):
    return copy.deepcopy(untrained)


def test_first_use_is_silent_offline_and_leaves_the_process_as_it_was(untrained, tmp_path):
    dropped = ("YOLO_", "ULTRALYTICS_", "OMP_")
    env = {key: value for key, value in os.environ.items() if not key.startswith(dropped)}
    env["HF_ASSETS_CACHE"] = str(tmp_path)
    run = subprocess.run([sys.executable, "-c", FIRST_USE], env=env, capture_output=True, text=True)
    assert (run.returncode, run.stdout) == (0, ""), run.stderr


@pytest.mark.parametrize("name", ["yolov8", "yolo_world"])
def test_without_the_extra_the_message_says_how_to_get_it(name, monkeypatch):
    for module in ("ultralytics", "ultralytics.data.augment"):
        monkeypatch.setitem(sys.modules, module, None)
    library.cache_clear()
    with pytest.raises(ModelError, match=r"pip install '\.\[yolo\]'"):
        load_detector(DetectorConfig(name=name))


def test_a_description_in_the_file_is_never_evaluated(model, tmp_path):
    model.yaml["activation"] = f"open({str(tmp_path / 'ran')!r}, 'w')"
    save(model, tmp_path / "a.pt")
    with pytest.raises(ModelError, match="activation"):
        read_model(tmp_path / "a.pt", world=False)
    assert not (tmp_path / "ran").exists()


def test_a_missing_layer_is_an_error(model, tmp_path):
    del model.model[4].cv2
    save(model, tmp_path / "a.pt")
    with pytest.raises(ModelError, match=r"lacks 5 .* model\.4\.cv2"):
        read_model(tmp_path / "a.pt", world=False)


def test_a_checkpoint_of_the_other_detector_names_its_preset(model, tmp_path):
    save(model, tmp_path / "a.pt")
    with pytest.raises(ModelError, match="try the preset yolov8"):
        read_model(tmp_path / "a.pt", world=True)


def test_a_checkpoint_from_elsewhere_is_refused(untrained, tmp_path):
    torch.save({"model": {"weight": torch.zeros(1)}}, tmp_path / "a.pt")
    with pytest.raises(ModelError, match="is no YOLOv8 checkpoint"):
        read_model(tmp_path / "a.pt", world=False)


def test_a_fine_tuned_model_keeps_its_own_classes(untrained, tmp_path):
    model = build("yolov8n", classes=2)
    model.names = {0: "tyre", 1: "crate"}
    torch.save({"model": None, "ema": model}, tmp_path / "last.pt")
    detector = load_detector(DetectorConfig(name="yolov8", weights=str(tmp_path / "last.pt")))
    assert detector.encode_prompts(["crate", "anything"]).tolist() == [1, 2]
    assert torch.equal(detector.model.model[-1].cv3[0][2].weight, model.model[-1].cv3[0][2].weight)
