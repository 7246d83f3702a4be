import pytest
import torch

from ovood_ros.detectors.closed_set import COCO_SLOTS, ClosedSet, with_anything
from ovood_ros.errors import ConfigError


def test_names_match_in_any_case_and_with_underscores():
    classes = ClosedSet(["Traffic_Cone", "tyre"])
    assert classes.columns(["TYRE", "traffic cone", "traffic_cone"]) == [1, 0, 0]


def test_anything_is_the_best_of_all_classes():
    scores = with_anything(torch.tensor([[0.25, 0.5], [0.75, 0.0]]))
    assert scores[:, ClosedSet(["a", "b"]).columns(["Anything"])].tolist() == [[0.5], [0.75]]


@pytest.mark.parametrize(
    ("prompt", "advice"), [("dogs", "did you mean 'dog'"), ("N/A", "anything"), ("xqzw", "zebra")]
)
def test_another_prompt_is_refused_with_advice(prompt, advice):
    with pytest.raises(ConfigError, match=advice):
        ClosedSet(COCO_SLOTS).columns([prompt])
