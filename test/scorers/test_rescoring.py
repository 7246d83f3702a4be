"""A fitted prompt in the pipeline. The detector is a fake, and the segmenter's map is made up."""

from dataclasses import replace

import numpy as np
import pytest
from colour_detector import GREEN, RED, ColourDetector, street

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.config.keys import changed
from ovood_ros.errors import ConfigError
from ovood_ros.frames import Frame, Segmentation
from ovood_ros.geometry.boxes import iou
from ovood_ros.heads.correction import Correction, CorrectionParameters
from ovood_ros.heads.weights import read_learned
from ovood_ros.scorers.rescoring import describe

HOLE, DOG = np.float32([[140, 90, 160, 106]]), np.float32([[40, 70, 70, 100]])
"""Only the segmenter sees the hole."""
FRAME = Frame(street(((40, 70, 70, 100), RED), ((190, 50, 240, 90), GREEN)))
SMALL = {"device": "cpu", "fast": False, "precision": "float32", "names": "none"}
SMALL |= {"views.side_px": 256, "views.zoom": False, "health.enabled": False}
SMALL |= {"segmenter.backbone": "random", "segmenter.side_px": 112, "segmenter.zoom_shares": []}


@pytest.fixture(scope="module")
def pipeline():
    return Pipeline(load_config(settings=SMALL), ColourDetector(512, 768, "random"))


@pytest.fixture(scope="module")
def features(pipeline):
    [encoded] = pipeline.encode([(pipeline.stream(still=True), FRAME)])
    logits, road = np.full((128, 256), -9, np.float32), np.ones((16, 32), np.float32)
    logits[90:106, 140:160] = logits[70:100, 40:70] = 6
    return replace(encoded, segmentation=Segmentation(logits, logits, road, 0 * road))


@pytest.fixture(scope="module")
def mine(features, tmp_path_factory):
    """It lowers the hole's logit by 5."""
    p = CorrectionParameters(
        sign=-1, appearance_scale=0.4, size_scale=1, place_scale=0.1, dead_zone=0.3
    )
    correction = Correction(describe(features, HOLE), np.float32([5.3]), p)
    return written(tmp_path_factory.mktemp("prompts") / "mine", corrections=[correction])


def written(path, **parts):
    path.write_bytes(replace(read_learned("default"), replaces_shipped=True, **parts).to_bytes())
    return f"learned:{path}"


def run(pipeline, features, *prompts, **keys):
    own = pipeline.variant(changed(pipeline.config, {"prompts": list(prompts), **keys}))
    return own.process([(own.stream(still=True), FRAME)], [features])[0]


def at(result, box):
    found = result.candidates
    return found[iou(found.boxes_xyxy, box)[:, 0] > 0.5].best_first(1)


def test_a_fitted_prompt_keeps_the_segmenter_and_can_remove_what_only_that_sees(
    pipeline, features, mine
):
    before, after = (run(pipeline, features, prompt) for prompt in ("learned:default", mine))
    assert at(after, HOLE).raw_scores < at(before, HOLE).raw_scores / 10
    assert at(after, DOG).raw_scores == at(before, DOG).raw_scores > 0.1
    assert at(after, DOG).labels == ["learned:mine"] and at(after, DOG).masks[0].all()


def test_listed_beside_the_default_it_takes_its_place(pipeline, features, mine):
    alone, both = run(pipeline, features, mine), run(pipeline, features, "learned:default", mine)
    assert both.candidates.scores.tolist() == alone.candidates.scores.tolist()


def test_the_weight_applies_last_and_other_prompts_keep_their_scores(pipeline, features, mine):
    plain, halved = (run(pipeline, features, prompt) for prompt in (mine, f"{mine}:0.6"))
    assert halved.candidates.raw_scores == pytest.approx(0.6 * plain.candidates.raw_scores)
    word, both = run(pipeline, features, "car"), run(pipeline, features, mine, "car")
    car = np.float32([[190, 50, 240, 90]])
    assert at(both, car).labels == ["car"] and at(both, car).raw_scores == at(word, car).raw_scores


def test_the_corrections_apply_without_the_segmenter_too(pipeline, features, tmp_path):
    p = CorrectionParameters(
        sign=1, appearance_scale=0.4, size_scale=1, place_scale=None, dead_zone=0
    )
    raising = Correction(describe(features, DOG), np.float32([1]), p)
    prompts = "learned:default", written(tmp_path / "more", corrections=[raising])
    before, after = (
        run(pipeline, features, own, **{"segmenter.enabled": False}) for own in prompts
    )
    assert at(after, DOG).raw_scores > at(before, DOG).raw_scores


def test_prompts_that_would_undo_a_fit_are_refused(pipeline, features, mine, tmp_path):
    with pytest.raises(ConfigError, match="undo each other"):
        run(pipeline, features, mine, written(tmp_path / "yours"))
    with pytest.raises(ConfigError, match="combine=max"):
        run(pipeline, features, mine, combine="mean")


def test_a_correction_of_another_width_is_refused_on_loading(mine, tmp_path):
    [correction] = read_learned(mine.removeprefix("learned:")).corrections
    written(tmp_path / "bad", corrections=[replace(correction, support=correction.support[:, 1:])])
    with pytest.raises(ConfigError, match="does not match"):
        read_learned(str(tmp_path / "bad"))
