import numpy as np
import pytest
from head_inputs import P

from ovood_ros.postprocess.box_voting import is_nested_duplicate, vote

BOX, SHIFTED, FAR = [0, 0, 100, 100], [20, 0, 120, 100], [300, 0, 400, 100]


def voted(boxes, scores, log_weights):
    boxes = np.float32(boxes).reshape(-1, 4)
    return vote(boxes, np.float32(scores), np.float32(log_weights), 0.4, P.voting)


def test_scores_choose_the_objects_and_vote_weights_place_their_edges():
    found = voted([BOX, SHIFTED, FAR], [0.8, 0.6, 0.9], np.log([1, 3, 1]))
    assert found.rows.tolist() == [2, 0]
    np.testing.assert_allclose(found.boxes_xyxy, [FAR, [15, 0, 115, 100]], rtol=1e-5)
    assert found.voters.tolist() == [[False, False, True], [True, True, False]]


def test_a_suppressed_box_that_overlaps_too_little_has_no_vote():
    assert voted([BOX, [40, 0, 140, 100]], [0.9, 0.8], [0, 9]).boxes_xyxy.tolist() == [BOX]


def test_weights_too_small_for_float32_still_vote():
    found = voted([BOX, SHIFTED], [0.9, 0.8], [-200, -200])
    np.testing.assert_allclose(found.boxes_xyxy, [[10, 0, 110, 100]], rtol=1e-5)


def test_no_box_and_a_box_without_area_give_no_object():
    assert voted([], [], []).boxes_xyxy.shape == (0, 4)
    assert voted([[5, 5, 5, 9], FAR], [0.9, 0.1], [0, 0]).rows.tolist() == [1]


@pytest.mark.parametrize(
    ("worse", "expected"),
    [
        ([10, 10, 50, 50], True),
        ([-5, -5, 105, 105], True),
        ([10, 10, 20, 20], False),
        ([-50, -50, 150, 150], False),
        ([80, 10, 120, 50], False),
    ],
    ids=["a part", "little more", "a speck", "far larger", "half outside"],
)
def test_a_worse_box_is_a_duplicate_if_it_shows_a_part_or_little_more(worse, expected):
    assert is_nested_duplicate(np.float32([BOX, worse]), P.voting).tolist() == [False, expected]
