"""Builds the heads that a config's prompts need."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
from numpy.typing import NDArray

from ovood_ros.config import Config
from ovood_ros.detectors.protocol import EmbeddingDetector
from ovood_ros.errors import ConfigError
from ovood_ros.heads.background import BackgroundHead
from ovood_ros.heads.image import ImageHead
from ovood_ros.heads.names import NameHead
from ovood_ros.heads.road_users import RoadUserHead
from ovood_ros.heads.stack import HeadStack
from ovood_ros.heads.text import TextHead
from ovood_ros.heads.weights import SHIPPED, LearnedPrompt, load_learned
from ovood_ros.prompts.parsing import parse_prompt, parse_prompts
from ovood_ros.scorers.embedding_cache import EmbeddingCache
from ovood_ros.scorers.rescoring import rescored_prompts

Texts = NDArray[np.object_]


@dataclass(frozen=True)
class Labels:
    """The text for each index that the heads give."""

    prompts: Texts
    road_users: Texts
    names: Texts


def load_learned_prompts(config: Config, detector: EmbeddingDetector) -> list[LearnedPrompt]:
    """The files that the prompts name. Text and image prompts alone stand on the shipped one."""
    names = [prompt.value for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
    return [load_learned(name, detector) for name in names or [SHIPPED]]


def prompts_in_force(
    config: Config, learned: Sequence[LearnedPrompt]
) -> tuple[Config, Sequence[LearnedPrompt]]:
    """Leaves `learned:default` out where a file was fitted from it.

    The best prompt wins, so the default would bring back every false alarm that the fit removed.
    """
    prompts = [prompt for prompt in parse_prompts(config.prompts) if prompt.kind == "learned"]
    pairs = list(zip(prompts, learned, strict=False))
    tuned = [prompt.value for prompt, file in pairs if file.replaces_shipped or file.corrections]
    if tuned and config.combine == "mean":
        raise ConfigError(f"learned:{tuned[0]} corrects its own score, so it needs combine=max")
    replacing = [prompt for prompt, file in pairs if file.replaces_shipped]
    if len(replacing) > 1:
        first, second = (prompt.value for prompt in replacing[:2])
        raise ConfigError(
            f"learned:{first} and learned:{second} would undo each other, since each holds the "
            "default; list one, or give all their runs to one 'ovood fit'"
        )
    if not replacing or replacing[0].is_shipped:
        return config, learned
    kept = [entry for entry in config.prompts if not parse_prompt(entry).is_shipped]
    config = config.model_copy(update={"prompts": kept})
    config.check_can_publish()
    return config, [file for prompt, file in pairs if not prompt.is_shipped]


def build_heads(
    config: Config, learned: Sequence[LearnedPrompt], embeddings: EmbeddingCache
) -> tuple[HeadStack, Labels]:
    """The first learned prompt gives the parameters of the heads that are not fitted."""
    prompts, users = parse_prompts(config.prompts), sorted(config.road_users)
    fitted = [prompt for prompt in prompts if prompt.kind == "learned"]
    texts, images, background_texts, background_images = (
        [prompt for prompt in prompts if prompt.kind == kind and sign * prompt.weight > 0]
        for sign in (1, -1)
        for kind in ("text", "image")
    )
    first, detector = learned[0].heads, embeddings.detector
    p, vocabulary, ordinary = first.p, first.vocabulary, first.ordinary()
    device = detector.runtime.device

    words = [prompt.value for prompt in (*texts, *background_texts)] + users
    encoded = detector.encode_prompts(words) if words else vocabulary.embeddings[:0]
    asked, background, road_users = encoded.split([len(texts), len(background_texts), len(users)])
    crops = embeddings.crops([*images, *background_images], first)
    tree = None if config.names == "none" else embeddings.names(config.names)
    wanted = [*fitted, *texts, *images]
    background_weights = [-prompt.weight for prompt in (*background_texts, *background_images)]

    # Rescoring needs a prompt's plain scores, and applies the weight afterwards.
    later = [own.prompt for own in rescored_prompts(config, learned)]
    weights = [1.0 if own in later else own.weight for own in wanted]

    heads = HeadStack(
        learned=[prompt.heads for prompt in learned],
        text=TextHead(asked, vocabulary, ordinary, p.text, config.calibrate) if texts else None,
        image=ImageHead(crops[: len(images)], ordinary, p.image) if images else None,
        background=BackgroundHead(
            background,
            [own.embeddings for own in crops[len(images) :]],
            torch.tensor(background_weights, device=device),
            p.background,
        ),
        road_users=RoadUserHead(road_users, p.road_users) if users else None,
        names=NameHead(tree.leaves, tree.spans, p.names, config.own_names) if tree else None,
        weights=torch.tensor(weights, device=device),
        learned_prompts=len(fitted),
        mean=config.combine == "mean",
    )
    labels = [prompt.label for prompt in wanted], users, tree.names if tree else [""]
    return heads, Labels(*(np.array(own, object) for own in labels))
