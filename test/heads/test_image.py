import pytest
import torch
from head_inputs import P, batch, features, hazard, sigmoid, values

from ovood_ros.heads.hazard import Hazard
from ovood_ros.heads.image import CropSimilarity, EncodedCrops, ImageHead


def scores(boxes, ordinary_cosines=(0,), hazard_score=0.5):
    """For one crop. A box's one-number embedding is its cosine with that crop."""
    crop = EncodedCrops(torch.ones(1, 2, 1), torch.zeros(1))
    head = ImageHead([crop], batch([[c] for c in ordinary_cosines]), P.image)
    return values(head(boxes, hazard(hazard_score)).scores)


@pytest.mark.parametrize(
    ("ordinary_cosines", "bar"),
    [([1, 1, 1, 0.6, 0], 0.6), ([0.1] * 5, 0.4), ([0.9] * 5, 0.75), ([0.9], 0.4)],
    ids=["fourth highest", "unusual crop", "crop of a car", "too few patches"],
)
def test_a_crop_scores_a_half_at_the_cosine_that_ordinary_patches_seldom_reach(
    ordinary_cosines, bar
):
    found = scores(features([[bar], [bar + 0.08]]), ordinary_cosines)
    assert found == pytest.approx(sigmoid(0, 2), abs=1e-4)


def test_an_ordinary_word_that_fits_well_raises_the_bar():
    found = scores(features([[0.4]] * 2, ordinary=[-1.5, -0.5]))
    assert found == pytest.approx(sigmoid(0, -2), abs=1e-4)


def test_the_learned_prompt_can_lower_the_score_but_not_raise_it():
    assert scores(features([[0.4]]), hazard_score=0.01)[0] < 0.2
    assert scores(features([[0.4]]), hazard_score=0.99) == pytest.approx([0.5], abs=1e-4)


def test_a_better_box_gains_and_a_poor_one_loses_only_so_much():
    p = P.image.model_copy(update={"quality_weight": 0.5, "usual_quality": -5, "min_quality": -4})
    head = ImageHead([EncodedCrops(torch.ones(1, 2, 1), torch.zeros(1))], batch([[0]]), p)
    votes = Hazard(torch.full((1, 4), 0.5), torch.tensor([[-3.0, -5, -9, -30]]))
    found = head(features([[0.4]] * 4), votes)
    assert values(found.scores) == pytest.approx(sigmoid(2, 0, -4, -4), abs=1e-4)


def test_a_box_is_held_against_the_shape_of_each_crop_in_turn():
    square, wide = (EncodedCrops(torch.ones(1, 2, 1), torch.tensor([a])) for a in (0.0, 1.0))
    both = EncodedCrops(torch.ones(2, 2, 1), torch.tensor([1.0, 0.0]))
    p = P.image.model_copy(update={"aspect_weight": 0.5})
    found = ImageHead([square, wide, both], batch([[0]]), p)(features([[0.4]]), hazard(0.5))
    assert values(found.scores) == pytest.approx(sigmoid(0, -1, 0), abs=1e-4)


def test_each_prompt_answers_with_the_most_similar_of_its_own_crops():
    crops = torch.eye(3)[:, None].expand(3, 2, 3)
    similarity = CropSimilarity([crops[:2], crops[2:]], torch.full((3, 2), 0.5), 10)
    assert values(similarity(batch([[0.1, 0.9, 0.3]]))) == pytest.approx([4, -2], abs=1e-5)
