import pytest
import torch
from head_inputs import P, batch, features, hazard, sigmoid, values

from ovood_ros.heads.text import TextHead


def match(boxes, ordinary_logits=(-9,), hazard_score=0.0, calibrate=True):
    """For one prompt, which has these logits on the stored ordinary patches."""
    ordinary = batch([[logit] for logit in ordinary_logits])
    return TextHead(torch.eye(1), ordinary, P.text, calibrate)(boxes, hazard(hazard_score))


@pytest.mark.parametrize(
    ("ordinary_logits", "bar"),
    [([0, 0, 0, -3, -9], -3), ([-9] * 5, -3.2), ([0] * 5, -2.5), ([0], -3.2)],
    ids=["fourth highest", "rare word", "common word", "too few patches"],
)
def test_a_word_scores_a_half_at_the_logit_that_ordinary_patches_seldom_reach(ordinary_logits, bar):
    found = match(features([[bar], [bar + 1]]), ordinary_logits)
    assert values(found.scores) == pytest.approx(sigmoid(0, 2), abs=1e-5)


def test_a_better_ordinary_word_and_a_flat_box_raise_the_bar():
    found = match(features([[-1], [-2.2]], ordinary=[0, -9], flat=[0, 1]))
    assert values(found.scores) == pytest.approx([0.5, 0.5], abs=1e-5)


def test_a_faint_word_takes_the_hazard_score_only_if_it_is_among_the_best_words():
    among, behind = values(match(features([[-6], [-6]], best=[-6, 0]), hazard_score=0.8).scores)
    assert among == pytest.approx(0.8) and behind < 0.01


def test_a_prompt_has_asked_for_a_box_if_it_leads_all_things_and_parts():
    found = match(features([[0]] * 3, thing=[-1, 0, -1], part=[-1, -1, 0]))
    assert values(found.asked_for) == [True, False, False]


def test_without_calibration_the_score_is_the_detector_s_own():
    found = match(features([[-2], [1]], ordinary=5), hazard_score=0.9, calibrate=False)
    assert values(found.scores) == pytest.approx(sigmoid(-2, 1))
    assert values(found.log_vote_weight) == [-4, 2]
