"""The embeddings of crops and of names. They are kept, so that a change of prompts is quick."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize

from ovood_ros.detections import STEP, UNKNOWN
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.frames import View
from ovood_ros.geometry.boxes import iou
from ovood_ros.heads.image import EncodedCrops
from ovood_ros.heads.learned import LearnedHeads
from ovood_ros.heads.patches import PatchBatch
from ovood_ros.heads.vocabulary import THINGS_PATH
from ovood_ros.heads.weights import SHIPPED, read_learned
from ovood_ros.prompts.parsing import Prompt
from ovood_ros.scorers.crops import MAX_CROPS, crop_files, far, near, read_crop
from ovood_ros.scorers.name_tree import leaves_and_spans, read_tree


@dataclass(frozen=True)
class EncodedTree:
    names: list[str]
    """`UNKNOWN`, then each name after those above it."""
    leaves: Tensor
    spans: Tensor
    """These two are as `NameHead` takes them."""


class EmbeddingCache:
    def __init__(self, detector: EmbeddingDetector) -> None:
        self.detector = detector
        self._crops: dict[Hashable, EncodedCrops] = {}
        self._trees: dict[str, EncodedTree] = {}

    def crops(self, prompts: Sequence[Prompt], heads: LearnedHeads) -> list[EncodedCrops]:
        """An entry for each image prompt. A file is encoded again if it has changed."""
        files = [crop_files(prompt.value) for prompt in prompts]
        if (count := sum(map(len, files))) > MAX_CROPS:
            raise ConfigError(f"the image prompts hold {count} crops; the limit is {MAX_CROPS}")
        keys = {
            file: (file, file.stat().st_mtime_ns, file.stat().st_size, heads.p.crops)
            for own in files
            for file in own
        }
        if keys:
            self._crops = {
                key: self._crops[key] if key in self._crops else self._encode_crop(file, heads)
                for file, key in keys.items()
            }
        encoded = ([self._crops[keys[file]] for file in own] for own in files)
        return [EncodedCrops(*map(torch.cat, zip(*own, strict=True))) for own in encoded]

    def names(self, tree: str) -> EncodedTree:
        """`tree` is a path, or `default`."""
        if tree not in self._trees:
            branches = read_tree(THINGS_PATH if tree == SHIPPED else Path(tree).expanduser())
            leaves, spans = leaves_and_spans(branches)
            self._trees[tree] = EncodedTree(
                [UNKNOWN, *map(STEP.join, branches)],
                self._encode_words(leaves),
                torch.tensor(spans, device=self.detector.runtime.device),
            )
        return self._trees[tree]

    def _encode_crop(self, file: Path, heads: LearnedHeads) -> EncodedCrops:
        """One embedding is the near view's. The other, for small boxes, adds the far view's."""
        crop, p = read_crop(file), heads.p.crops
        pictures = near(crop, p.near_px), far(crop, p.far_px, p.far_fade)
        views = [View.whole(rgb, (rgb.shape[1], rgb.shape[0])) for rgb, _ in pictures]
        found = []
        for patches, (_, box) in zip(self.detector.encode_views(views), pictures, strict=True):
            # Of the boxes that cover much of the crop, take the one that some word fits best.
            overlaps = iou(patches.boxes_xyxy.cpu().numpy(), box)[:, 0]
            logits = PatchBatch.of([patches]).logits(heads.vocabulary.embeddings)[0]
            best = logits.amax(-1).cpu().numpy()
            best[overlaps < p.min_overlap_share * overlaps.max()] = -float("inf")
            found.append(patches.embeddings[int(best.argmax())])
        embeddings = normalize(torch.stack([found[0] + found[1], found[0]]), dim=-1)
        log_aspect = math.log(crop.shape[1] / crop.shape[0])
        return EncodedCrops(embeddings[None], embeddings.new_tensor([log_aspect]))

    def _encode_words(self, words: Sequence[str]) -> Tensor:
        """(words, D). Those that the shipped prompt holds are not encoded again."""
        shipped, known = read_learned(SHIPPED), {}
        if shipped.suits(self.detector):
            known = dict(zip(shipped.words, shipped.heads.vocabulary.embeddings, strict=False))
        if new := [word for word in words if word not in known]:
            known.update(zip(new, self.detector.encode_prompts(new).cpu(), strict=True))
        return torch.stack([known[word] for word in words]).to(self.detector.runtime.device)
