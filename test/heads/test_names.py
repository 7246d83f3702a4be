import pytest
import torch
from head_inputs import P, features

from ovood_ros.heads.names import NameHead

SPANS = {"animal": (0, 2), "dog": (0, 1), "cow": (1, 2), "box": (2, 3)}


def name(logits, things_are_rivals=False, **words):
    """`logits` are those of dog, cow and box."""
    head = NameHead(torch.eye(3), torch.tensor(list(SPANS.values())), P.names, things_are_rivals)
    return ["unknown", *SPANS][int(head(features([logits], **words)).row)]


@pytest.mark.parametrize(
    ("logits", "expected"),
    [
        ([0, -3, -3], "dog"),
        ([-3, -3, 0], "box"),
        ([0, 0, -3], "animal"),
        ([0, -3, 0], "unknown"),
        ([-6, -9, -9], "unknown"),
    ],
)
def test_a_box_gets_the_finest_name_that_is_sure(logits, expected):
    assert name(logits) == expected


def test_a_box_that_an_ordinary_word_fits_far_better_is_unknown():
    assert [name([-2, -9, -9], ordinary=logit) for logit in (-2, 0)] == ["dog", "unknown"]


def test_a_thing_outside_the_user_s_tree_does_not_get_the_nearest_name():
    assert [name([-2, -9, -9], own, thing=0) for own in (False, True)] == ["dog", "unknown"]
