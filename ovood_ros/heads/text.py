"""Does a text prompt describe this box? The score is on the scale of the learned prompt.

The detector's own scores differ from word to word, so each word gets its own bar: the logit that it
seldom reaches on ordinary things.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.heads.hazard import BoxFeatures, Hazard
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.parameters import Parameters, Positive, Range, Rank


class TextParameters(Parameters):
    bar_rank: Rank
    """A word's bar is its logit on the stored ordinary patch of this rank, counted from the top."""
    bar_range: Range
    """The lower end keeps a rare word from firing on noise. The upper end lets a word that many
    ordinary patches resemble, such as "car", fire at all."""
    ordinary_margin: float
    """The bar is at least the logit of the best ordinary word, less this."""
    flat_penalty: float
    best_word_margin: float
    """A prompt within this of the box's best word takes over the learned prompt's score."""
    sharpness: Positive
    asked_for_lead: float
    """A prompt that leads all things and parts by this has asked for what it finds, so a road user
    does not lower its score: whoever asks for "person" gets people as hazards."""
    uncalibrated_vote_exponent: float
    """Without `calibrate`, a box's vote weight is its odds to this power."""


class TextMatch(NamedTuple):
    scores: Tensor
    """(B, N, P) in 0..1."""
    best_logit: Tensor
    """(B, N) of the prompt that fits best."""
    log_vote_weight: Tensor
    """(B, N)"""
    asked_for: Tensor
    """(B, N) of booleans: see `TextParameters.asked_for_lead`."""


class TextHead(nn.Module):
    prompts: Tensor
    bars: Tensor

    def __init__(
        self, prompts: Tensor, ordinary: PatchBatch, parameters: TextParameters, calibrate: bool
    ) -> None:
        """`prompts` is (P, D), and `ordinary` holds patches of hazard-free frames."""
        super().__init__()
        self.p, self.calibrate = parameters, calibrate
        rank, (lowest, highest) = parameters.bar_rank, parameters.bar_range
        logits = pad(ordinary.logits(prompts)[0].T, (0, rank), value=lowest)
        self.register_buffer("prompts", prompts)
        self.register_buffer("bars", logits.topk(rank).values[:, -1].clamp(max=highest))

    def forward(self, boxes: BoxFeatures, hazard: Hazard) -> TextMatch:
        p, words, logits = self.p, boxes.words, boxes.batch.logits(self.prompts)
        best = logits.amax(-1)
        asked_for = best > torch.maximum(words.thing, words.part) + p.asked_for_lead
        if not self.calibrate:
            return TextMatch(logits.sigmoid(), best, p.uncalibrated_vote_exponent * best, asked_for)
        bars = torch.maximum(self.bars, words.ordinary[..., None] - p.ordinary_margin)
        bars = bars + p.flat_penalty * boxes.road.flat[..., None]
        over_bar = (p.sharpness * (logits - bars)).sigmoid()
        among_best = (p.sharpness * (logits - words.best[..., None] + p.best_word_margin)).sigmoid()
        scores = torch.maximum(over_bar, among_best.minimum(hazard.score[..., None]))
        return TextMatch(scores, best, hazard.log_vote_weight, asked_for)
