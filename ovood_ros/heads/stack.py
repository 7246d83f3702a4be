"""Calls every head on a batch of views, and keeps the best boxes of each kind of prompt."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from ovood_ros.heads.background import BackgroundHead
from ovood_ros.heads.hazard import BoxFeatures
from ovood_ros.heads.image import ImageHead
from ovood_ros.heads.learned import LearnedHeads
from ovood_ros.heads.names import NameHead
from ovood_ros.heads.outputs import APPEARANCE_WIDTH, RoadMaps, ScoredBoxes
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.road_users import RoadUserHead, RoadUserPartHead
from ovood_ros.heads.text import TextHead


def _take_rows(table: Tensor, rows: Tensor) -> Tensor:
    """Like `take_along_dim`, which would fix the number of rows in an exported graph."""
    return table.gather(-2, rows[..., None].expand(*rows.shape, table.shape[-1]))


class HeadStack(nn.Module):
    """The heads for one list of prompts. A head that no prompt needs is None."""

    weights: Tensor

    def __init__(
        self,
        learned: Sequence[LearnedHeads],
        text: TextHead | None,
        image: ImageHead | None,
        background: BackgroundHead,
        road_users: RoadUserHead | None,
        names: NameHead | None,
        weights: Tensor,
        learned_prompts: int,
        mean: bool,
    ) -> None:
        """`weights` has one for each learned, text and image prompt, in that order.

        The first of `learned` serves the other heads too, so it is there even if `learned_prompts`
        is 0. With `mean`, the prompts' scores are averaged; otherwise the best one wins.
        """
        super().__init__()
        self.learned = cast(Sequence[LearnedHeads], nn.ModuleList(learned))
        self.text, self.image = text, image
        self.background, self.road_users, self.names = background, road_users, names
        self.road_user_parts = RoadUserPartHead(learned[0].p.road_user_parts)
        self.register_buffer("weights", weights)
        self.learned_prompts, self.mean = learned_prompts, mean
        self.boxes_per_view = learned[0].p.boxes_per_view

    @property
    def groups(self) -> list[str]:
        """The kinds of prompt whose boxes are ranked apart, in the order of the output."""
        present = {"learned": self.learned_prompts, "text": self.text, "image": self.image}
        kinds = [kind for kind, head in present.items() if head]
        return (kinds[:1] if self.mean else kinds) + ["road users"] * bool(self.road_users)

    def forward(self, batch: PatchBatch, maps: RoadMaps) -> Tensor:
        """(B, groups, boxes, columns): the best boxes' corners, `ScoredBoxes` and appearance.

        Each of `maps` has one channel for each of `learned`.
        """
        described = [
            heads.describe(batch, RoadMaps(maps.road[:, k : k + 1], maps.surface[:, k : k + 1]))
            for k, heads in enumerate(self.learned)
        ]
        groups = self._hazards(described)
        if self.road_users:
            users = self.road_users(described[0])
            groups.append(
                groups[0]._replace(
                    score=users.score, label=users.kind, log_vote_weight=users.log_vote_weight
                )
            )
        return self._best(batch, groups)

    def _hazards(self, described: Sequence[BoxFeatures]) -> list[ScoredBoxes]:
        hazards = [heads.hazard(own) for heads, own in zip(self.learned, described, strict=True)]
        boxes, hazard = described[0], hazards[0]
        common = ScoredBoxes(
            score=hazard.score,
            label=torch.zeros_like(hazard.score),
            log_vote_weight=hazard.log_vote_weight,
            background_factor=self.background(boxes.batch, boxes.words.thing).factor,
            road_user_share=self.road_user_parts(boxes.words).share,
            name=self.names(boxes).row if self.names else torch.zeros_like(hazard.score),
            thing_logit=boxes.words.thing,
        )
        # For each kind of prompt, its scores (B, N, prompts) and the other fields of its boxes.
        kinds = []
        if self.learned_prompts:
            kinds.append((torch.stack([own.score for own in hazards], dim=-1), common))
        if self.text:
            text = self.text(boxes, hazard)
            fields = common._replace(
                log_vote_weight=text.log_vote_weight,
                background_factor=self.background(boxes.batch, text.best_logit).factor,
                road_user_share=common.road_user_share * ~text.asked_for,
            )
            kinds.append((text.scores, fields))
        if self.image:
            kinds.append((self.image(boxes, hazard).scores, common))

        weighted = torch.cat([scores for scores, _ in kinds], dim=-1) * self.weights
        if self.mean:
            score, label = weighted.sum(-1) / self.weights.sum(), weighted.argmax(-1)
            return [common._replace(score=score, label=label, log_vote_weight=boxes.words.best)]
        groups, first = [], 0
        for scores, fields in kinds:
            score, label = weighted[..., first : first + scores.shape[-1]].clamp(max=1).max(-1)
            groups.append(fields._replace(score=score, label=first + label))
            first += scores.shape[-1]
        return groups

    def _best(self, batch: PatchBatch, groups: Sequence[ScoredBoxes]) -> Tensor:
        """One table holds everything, so that a frame needs a single copy to the host."""
        corners = batch.boxes_xyxy.clamp(0, 1).unbind(-1)
        columns = [column.float() for group in groups for column in (*corners, *group)]
        table = torch.stack(columns, dim=-1).unflatten(-1, (len(groups), -1)).transpose(1, 2)
        scores = torch.stack([group.score for group in groups], dim=1)
        rows = scores.topk(torch.sym_min(self.boxes_per_view, scores.shape[-1])).indices
        best, embeddings = _take_rows(table, rows), _take_rows(batch.embeddings, rows.flatten(1))
        pooled = functional.adaptive_avg_pool1d(embeddings, APPEARANCE_WIDTH)
        appearance = functional.normalize(pooled, dim=-1).unflatten(1, rows.shape[1:])
        # The sum carries a NaN from any patch into every row, so the host need only check one.
        return torch.cat([best + 0 * table.sum(2, keepdim=True), appearance], dim=-1)
