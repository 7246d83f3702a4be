"""The `paper_*` presets hold the method of arXiv 2408.11221, and nothing of ours."""

import pytest

from ovood_ros.config import load_config
from ovood_ros.config.keys import to_flat
from ovood_ros.config.loading import preset_names

METHOD = {
    "detector.name": "grounding_dino",
    "detector.weights": "",
    "fast": False,
    "combine": "mean",
    "calibrate": False,
    "road_users": [],
    "threshold": 0.1,
    "rank_below_threshold": False,
    "nms_iou": 0.5,
    "views.side_px": 0,
    "views.zoom": False,
    "views.flip": False,
    "views.rotations_deg": [],
    "road.source": "none",
    "ignore": [],
    "tracking.enabled": False,
}
PRESETS = {
    "paper_road_obstacle": {
        "prompts": ["foreground objects:0.6", "objects on road:0.4"],
        "road.source": "prompt",
        "road.prompt": "road",
        "road.rule": "area",
        "road.min_share": 0.5,
    },
    "paper_road_anomaly": {"prompts": ["animals:0.5", "foreground big objects:0.5"]},
    "paper_lost_and_found": {"prompts": ["objects"]},
    "paper_fishyscapes": {"prompts": ["objects"]},
}


@pytest.mark.parametrize("name", [name for name in preset_names() if name.startswith("paper_")])
def test_a_paper_preset_is_the_papers_method(name):
    expected = METHOD | PRESETS[name]
    values = to_flat(load_config(name))
    assert {key: values[key] for key in expected} == expected


def test_every_dataset_of_the_paper_has_a_preset():
    assert set(PRESETS) <= set(preset_names())
