"""Does a text prompt describe this box? The score is on the scale of the learned prompt.

The detector's logit alone cannot tell: a blurred speck has a high logit for many words, and a plain
manhole cover has a low one even for its own. So the head also reads two things from the vocabulary:

- The contrast is the prompt's logit, less the mean logit of all the vocabulary's words.
- The agreement is the cosine between the prompt and the words that fit the box best. It is high if
  the detector would call the box this or something like it, and low for "manhole cover" on a cone.

A box gets the higher of two scores. The direct one needs no hazard, so it finds flat and ordinary
things too. The other is a share of the learned prompt's score, which finds smaller objects.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.heads.box_shape import ramp
from ovood_ros.heads.hazard import BoxFeatures, Hazard
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.vocabulary import GROUPS, VocabularyHead
from ovood_ros.parameters import Parameters, Positive, Ramp, Range, Rank


class DirectParameters(Parameters):
    """The terms of the logit that the prompt describes a box, whether or not that is a hazard."""

    logit_weight: float
    contrast_weight: float
    agreement_weight: float
    bias: float


class ClaimParameters(Parameters):
    """The terms of a logit whose sigmoid limits the score that a prompt takes from a hazard."""

    contrast_weight: float
    agreement_weight: float
    novelty_weight: float
    """Novelty is 1 less the prompt's highest cosine with a word of the vocabulary. It makes up for
    the agreement that a word such as "animal" cannot reach, because the vocabulary lacks it."""
    max_novelty: float
    """The highest among the words of the fit. It keeps a stranger word from claiming more."""
    generality_weight: float
    """A general prompt, such as "objects on road", describes every hazard."""
    generality_lead: Ramp
    """Generality comes from the prompt's highest cosine with a word for any object, less its
    highest cosine with a word for a particular one."""
    bar_weight: float
    """This times the prompt's bar is subtracted, since some words fit any street a little."""
    bias: float


class TextParameters(Parameters):
    bar_rank: Rank
    """A prompt's bar is its logit on the stored ordinary patch of this rank, from the top."""
    bar_range: Range
    agreement_words: Rank
    """The agreement is a weighted mean over this many of a box's best words, and the prompt."""
    agreement_sharpness: Positive
    """The weights are a softmax of their logits times this."""
    direct: DirectParameters
    claim: ClaimParameters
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
    words: Tensor
    cosines: Tensor
    claim_biases: Tensor

    def __init__(
        self,
        prompts: Tensor,
        vocabulary: VocabularyHead,
        ordinary: PatchBatch,
        parameters: TextParameters,
        calibrate: bool,
    ) -> None:
        """`prompts` is (P, D), and `ordinary` holds patches of hazard-free frames."""
        super().__init__()
        self.p, self.calibrate = parameters, calibrate
        self.register_buffer("prompts", prompts)
        self.register_buffer("words", vocabulary.embeddings)
        self.register_buffer("cosines", vocabulary.embeddings @ prompts.T)
        self.register_buffer("claim_biases", self._claim_biases(vocabulary, ordinary))

    def forward(self, boxes: BoxFeatures, hazard: Hazard) -> TextMatch:
        p, words, logits = self.p, boxes.words, boxes.batch.logits(self.prompts)
        best = logits.amax(-1)
        asked_for = best > torch.maximum(words.thing, words.part) + p.asked_for_lead
        if not self.calibrate:
            return TextMatch(logits.sigmoid(), best, p.uncalibrated_vote_exponent * best, asked_for)
        word_logits = boxes.batch.logits(self.words)
        contrast = logits - word_logits.mean(-1, keepdim=True)
        agreement = self.agreement(logits, word_logits)
        direct = (
            p.direct.logit_weight * logits
            + p.direct.contrast_weight * contrast
            + p.direct.agreement_weight * agreement
            + p.direct.bias
        )
        claim = (
            p.claim.contrast_weight * contrast
            + p.claim.agreement_weight * agreement
            + self.claim_biases
        )
        scores = torch.maximum(direct.sigmoid(), claim.sigmoid().minimum(hazard.score[..., None]))
        return TextMatch(scores, best, hazard.log_vote_weight, asked_for)

    def agreement(self, logits: Tensor, word_logits: Tensor) -> Tensor:
        """(B, N, P) up to 1, from the logits of the prompts (B, N, P) and the words (B, N, V)."""
        p = self.p
        top, rows = word_logits.topk(min(p.agreement_words, len(self.words)))
        top = p.agreement_sharpness * top
        with_words = (top.softmax(-1)[..., None, :] @ self.cosines[rows])[..., 0, :]
        # The prompt is one of the candidates itself, so it need not be in the vocabulary.
        own_share = (p.agreement_sharpness * logits - top.logsumexp(-1, keepdim=True)).sigmoid()
        return own_share + (1 - own_share) * with_words

    def _claim_biases(self, vocabulary: VocabularyHead, ordinary: PatchBatch) -> Tensor:
        """(P,) the terms of the claim that depend on the prompt alone."""
        p, rank, (lowest, highest) = self.p.claim, self.p.bar_rank, self.p.bar_range
        logits = pad(ordinary.logits(self.prompts)[0].T, (0, rank), value=lowest)
        bars = logits.topk(rank).values[:, -1].clamp(max=highest)
        groups = zip(GROUPS, self.cosines.split(vocabulary.group_sizes), strict=True)
        nearest = {group: cosines.amax(0) for group, cosines in groups}
        # General prompts often mention the road, so its words do not count as particular ones.
        particular = torch.stack([nearest[g] for g in GROUPS if g not in ("object", "surface")])
        generality = ramp(nearest["object"] - particular.amax(0), p.generality_lead)
        novelty = (1 - self.cosines.amax(0)).clamp(max=p.max_novelty)
        return (
            p.novelty_weight * novelty
            + p.generality_weight * generality
            - p.bar_weight * bars
            + p.bias
        )
