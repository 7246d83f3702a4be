"""Learned, text and image prompts on one scale, on which 0.5 is the chosen rate of false alarms.

All patches are scored on the device. Only the best few of each view go to the host.
"""

import math
import weakref
from collections.abc import Sequence
from dataclasses import fields
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import pad

from ovood_ros.boxes import inside, nms
from ovood_ros.config import Config
from ovood_ros.detections import Detections, Floats
from ovood_ros.detectors.protocol import EmbeddingDetector, Patches, Proposals
from ovood_ros.merging import merge
from ovood_ros.prompts.exemplars import Album, Exemplars, image_scores
from ovood_ros.prompts.head import Batch, Cues, Head, stacked
from ovood_ros.prompts.naming import Namer
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.prompts.scorer import Findings
from ovood_ros.road.in_view import load_road_in_view
from ovood_ros.road.sources import MIN_AREA
from ovood_ros.runtime.check import CheckedGraph
from ovood_ros.runtime.graphs import download, side_by_side
from ovood_ros.runtime.lowering import graphed
from ovood_ros.views import Sight

BEST = 64
"""Boxes kept of a view, for each of: the learned, text and image prompts, the road users."""
ROAD_USER_SCORE = 0.5
MIN_ROAD_USER_SCORE = 0.1
"""A less certain road user does not even explain a hazard away."""
MAX_EXPLAINED = 0.48
"""Under a half, so that a sure hazard stays one inside a road user's box, unless it is a part."""
SCORE, LABEL, SAY, BACKGROUND, EXPLICABLE, NAME, CLARITY = range(4, 11)
"""Columns after the box. `EXPLICABLE` is the share of the score that a road user can take."""


def text_offsets(head: Head, prompts: Tensor) -> Tensor:
    """(P,) the logit above which a prompt seldom fires on ordinary things.

    The bounds keep a word that no such patch resembles from firing on noise, and one that many
    resemble, such as "car", from never firing.
    """
    patches = head.ordinary_patches
    logits = (prompts @ patches[:, :-2].T + patches[:, -2]) * patches[:, -1]
    return pad(logits, (0, 4), value=-3.2).topk(4).values[:, -1].clamp(max=-2.5)


def _everywhere_if_lost(road: Tensor) -> Tensor:
    """The head doubts a box with no road around it, so a view with none would look clear."""
    share = (road > 0.5).float().mean((1, 2, 3), keepdim=True)
    return road.masked_fill(share < MIN_AREA, 1)


class CalibratedScorer:
    def __init__(
        self,
        detector: EmbeddingDetector,
        config: Config,
        heads: Sequence[Head],
        album: Album,
        namer: Namer | None,
    ) -> None:
        """`heads`: one for each learned prompt, or else just one. The first estimates the road."""
        prompts = parse_prompts(config.prompts)
        learned = [p for p in prompts if p.kind == "learned"]
        texts = [p for p in prompts if p.kind == "text" and p.weight > 0]
        background = [p for p in prompts if p.kind == "text" and p.weight < 0]
        images = [p for p in prompts if p.kind == "image" and p.weight > 0]
        harmless = [p for p in prompts if p.kind == "image" and p.weight < 0]
        asked, users = [*learned, *texts, *images], sorted(config.road_users)
        words = [p.value for p in (*texts, *background)] + users
        device = detector.runtime.device
        self._config, self._heads, self._namer = config, heads, namer
        self._counts = [len(texts), len(background), len(config.road_users)]
        self._learned = len(learned)
        self._labels = np.array([p.label for p in asked] + users, object)
        self._words = detector.encode_prompts(words) if words else heads[0].vocabulary[:0]
        self._offsets = text_offsets(heads[0], self._words[: len(texts)])
        self._weights = torch.tensor([p.weight for p in asked], device=device)
        self._doubts = torch.tensor([-p.weight for p in (*background, *harmless)], device=device)
        self._image_counts = [len(images), len(harmless)]
        # The parts of a thing look like hazards to learned and image prompts, but not to words.
        self._wholes = [group is not texts for group in (learned, texts, images) if group]
        crops = [*images, *harmless]
        self._exemplars = Exemplars(album, crops, heads[0]) if crops else None
        # Under another road source the estimate only places the zoom, and must not be rejected.
        checked = config.health.enabled and any(road.source == "learned" for road in config.roads)
        self._in_view = load_road_in_view(detector) if checked else None
        # With no cycle, a replaced scorer frees its graphs at once, not at a rare full collection.
        read = partial(CalibratedScorer._best_of_each, weakref.proxy(self))
        self._read = CheckedGraph(read, graphed(read, detector.runtime))

    def road_maps(self, views: Sequence[Patches]) -> list[Floats]:
        maps = (self._heads[0].road_map(v.hidden.unflatten(0, v.grid_hw)[None]) for v in views)
        return [road[0, 0].cpu().numpy() for road in maps]

    def find(self, sights: Sequence[Sight], threshold: float) -> list[Findings | None]:
        by_grid: dict[tuple[int, int], list[Patches]] = {}
        for sight in sights:
            for view in sight.features:
                by_grid.setdefault(view.grid_hw, []).append(view)
        outputs = download(self._read(*(f for views in by_grid.values() for f in stacked(views))))
        views = chain(*by_grid.values())
        parts = zip(chain(*outputs[::2]), chain(*outputs[1::2]), strict=True)
        read = dict(zip(map(id, views), parts, strict=True))
        return [self._merged(sight, [read[id(v)] for v in sight.features]) for sight in sights]

    def _best_of_each(self, *columns: Tensor) -> list[Tensor]:
        """For the fields of several `Batch`es, one after the other."""
        count = len(fields(Batch))
        batches = [Batch(*columns[i : i + count]) for i in range(0, len(columns), count)]
        jobs = [partial(self._best_of, batch) for batch in batches]
        return [tensor for both in side_by_side(jobs, columns[0].device) for tensor in both]

    def _best_of(self, batch: Batch) -> list[Tensor]:
        """The best boxes (B, kinds, BEST, columns), road users last, and the road (B, h, w)."""
        config = self._config
        roads = [head.road_map(batch.hidden) for head in self._heads]
        assumed = map(_everywhere_if_lost, roads)
        cues = [head.cues(batch, road) for head, road in zip(self._heads, assumed, strict=True)]
        seen = cues[0]
        texts, background, users = batch.logits(self._words).split(self._counts, dim=-1)
        leads = self._exemplars(batch) if self._exemplars else texts[..., :0]
        images, harmless = leads.split(self._image_counts, dim=-1)
        kept = partial(self._kept, background, harmless)
        judged = [
            head.judge(own, batch.embeddings) for head, own in zip(self._heads, cues, strict=True)
        ]
        scores = [score[..., None] for score, _ in judged[: self._learned]]
        if self._counts[0]:
            scores.append(self._text_scores(texts, seen, judged[0][0]))
        if self._image_counts[0]:
            scores.append(image_scores(images, seen, judged[0][0]))
        weighted = torch.cat(scores, dim=-1) * self._weights
        explicable = torch.maximum(
            MAX_EXPLAINED * (-2 * seen.thing - 3).sigmoid(),
            0.9 * (2 * (seen.part - seen.thing.clamp(min=-4)) + 2.5).sigmoid(),
        )
        kinds = []
        if config.combine == "mean":
            score, label = weighted.sum(-1) / self._weights.sum(), weighted.argmax(-1)
            kinds.append([score, label, seen.top, kept(seen.thing), explicable])
        elif self._learned:
            score, label = weighted[..., : self._learned].clamp(max=1).max(-1)
            kinds.append([score, label, judged[0][1], kept(seen.thing), explicable])
        first_image = self._learned + self._counts[0]
        if config.combine != "mean" and self._counts[0]:
            score, label = weighted[..., self._learned : first_image].clamp(max=1).max(-1)
            own = texts.amax(-1)
            say = judged[0][1] if config.calibrate else 2 * own
            # Who asks for "person" by name gets people as hazards.
            as_asked = own > torch.maximum(seen.thing, seen.part) + 0.5
            kinds.append([score, label + self._learned, say, kept(own), explicable * ~as_asked])
        if config.combine != "mean" and self._image_counts[0]:
            score, label = weighted[..., first_image:].clamp(max=1).max(-1)
            kinds.append([score, label + first_image, judged[0][1], kept(seen.thing), explicable])
        if self._counts[2]:
            own, label = users.max(-1)
            score = (2 * torch.minimum(own + 3.5, own - seen.other - 0.2) - 2 * seen.flat).sigmoid()
            kinds.append([score, label + len(self._weights), 2 * own, own, own])
        boxes = batch.boxes_xyxy.clamp(0, 1).unbind(-1)
        # What a user's tree leaves out should be unknown, not the nearest thing that it has.
        rival = seen.ordinary.maximum(seen.thing) if config.own_names else seen.ordinary
        name = self._namer(batch, rival) if self._namer else explicable
        table = torch.stack(
            [c for kind in kinds for c in (*boxes, *kind, name, seen.thing)], dim=-1
        )
        table = table.unflatten(-1, (len(kinds), -1)).transpose(1, 2)
        rows = table[..., SCORE].topk(min(BEST, table.shape[2])).indices
        # The sum carries a NaN from any patch into every row, so the host need only check one.
        best = table.take_along_dim(rows[..., None], dim=2) + 0 * table.sum(2, keepdim=True)
        road = roads[0][:, 0]
        if self._in_view:
            road = road * (self._in_view(batch.hidden) > 0)[:, None, None]
        return [best, road]

    def _text_scores(self, logits: Tensor, cues: Cues, hazard: Tensor) -> Tensor:
        """High where a prompt plainly fits, or is among the best names of a likely hazard."""
        if not self._config.calibrate:
            return logits.sigmoid()
        bar = torch.maximum(self._offsets, cues.ordinary[..., None] - 1) + cues.flat[..., None]
        among_best = (2 * (logits - cues.top[..., None] + 1.5)).sigmoid()
        return torch.maximum((2 * (logits - bar)).sigmoid(), among_best.minimum(hazard[..., None]))

    def _kept(self, background: Tensor, harmless: Tensor, own: Tensor) -> Tensor:
        """The share of a score that is left where a background prompt fits about as well."""
        if not len(self._doubts):
            return torch.ones_like(own)
        leads = [background - (own[..., None] - 1).clamp(min=-5), 2 * harmless]
        doubt = (2 * torch.cat(leads, dim=-1)).sigmoid()
        return 1 - (doubt * self._doubts).amax(-1).clamp(max=1)

    def _merged(self, sight: Sight, views: Sequence[Any]) -> Findings | None:
        tables = [table for table, _ in views]
        if not math.isfinite(sum(table[:, 0].sum() for table in tables)):
            return None
        for view, table in zip(sight.views, tables, strict=True):
            placed = view.in_source(Proposals(table[..., :4], table[..., SCORE]))
            table[..., :4], table[..., SCORE] = placed.boxes_xyxy, placed.scores
        kinds = list(np.concatenate(tables, axis=1))
        users = (
            self._one_each(kinds.pop(), MIN_ROAD_USER_SCORE) if self._counts[2] else kinds[0][:0]
        )
        found, *more = map(self._one_each, kinds, [0] * len(kinds), self._wholes)
        if more:
            found = np.concatenate([found, *more])
            found = found[nms(found[:, :4], found[:, SCORE], self._config.nms_iou)]
        unexplained = np.ones(len(found), np.float32)
        if len(users):
            # What stands lower in the picture than a road user does is in front of it.
            level = found[:, 3:4] < users[:, 3] + 0.06 * (users[:, 3] - users[:, 1])
            explained = ((inside(found[:, :4], users[:, :4]) > 0.6) & level) * users[:, SCORE]
            unexplained -= explained.max(axis=1) * found[:, EXPLICABLE]
        return Findings(
            self._detections(found, self._namer),
            found[:, BACKGROUND],
            self._detections(users.compress(users[:, SCORE] >= ROAD_USER_SCORE, axis=0)),
            unexplained,
            road=views[0][1],
        )

    def _one_each(self, rows: Floats, least_score: float, whole: bool = False) -> Floats:
        rows = rows.compress(rows[:, SCORE] > least_score, axis=0)
        if not len(rows):
            return rows
        kept, boxes, clearest = merge(
            rows[:, :4], rows[:, SCORE], self._config.nms_iou, rows[:, SAY], rows[:, CLARITY], whole
        )
        found = rows.take(kept, axis=0)
        # The patch with the best score is often not the one that knows what the object is.
        found[:, :4], found[:, NAME] = boxes, rows[:, NAME][clearest]
        return found

    def _detections(self, rows: Floats, namer: Namer | None = None) -> Detections:
        labels = self._labels[rows[:, LABEL].astype(int)]
        names = namer.names[rows[:, NAME].astype(int)] if namer else None
        return Detections.of(rows[:, :4], rows[:, SCORE], labels, names)
