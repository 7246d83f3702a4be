import pytest
import torch
from head_inputs import P, features, values

from ovood_ros.heads.hazard import FEATURES, HazardHead
from ovood_ros.heads.vocabulary import GROUPS

VAGUE = {"thing": -8, "ordinary": -12}
"""No word fits well enough for the rule, so the network and its prior decide."""


def head():
    """The network passes an embedding on as its two logits: of a hazard, and of a tight box."""
    made = HazardHead(2, P.hazard).requires_grad_(False)
    for parameter in made.parameters():
        parameter.zero_()
    made.embedding.weight[:] = torch.eye(2)
    return made


def score(logit=0, tight=20, **fields):
    return float(head()(features([[logit, tight]], **fields)).score)


def test_either_the_network_or_a_clear_word_makes_a_hazard():
    assert score(4, **VAGUE) > 0.95
    assert score(-4, thing=0, ordinary=-12) > 0.95
    assert score(-4, **VAGUE) < 0.05


def test_a_word_for_a_thing_counts_only_if_it_leads_the_ordinary_words():
    assert score(-4, thing=0, ordinary=1) < 0.05


@pytest.mark.parametrize(
    "against", [{"flat": 1}, {"post": 1}, {"enclosure": -2}, {"traffic": -8}, {"ordinary": -6}]
)
def test_shadows_posts_verges_traffic_and_scenery_score_lower(against):
    assert score(**VAGUE | against) < score(**VAGUE) - 0.1


def test_a_tiny_box_gains_and_is_not_held_against_traffic():
    assert score(**VAGUE, tiny=1, traffic=-6) == pytest.approx(score(**VAGUE, tiny=1))
    assert score(**VAGUE, tiny=1) > score(**VAGUE) + 0.1


def test_a_loose_box_loses_a_little_of_its_score_and_most_of_its_vote():
    found = head()(features([[20, 20], [20, 0]], **VAGUE, best=0))
    assert values(found.log_vote_weight.exp()) == pytest.approx([1, 1 / 8], abs=1e-4)
    assert 0.9 < found.score[0, 1] < 0.99 < found.score[0, 0]


def test_the_offset_moves_the_score_that_counts_as_a_half():
    made, boxes = head(), features([[1, 20]], **VAGUE)
    made.offset += made(boxes).score.logit().item()
    assert float(made(boxes).score) == pytest.approx(0.5, abs=1e-5)


def test_a_box_knows_how_much_better_a_word_fits_a_box_that_overlaps_it():
    boxes = features([[0, 0]] * 3, best=[-5, -2, 0])
    boxes.batch.boxes_xyxy[:] = torch.tensor([[0, 0, 0.4, 1], [0, 0, 0.5, 1], [0.3, 0, 1, 1]])
    columns = head().features(boxes)
    assert columns.shape == (1, 3, FEATURES)
    assert values(columns[..., len(GROUPS) + 1]) == [3, 0, 0]
