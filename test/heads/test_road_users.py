import torch
from head_inputs import P, features, sigmoid, values
from pytest import approx

from ovood_ros.heads.road_users import RoadUserHead, RoadUserPartHead


def users(logits, **fields):
    return RoadUserHead(torch.eye(2), P.road_users)(features(logits, **fields))


def shares(**fields):
    return float(RoadUserPartHead(P.road_user_parts)(features([[0]], **fields).words).share)


def test_the_best_word_gives_the_kind_the_score_and_the_vote():
    found = users([[-3.5, -9], [-9, -2.5]])
    assert values(found.kind) == [0, 1]
    assert values(found.score) == approx(sigmoid(0, 2))
    assert values(found.log_vote_weight) == [-7, -5]


def test_a_road_user_must_lead_things_and_scenery_but_not_other_traffic():
    found = users([[0, -9]] * 3, thing=[1, -9, -9], scenery=[-9, 1, -9], traffic=[-9, -9, 1])
    assert values(found.score > 0.5) == [False, False, True]


def test_a_bicycle_that_is_painted_on_the_road_needs_a_higher_logit():
    assert values(users([[-3, -9]] * 2, flat=[0, 1]).score) == approx(sigmoid(1, -1))


def test_a_road_user_takes_most_from_a_part_and_nothing_from_a_clear_thing():
    assert shares(thing=-3, part=0) == approx(0.9, abs=0.01)
    assert shares(thing=3, part=-3) < 0.01


def test_an_unclear_box_inside_a_road_user_keeps_over_half_of_its_score():
    assert 0.4 < shares(thing=-9, part=-9) < 0.5
