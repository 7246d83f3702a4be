import gc
import shutil
import weakref

import cv2
import numpy as np
import pytest
import torch
from fakes import blob_config, blob_pipeline, scene

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.detections import Fate
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.errors import ConfigError, FrameError, ModelError
from ovood_ros.frames import Fault, Frame
from ovood_ros.heads.weights import SHIPPED_PATH
from ovood_ros.runtime.device import Runtime

RGB = scene(((10, 20, 50, 60), 0.8), ((100, 90, 130, 120), 0.2), ((200, 90, 230, 120), 0.6, "blue"))


def test_a_weak_box_is_kept_for_ranking_unless_the_papers_way_is_asked_for():
    assert list(blob_pipeline()(RGB).ranked.fates) == [Fate.PUBLISHED, Fate.BELOW_THRESHOLD]
    assert len(blob_pipeline({"rank_below_threshold": False})(RGB).ranked) == 1


def test_text_is_encoded_once_for_each_change():
    pipeline = blob_pipeline()
    before = pipeline.detector.encoded_prompts
    pipeline.update({"prompts": ["blue"]})
    assert [list(pipeline(RGB).hazards.labels) for _ in range(3)] == [["blue"]] * 3
    assert pipeline.detector.encoded_prompts == before + 1


def test_a_new_threshold_encodes_nothing_and_holds_for_road_users_too():
    pipeline = blob_pipeline({"road_users": ["blue"]})
    before = pipeline.detector.encoded_prompts
    assert (len(pipeline(RGB).hazards), len(pipeline(RGB).road_users)) == (1, 1)
    pipeline.update({"threshold": 0.9})
    assert (len(pipeline(RGB).hazards), len(pipeline(RGB).road_users)) == (0, 0)
    assert pipeline.detector.encoded_prompts == before


def test_only_new_prompts_replace_the_scorer_which_is_freed_at_once(default_pipeline, tmp_path):
    file = shutil.copy(SHIPPED_PATH, tmp_path / "mine.safetensors")
    config = changed(default_pipeline.config, {"prompts": [f"learned:{file}"]})
    pipeline = default_pipeline.variant(config)
    scorer = weakref.ref(pipeline._scorer)
    pipeline(RGB)
    file.unlink()
    pipeline.update({"threshold": 0.4})
    assert scorer() is pipeline._scorer
    gc.disable()
    try:
        pipeline.update({"prompts": ["learned:default"]})
        assert scorer() is None
    finally:
        gc.enable()


def test_a_mask_file_is_read_once_and_before_the_model(tmp_path):
    file = tmp_path / "road.png"
    own = {"camera.a.road.source": "mask", "camera.a.road.mask_file": str(file)}
    settings = {"cameras": ["a"], "detector.weights": str(tmp_path / "absent"), **own}
    with pytest.raises(ConfigError, match="mask_file"):
        Pipeline(blob_config(settings))
    cv2.imwrite(str(file), np.full((18, 32), 255, np.uint8))
    pipeline = blob_pipeline(settings)
    file.unlink()
    pipeline.update({"prompts": ["blue"]})
    assert pipeline.stream("a", still=True).masks.road.probability.all()
    assert pipeline.stream().masks.road is None


@pytest.mark.parametrize(
    "values", [{"threshold": 2}, {"nms_iou": 0.9}, {"threshold": 0.1, "prompts": ["on " * 20]}]
)
def test_a_refused_update_changes_nothing(values):
    pipeline = blob_pipeline()
    with pytest.raises(ConfigError):
        pipeline.update(values)
    assert pipeline.config == blob_config()
    assert list(pipeline(RGB).hazards.labels) == ["red"]


@pytest.mark.parametrize("values", [{"threshold": 1.0}, {"prompts": ["red:0.3", "blue:0.2"]}])
def test_settings_under_which_nothing_can_be_published_are_refused(values):
    with pytest.raises(ConfigError, match="would never publish"):
        blob_pipeline(values)
    with pytest.raises(ConfigError, match="would never publish"):
        blob_pipeline().update(values)


def test_a_background_prompt_pulls_down_what_it_describes():
    found = blob_pipeline({"prompts": ["red", "blue", "blue paint:-2"]})(RGB).candidates
    fates = dict(zip(found.raw_scores.round(1).tolist(), found.fates, strict=True))
    assert list(fates.values()).count(Fate.PUBLISHED) == 1
    assert found[found.labels == "blue"].fates.tolist() == [Fate.BACKGROUND]


def test_a_batch_gives_what_its_frames_give_alone():
    pipeline, frames = blob_pipeline(), [RGB, scene(((5, 5, 30, 30), 0.5), size_wh=(90, 160))]
    results = pipeline.process([(pipeline.stream(), Frame(rgb)) for rgb in frames])
    for result, rgb in zip(results, frames, strict=True):
        assert np.array_equal(result.hazards.boxes_xyxy, pipeline(rgb).hazards.boxes_xyxy)


def test_output_that_is_not_finite_never_says_that_the_road_is_clear():
    pipeline = blob_pipeline()
    broken = Proposals(np.zeros((1, 2, 4), np.float32), np.float32([[0, np.nan]]))
    pipeline.detector.detect = lambda features, prompts: [broken]
    result = pipeline(RGB)
    assert result.faults == (Fault.NON_FINITE,) and not result.publishable


@pytest.mark.parametrize("rgb", [RGB / 255, RGB[..., 0], RGB[:4], "road.jpg"])
def test_what_is_no_rgb_frame_is_refused(rgb):
    with pytest.raises(FrameError, match="frame"):
        blob_pipeline()(rgb)


@pytest.mark.parametrize(("device", "batches"), [("cpu", [3]), ("cuda", [1, 1, 2, 2, 3, 3])])
def test_only_graphs_are_warmed_up_for_each_number_of_cameras(device, batches):
    pipeline, seen = blob_pipeline(), []
    pipeline.detector.runtime = Runtime(torch.device(device), fast=True)
    pipeline.process = lambda pairs: seen.append(len(pairs))
    pipeline.warm_up((64, 48), cameras=3)
    assert seen == batches


def test_a_failed_load_leaves_the_garbage_collector_on(tmp_path):
    with pytest.raises(ModelError, match="neither a folder nor a hub name"):
        Pipeline(load_config("default", None, {"detector.weights": str(tmp_path / "none")}))
    assert gc.isenabled()
