import torch
from head_inputs import P, batch, values
from pytest import approx

from ovood_ros.heads.background import BackgroundHead
from ovood_ros.heads.learned import LearnedHeads
from ovood_ros.heads.outputs import APPEARANCE_WIDTH, RoadMaps, ScoredBoxes
from ovood_ros.heads.road_users import RoadUserHead
from ovood_ros.heads.stack import HeadStack
from ovood_ros.heads.text import TextHead

WORDS = ("dog", "car", "person", "wheel", "pole", "tree", "road", "object", "ladder")
EMBEDDINGS = torch.eye(len(WORDS))
SHOWN = ("dog", "ladder", "car", "road")
"""What the four boxes of the view show, from left to right."""


def run(weights=(1, 1), mean=False, learned_prompts=1, boxes_per_view=64, spoil=lambda _: None):
    """For a learned prompt and the word "ladder". Gives each group's boxes and their fields."""
    heads = LearnedHeads(P.model_copy(update={"boxes_per_view": boxes_per_view}), [1] * 8, 9, 1)
    for parameter in heads.requires_grad_(False).parameters():
        parameter.zero_()
    heads.vocabulary.embeddings = EMBEDDINGS[:8]
    heads.hazard.linear.bias[:] = torch.tensor([-6, 20])
    ordinary = batch([[-1] * len(WORDS)] * P.text.bar_rank)
    stack = HeadStack(
        learned=[heads],
        text=TextHead(EMBEDDINGS[8:], heads.vocabulary, ordinary, P.text, calibrate=True),
        image=None,
        background=BackgroundHead(EMBEDDINGS[:0], [], torch.zeros(0), P.background),
        road_users=RoadUserHead(EMBEDDINGS[[2, 1]], P.road_users),
        names=None,
        weights=torch.tensor(weights).float(),
        learned_prompts=learned_prompts,
        mean=mean,
    )
    patches = batch([[1 if w == own else -9 for w in WORDS] for own in SHOWN], grid_hw=(1, 4))
    spoil(patches)
    road = torch.ones(1, 1, 4, 16)
    [tables] = stack(patches, RoadMaps(road, road))
    return {
        group: (table[:, :4], ScoredBoxes(*table[:, 4:-APPEARANCE_WIDTH].T))
        for group, table in zip(stack.groups, tables, strict=True)
    }


def winners(groups):
    return {
        group: (SHOWN[round(4 * float(boxes[0, 0]))], int(fields.label[0]))
        for group, (boxes, fields) in groups.items()
    }


def test_each_kind_of_prompt_ranks_its_own_boxes_and_labels_count_across_kinds():
    assert winners(run()) == {
        "learned": ("dog", 0),
        "text": ("ladder", 1),
        "road users": ("car", 1),
    }


def test_a_text_prompt_alone_uses_the_learned_heads_but_not_their_boxes():
    assert winners(run([1], learned_prompts=0)) == {"text": ("ladder", 0), "road users": ("car", 1)}


def test_a_weight_scales_its_prompt_s_scores_up_to_one():
    groups = run([0.5, 3])
    assert [float(groups[kind][1].score[0]) for kind in ("learned", "text")] == approx(
        [0.5, 1], abs=0.01
    )


def test_the_mean_ranks_all_prompts_together_by_their_weights():
    groups = run([1, 3], mean=True)
    assert list(groups) == ["learned", "road users"]
    _, fields = groups["learned"]
    assert values(fields.score) == approx([0.75, 0.25, 0, 0], abs=0.01)
    assert values(fields.label[:2]) == [1, 0]


def test_a_road_user_takes_nothing_from_a_box_that_a_word_has_asked_for():
    boxes, fields = run()["text"]
    assert fields.road_user_share[0] == 0 < fields.road_user_share[boxes[:, 0] == 0.5]


def test_only_the_best_boxes_leave_and_they_are_cut_to_the_view():
    groups = run(boxes_per_view=1, spoil=lambda patches: patches.boxes_xyxy[0, 0, 0].fill_(-0.1))
    assert values(groups["learned"][0]) == approx([0, 0.5, 0.25, 0.7])


def test_a_nan_in_any_patch_shows_in_every_box_that_leaves():
    groups = run(spoil=lambda patches: patches.logit_shift[0, 3].fill_(torch.nan))
    assert all(fields.score.isnan().all() for _, fields in groups.values())
