import numpy as np
import pytest

from ovood_ros.geometry.nms import nms
from ovood_ros.prompts.ensemble import best_prompt, weighted_mean

CRATE, NEAR_CRATE, TIRE, DOG = [0, 0, 10, 10], [0, 0, 10, 11], [20, 0, 30, 10], [40, 0, 50, 10]
TWO_PASSES = (
    np.float32([[CRATE, NEAR_CRATE, TIRE], [NEAR_CRATE, DOG, DOG]]),
    np.float32([[0.8, 0.7, 0.5], [0.4, 0.9, 0.1]]),
)


def objects(found):
    found = found[nms(found.boxes_xyxy, found.scores, 0.5)]
    return found.boxes_xyxy.tolist(), pytest.approx(found.scores.tolist()), list(found.labels)


def test_the_mean_pairs_boxes_across_prompts_and_counts_a_missing_one_as_zero():
    found = weighted_mean(*TWO_PASSES, ["a", "b"], np.float32([3, 2]), 0.5, 0.5, 300)
    assert objects(found) == ([CRATE, DOG, TIRE], [0.6 * 0.8 + 0.4 * 0.4, 0.36, 0.3], list("aba"))


def test_under_max_no_prompt_lowers_another():
    found = best_prompt(*TWO_PASSES, ["a", "b"], np.float32([1, 1]))
    assert objects(found) == ([DOG, CRATE, TIRE], [0.9, 0.8, 0.5], list("baa"))
