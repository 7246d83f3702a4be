"""Image prompts and names, on real weights and real frames."""

import shutil

import cv2
import pytest

from bag_tools.datasets import open_dataset
from ovood_ros.config.keys import changed
from ovood_ros.detections import UNKNOWN, Fate
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Frame
from ovood_ros.geometry.boxes import iou
from ovood_ros.scorers.crops import MAX_CROPS


@pytest.fixture(scope="module")
def samples(data):
    return {sample.id: sample for sample in open_dataset(data / "dataset_ObstacleTrack").samples}


@pytest.fixture(scope="module")
def crops(samples, tmp_path_factory):
    """From other frames than the one that is searched."""
    folder = tmp_path_factory.mktemp("crops")
    for name, frame in ("dog", "validation_23"), ("ball", "validation_18"):
        x1, y1, x2, y2 = samples[frame].truth().hazards_xyxy[0].astype(int)
        crop = samples[frame].rgb()[y1 - 8 : y2 + 8, x1 - 8 : x2 + 8, ::-1]
        cv2.imwrite(str(folder / f"{name}.png"), crop)
    return folder


@pytest.fixture(scope="module")
def on_dog(default_pipeline, samples):
    pairs = [(default_pipeline.stream(still=True), Frame(samples["validation_24"].rgb()))]
    features = default_pipeline.encode(pairs)

    def result(**settings):
        pipeline = default_pipeline.variant(changed(default_pipeline.config, settings))
        return pipeline.process(pairs, features)[0]

    return result


def test_a_crop_finds_its_own_kind_at_the_usual_threshold(on_dog, crops, samples):
    found = on_dog(prompts=[f"image:{crops}/dog.png", f"image:{crops}/ball.png", "ladder"]).hazards
    assert found.labels.tolist() == ["image:dog"]
    assert iou(found.boxes_xyxy, samples["validation_24"].truth().hazards_xyxy) > 0.7
    assert not len(on_dog(prompts=[f"image:{crops}/ball.png"]).hazards)


def test_a_folder_scores_as_its_best_crop_times_its_weight(on_dog, crops):
    alone = on_dog(prompts=[f"image:{crops}/dog.png"]).candidates
    folder = on_dog(prompts=[f"image:{crops}:0.5"]).candidates
    assert folder.raw_scores[0] == pytest.approx(alone.raw_scores[0] / 2, rel=1e-3)


@pytest.mark.parametrize("combine", ["max", "mean"])
def test_a_background_crop_takes_away_only_its_own_kind(on_dog, crops, combine):
    def without(name):
        prompts = ["learned:default", "shadow:-1", f"image:{crops}/{name}.png:-1"]
        return on_dog(prompts=prompts, combine=combine)

    assert len(without("ball").hazards) == 1
    result = without("dog")
    assert not len(result.hazards) and Fate.BACKGROUND in result.candidates.fates


def test_a_running_pipeline_encodes_a_crop_once_and_survives_a_bad_one(
    default_pipeline, crops, tmp_path, monkeypatch
):
    pipeline, calls = default_pipeline.variant(default_pipeline.config), []
    encode = pipeline.detector.encode_views
    monkeypatch.setattr(pipeline.detector, "encode_views", lambda v: calls.append(1) or encode(v))
    crop = shutil.copy(crops / "dog.png", tmp_path / "crop.png")
    pipeline.update({"prompts": [f"image:{crop}"]})
    pipeline.update({"threshold": 0.4})
    assert len(calls) == 1
    shutil.copy(crops / "ball.png", crop)
    pipeline.update({"prompts": [f"image:{crop}"]})
    assert len(calls) == 2
    for n in range(MAX_CROPS):
        (tmp_path / f"{n}.png").touch()
    for path, cause in (tmp_path / "0.png", r"0\.png"), (tmp_path, "limit is 64"):
        with pytest.raises(ConfigError, match=cause):
            pipeline.update({"prompts": [f"image:{path}"]})
    assert pipeline.config.prompts == [f"image:{crop}"]


def test_a_hazard_is_named_from_the_chosen_tree_and_scored_the_same(on_dog, tmp_path):
    (tmp_path / "tree.yaml").write_text("alive: [black dog, hen]\nload: [crate]")
    own, usual, unnamed = on_dog(names=f"{tmp_path}/tree.yaml"), on_dog(), on_dog(names="None")
    assert own.hazards.names.tolist() == ["alive > black dog"]
    (tmp_path / "other.yaml").write_text("alive: [boar]")
    assert on_dog(names=f"{tmp_path}/other.yaml").hazards.names.tolist() == [UNKNOWN]
    assert usual.hazards.names[0].startswith("animal > pet")
    assert not any(unnamed.candidates.names)
    assert unnamed.candidates.scores.tolist() == usual.candidates.scores.tolist()
