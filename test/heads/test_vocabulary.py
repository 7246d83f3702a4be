import torch
from head_inputs import P, batch, values

from ovood_ros.heads.box_shape import BoxShapeHead
from ovood_ros.heads.vocabulary import GROUPS, VocabularyHead, shipped_words

WORDS = ("dog", "crate", "car", "person", "wheel", "pole", "tree", "asphalt", "object")
UPRIGHT, LYING = [0, 0, 0.1, 0.3], [0, 0, 0.3, 0.1]


def match(box=UPRIGHT, **logits):
    head = VocabularyHead([2, 1, 1, 1, 1, 1, 1, 1], len(WORDS), P.vocabulary)
    head.embeddings = torch.eye(len(WORDS))
    patches = batch([[logits.get(word, -9) for word in WORDS]], [box])
    return head(patches, BoxShapeHead(P.box_shape)(patches))


def test_each_group_answers_with_its_best_word():
    found = match(dog=-3, crate=-1, car=-2, wheel=-4, tree=-5)
    assert values(found.groups) == [-1, -2, -9, -4, -9, -5, -9, -9]
    assert [float(field) for field in found[1:]] == [-1, -1, -2, -4, -5, -2]


def test_traffic_and_scenery_are_ordinary_but_a_wheel_and_a_vague_object_are_not():
    ordinary = [word for word in WORDS if match(**{word: 0}).ordinary == 0]
    assert ordinary == ["car", "person", "pole", "tree", "asphalt"]


def test_a_person_is_ordinary_only_upright_but_a_car_in_any_shape():
    assert [float(match(box, person=0).ordinary) for box in (UPRIGHT, LYING)] == [0, -4]
    assert match(LYING, car=0).ordinary == 0


def test_a_kind_of_thing_can_be_left_out_of_the_shipped_words():
    whole, fewer = shipped_words(), shipped_words(without=["animal"])
    assert "dog" in whole[0] and "dog" not in fewer[0]
    assert fewer[0] and fewer[1:] == whole[1:] and len(whole) == len(GROUPS)
