import torch
from head_inputs import P, batch, values
from pytest import approx

from ovood_ros.heads.background import BackgroundHead

WORD, NO_WORDS = torch.eye(1), torch.zeros(0, 1)


def factors(logits, weights, own_logit=0.0, words=WORD, crops=()):
    head = BackgroundHead(words, crops, torch.tensor(weights), P.background)
    found = head(batch(logits), torch.full((1, len(logits)), own_logit))
    return approx(values(found.factor), abs=1e-3)


def test_without_background_prompts_a_box_keeps_its_score():
    assert factors([[9]], [], words=NO_WORDS) == [1]


def test_a_word_halves_the_score_at_the_margin_and_takes_all_of_it_when_it_leads():
    assert factors([[-9], [-1], [4]], [1.0]) == [1, 0.5, 0]


def test_a_word_that_hardly_fits_takes_nothing_although_it_leads():
    assert factors([[-10]], [1.0], own_logit=-15.0) == [1]


def test_the_weight_limits_what_a_word_takes_and_the_score_never_turns_negative():
    assert factors([[9]], [0.3]) == [0.7]
    assert factors([[9]], [3.0]) == [0]


def test_a_crop_takes_from_similar_boxes_by_its_own_weight():
    crop = torch.tensor([[[0.0, 1], [0, 1]]])
    found = factors([[-9, 0.9], [-9, 0.1], [9, 0.9]], [0.8, 0.4], 0.0, torch.eye(2)[:1], [crop])
    assert found == [0.6, 1, 0.2]
