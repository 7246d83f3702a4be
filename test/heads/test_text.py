import pytest
import torch
from head_inputs import P, batch, features, hazard, sigmoid, values
from torch.nn.functional import normalize

from ovood_ros.heads.text import TextHead
from ovood_ros.heads.vocabulary import VocabularyHead

WORDS = ("cone", "car", "person", "wheel", "pole", "tree", "manhole", "object", "ladder")
"""One word of each of the vocabulary's groups, and one that it lacks."""


def head(prompt, ordinary_logit=-3, calibrate=True):
    """`prompt` gives the share of each word in the prompt's embedding."""
    vocabulary = VocabularyHead([1] * 8, len(WORDS), P.vocabulary)
    vocabulary.embeddings = torch.eye(len(WORDS))[:8]
    embedding = normalize(torch.tensor([[float(prompt.get(word, 0)) for word in WORDS]]))
    ordinary = batch((ordinary_logit * embedding).tolist() * P.text.bar_rank)
    return TextHead(embedding, vocabulary, ordinary, P.text, calibrate)


def box(others=-8, **logits):
    return [logits.get(word, others) for word in WORDS]


def score(prompt, logits, hazard_score=0.0, flat=0, **settings):
    found = head(prompt, **settings)(features([logits], flat=flat), hazard(hazard_score))
    return float(found.scores)


@pytest.mark.parametrize("word", ["manhole", "ladder"])
def test_a_faint_word_that_stands_out_finds_a_flat_box_that_is_no_hazard(word):
    assert score({word: 1}, box(**{word: -3.5}), flat=1) > 0.5


def test_the_same_logit_finds_nothing_where_all_words_fit_as_well():
    assert score({"manhole": 1}, box(-3.5)) < 0.1


def test_a_word_claims_no_hazard_that_an_unlike_word_fits_better():
    assert score({"manhole": 1}, box(cone=-3.5, manhole=-4.5), hazard_score=0.99) < 0.3


def test_a_word_takes_the_score_of_a_small_hazard_that_it_fits_best():
    assert score({"cone": 1}, box(-9, cone=-5.5)) < 0.5
    assert score({"cone": 1}, box(-9, cone=-5.5), hazard_score=0.7) == pytest.approx(0.7)


def test_a_word_that_fits_ordinary_streets_claims_less():
    faint = box(cone=-5.5)
    rare, common = (score({"cone": 1}, faint, 1.0, ordinary_logit=bar) for bar in (-4, -1))
    assert rare > 0.5 > common


def test_a_general_word_takes_the_score_of_any_hazard_and_of_nothing_else():
    cone = box(cone=-3.5, object=-5.5)
    assert score({"object": 1}, cone, hazard_score=0.6) == pytest.approx(0.6)
    assert score({"object": 1}, cone) < 0.1


def test_the_agreement_is_the_cosine_with_the_best_word_or_one_if_the_prompt_leads():
    words = torch.tensor([[box(-20, cone=0)[:8]] * 2]).float()
    agreement = head({"cone": 3, "ladder": 4}).agreement(torch.tensor([[[-20.0], [20.0]]]), words)
    assert values(agreement) == pytest.approx([0.6, 1])


def test_a_prompt_has_asked_for_a_box_if_it_leads_all_things_and_parts():
    boxes = features([box(ladder=0)] * 3, thing=[-1, 0, -1], part=[-1, -1, 0])
    assert values(head({"ladder": 1})(boxes, hazard(0.0)).asked_for) == [True, False, False]


def test_without_calibration_the_score_is_the_detector_s_own():
    boxes = features([box(ladder=-2), box(ladder=1)])
    found = head({"ladder": 1}, calibrate=False)(boxes, hazard(0.9))
    assert values(found.scores) == pytest.approx(sigmoid(-2, 1))
    assert values(found.log_vote_weight) == [-4, 2]
