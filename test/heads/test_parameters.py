"""The numbers in a weights file shape the scores, and those that make no sense are refused."""

import json
from pathlib import Path

import numpy as np
import pytest
from colour_detector import RED, ColourDetector, street
from safetensors import safe_open
from safetensors.torch import load_file, save_file

from ovood_ros import Pipeline
from ovood_ros.config import load_config
from ovood_ros.errors import ConfigError
from ovood_ros.heads.weights import FILE, read_learned

RELEASED = Path(__file__).parents[1] / "released/version_1"
MISSING = object()


@pytest.fixture
def edited(tmp_path):
    """Writes a small prompt in the current format with one parameter changed."""

    def write(key, value):
        path = tmp_path / "edited.safetensors"
        path.write_bytes(read_learned(str(RELEASED / "prompt.safetensors")).to_bytes())
        with safe_open(path, "pt") as file:
            metadata = json.loads(file.metadata()[FILE.key])
        tensors = {name: tensor.clone() for name, tensor in load_file(path).items()}
        *sections, name = key.split(".")
        section = metadata["parameters"]
        for step in sections:
            section = section[step]
        section[name] = value
        if value is MISSING:
            del section[name]
        save_file(tensors, path, {FILE.key: json.dumps(metadata)})
        return path

    return write


def scores(prompt):
    settings = {"prompts": [f"learned:{prompt}"], "names": "none"}
    config = load_config(file=RELEASED / "stills_run/config.yaml", settings=settings)
    return Pipeline(config, ColourDetector())(street(((40, 70, 70, 100), RED))).candidates.scores


def test_a_prompt_that_is_written_again_in_the_current_format_keeps_its_scores(edited):
    before = scores(RELEASED / "prompt.safetensors")
    assert before[0] > 0.5
    np.testing.assert_array_equal(scores(edited("hazard.sharpness", 1.5)), before)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("hazard.sharpness", 1),
        ("hazard.rule.min_thing_logit", 0),
        ("hazard.prior.tiny_bonus", 5),
        ("road_context.step_patches", 3),
        ("road_smoothing_cells", 9),
    ],
)
def test_a_parameter_that_is_changed_in_the_file_changes_the_scores(edited, key, value):
    before, after = scores(RELEASED / "prompt.safetensors"), scores(edited(key, value))
    assert after[:3] != pytest.approx(before[:3], rel=1e-3)


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("hazard.prior.tiny_bonus", MISSING, "required"),
        ("voting", MISSING, "required"),
        ("hazard.sharpnes", 1, "not permitted"),
        ("hazard.sharpness", "steep", "valid number"),
        ("hazard.sharpness", float("nan"), "finite"),
        ("hazard.sharpness", -1, "greater than 0"),
        ("text.bar_rank", 0, "greater than or equal to 1"),
        ("image.bar_rank", 0, "greater than or equal to 1"),
        ("image.bar_rank", 10**12, "less than"),
        ("text.bar_range", [-2, -3], "lower end comes first"),
        ("box_shape.small_area", [4, 4], "must differ"),
        ("road_smoothing_cells", 2, "odd"),
        ("boxes_per_view", 0, "greater than or equal to 1"),
        ("crops.near_px", 100, "multiple of 32"),
        ("crops.far_px", 400, "less than"),
        ("names.min_share", 0.3, "greater than or equal to 0.5"),
        ("voting.vote_iou", 1, "less than 1"),
        ("road_user_parts.max_part_share", 1.5, "less than or equal to 1"),
    ],
)
def test_a_missing_or_senseless_parameter_is_refused_by_name_in_one_line(edited, key, value, cause):
    with pytest.raises(ConfigError, match=f"parameter {key}: .*{cause}") as refusal:
        read_learned(str(edited(key, value)))
    assert "\n" not in str(refusal.value)
