"""Prompt by example: how much each box looks like a crop.

The model's own logit for such a query is high for anything at all, and differs from crop to crop.
So the likeness is a cosine, held against the cosine that ordinary things reach with that crop.
"""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import normalize, pad

from ovood_ros.boxes import iou
from ovood_ros.detectors.protocol import EmbeddingDetector, View
from ovood_ros.errors import ConfigError
from ovood_ros.prompts.crops import MAX_CROPS, crop_files, far, near, read_crop
from ovood_ros.prompts.head import Batch, Cues, Head, stacked
from ovood_ros.prompts.parsing import Prompt

LOGITS_PER_COSINE = 12.5
"""The model's usual scale."""
BAR_RANGE = (0.4, 0.75)
"""Lest a crop like nothing ordinary fire on noise, or a crop of a car never."""
BACKGROUND_BARS = (0.55, 0.5)
"""For a crop's two vectors. Few boxes reach these unless they show the same kind of thing."""
ORDINARY_LOGIT = -1.5
"""Where an ordinary name fits better than this, the bar rises by as much."""
DOUBT = 0.2
"""The bar rises by this share of the log odds against a box by the learned prompt."""


class Album:
    """The vectors of crops. They are kept, so that new prompts encode only new crops."""

    def __init__(self, detector: EmbeddingDetector) -> None:
        self._detector = detector
        self._kept: dict[tuple[Path, int, int], Tensor] = {}

    def vectors(self, prompts: Sequence[Prompt], head: Head) -> list[Tensor]:
        """(crops, 2, D) for each prompt."""
        files = [crop_files(prompt.value) for prompt in prompts]
        if (count := sum(map(len, files))) > MAX_CROPS:
            raise ConfigError(f"the image prompts hold {count} crops; the limit is {MAX_CROPS}")
        keys = {f: (f, f.stat().st_mtime_ns, f.stat().st_size) for own in files for f in own}
        self._kept = {
            key: self._kept[key] if key in self._kept else self._encode(file, head)
            for file, key in keys.items()
        }
        return [torch.stack([self._kept[keys[file]] for file in own]) for own in files]

    def _encode(self, file: Path, head: Head) -> Tensor:
        """What near and far have in common, which suits small boxes, and the near look alone."""
        crop = read_crop(file)
        staged = near(crop), far(crop)
        views = [View.whole(rgb, (rgb.shape[1], rgb.shape[0])) for rgb, _ in staged]
        looks = []
        for patches, (_, box) in zip(self._detector.encode_views(views), staged, strict=True):
            # Of the boxes that cover much of the crop, the one that is most clearly something.
            overlaps = iou(patches.boxes_xyxy.cpu().numpy(), box)[:, 0]
            clarity = Batch(*stacked([patches])).logits(head.vocabulary)[0].amax(-1).cpu().numpy()
            clarity[overlaps < overlaps.max() / 2] = -float("inf")
            looks.append(patches.embeddings[int(clarity.argmax())])
        return normalize(torch.stack([looks[0] + looks[1], looks[0]]), dim=-1)


class Exemplars:
    def __init__(self, album: Album, prompts: Sequence[Prompt], head: Head) -> None:
        crops = album.vectors(prompts, head)
        self._vectors = torch.cat(crops).flatten(0, 1)
        self._counts = [2 * len(own) for own in crops]
        bars = []
        for prompt, own in zip(prompts, crops, strict=True):
            if prompt.weight > 0:
                usual = pad(own @ head.ordinary_patches[:, :-2].T, (0, 4)).topk(4).values[..., -1]
                bars.append(usual.clamp(*BAR_RANGE))
            else:
                bars.append(own.new_tensor(BACKGROUND_BARS).expand(len(own), 2))
        self._bars = torch.cat(bars).flatten()

    def __call__(self, batch: Batch) -> Tensor:
        """(B, N, prompts): by how many logits each box clears the bar of a prompt's best crop."""
        leads = LOGITS_PER_COSINE * (batch.embeddings @ self._vectors.T - self._bars)
        return torch.stack([own.amax(-1) for own in leads.split(self._counts, dim=-1)], dim=-1)


def image_scores(leads: Tensor, cues: Cues, hazard: Tensor) -> Tensor:
    """(B, N, prompts) from `Exemplars`' leads and the learned prompt's score, (B, N)."""
    doubt = -DOUBT * hazard.logit(eps=1e-6).clamp(max=0)
    return (2 * (leads - doubt.maximum(cues.ordinary - ORDINARY_LOGIT)[..., None])).sigmoid()
