import torch
from head_inputs import values

from ovood_ros.detectors.protocol import Patches
from ovood_ros.heads.patches import PatchBatch, hidden_states


def view(shift):
    hidden, ones = torch.arange(6.0)[:, None], torch.ones(6)
    return Patches((2, 3), torch.zeros(6, 4), torch.eye(6), shift * ones, 2 * ones, hidden)


def test_a_logit_is_the_cosine_shifted_and_then_scaled_in_each_view():
    logits = PatchBatch.of([view(0), view(-1)]).logits(torch.eye(6)[:1])
    assert logits.shape == (2, 6, 1)
    assert [values(own) for own in logits] == [[2, 0, 0, 0, 0, 0], [0, -2, -2, -2, -2, -2]]


def test_hidden_states_are_laid_out_row_by_row():
    assert hidden_states([view(0)])[..., 0].tolist() == [[[0, 1, 2], [3, 4, 5]]]
