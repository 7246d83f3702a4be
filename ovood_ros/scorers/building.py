"""Builds the heads that a config's prompts need."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from ovood_ros.config import Config
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.heads.background import BackgroundHead
from ovood_ros.heads.image import ImageHead
from ovood_ros.heads.names import NameHead
from ovood_ros.heads.road_users import RoadUserHead
from ovood_ros.heads.stack import HeadStack
from ovood_ros.heads.text import TextHead
from ovood_ros.heads.weights import SHIPPED, LearnedPrompt, load_learned
from ovood_ros.prompts.parsing import parse_prompts
from ovood_ros.scorers.embedding_cache import EmbeddingCache
from ovood_ros.scorers.listing import Listing
from ovood_ros.scorers.protocol import Labels


def load_learned_prompts(config: Config, detector: EmbeddingDetector) -> list[LearnedPrompt]:
    """The files that the prompts name. Text and image prompts alone stand on the shipped one."""
    names = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
    return [load_learned(name, detector) for name in names or [SHIPPED]]


class LiveInputs(NamedTuple):
    """The text prompts' embeddings and all prompts' weights, which a bundle takes as inputs."""

    texts: Tensor
    background_texts: Tensor
    weights: Tensor
    background_weights: Tensor


class HeadBuilder:
    """The first learned prompt gives the parameters of the heads that are not fitted."""

    def __init__(
        self, config: Config, learned: Sequence[LearnedPrompt], embeddings: EmbeddingCache
    ) -> None:
        listing, users = Listing.of(config, learned), sorted(config.road_users)
        self._config, self._listing = config, listing
        self._learned = [prompt.heads for prompt in learned]
        first, detector = learned[0].heads, embeddings.detector
        p, device = first.p, detector.runtime.device

        words = [prompt.value for prompt in (*listing.texts, *listing.background_texts)] + users
        encoded = detector.encode_prompts(words) if words else first.vocabulary.embeddings[:0]
        counts = [len(listing.texts), len(listing.background_texts), len(users)]
        texts, background_texts, road_users = encoded.split(counts)
        self.inputs = LiveInputs(
            texts,
            background_texts,
            torch.tensor(listing.weights, device=device),
            torch.tensor(listing.background_weights, device=device),
        )

        crops = embeddings.crops([*listing.images, *listing.background_images], first)
        asked_for, unwanted = crops[: len(listing.images)], crops[len(listing.images) :]
        tree = None if config.names == "none" else embeddings.names(config.names)
        self._background_crops = [own.embeddings for own in unwanted]
        self._image = ImageHead(asked_for, first.ordinary(), p.image) if asked_for else None
        self._road_users = RoadUserHead(road_users, p.road_users) if users else None
        self._names = NameHead(tree.leaves, tree.spans, p.names, config.own_names) if tree else None
        self.labels = Labels.of(listing.wanted, users, tree.names if tree else [""])

    def __call__(self, inputs: LiveInputs) -> HeadStack:
        """`inputs` is `self.inputs`, or what stands for them while a bundle is exported."""
        first, config, text = self._learned[0], self._config, None
        if self._listing.texts:
            text = TextHead(
                inputs.texts, first.vocabulary, first.ordinary(), first.p.text, config.calibrate
            )
        return HeadStack(
            learned=self._learned,
            text=text,
            image=self._image,
            background=BackgroundHead(
                inputs.background_texts,
                self._background_crops,
                inputs.background_weights,
                first.p.background,
            ),
            road_users=self._road_users,
            names=self._names,
            weights=inputs.weights,
            learned_prompts=len(self._listing.fitted),
            mean=config.combine == "mean",
        )
