"""OWL-ViT and OWLv2 as transformers has them: weights, tokens, preprocessing, the stock pass."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import transformers
from torch import Tensor

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.random_start import seeded
from ovood_ros.detectors.stock import Stock
from ovood_ros.detectors.tokens import hashed_clip_tokens, ids_and_mask
from ovood_ros.errors import ModelError
from ovood_ros.runtime.weights import RANDOM, load_pretrained, revision_of, weights_folder

_FAMILIES = {"owlvit": ("OwlViT", 768, 32), "owlv2": ("Owlv2", 960, 16)}
"""The start of the library's class names; the base model's side and patch, in pixels."""


@dataclass(frozen=True)
class Library:
    model: Any
    processor: Any
    """The library's image processor."""
    tokenize: Callable[[str], list[int]]
    revision: str
    image_encoder: Callable[[], Any]
    """Loads the image encoder on the CPU. It maps the file anew, so its pages are freed with it."""
    tokenizer: Any = None
    """The library's own, which a bundle stores. Random weights have none."""

    @property
    def max_tokens(self) -> int:
        return int(self.model.config.text_config.max_position_embeddings)

    def token_ids(self, texts: Sequence[str]) -> tuple[Tensor, Tensor]:
        """Ids and attention mask, (texts, the model's full length)."""
        ids, mask = torch.from_numpy(ids_and_mask(texts, self.tokenize, self.max_tokens))
        return ids, mask


def towers(model: Any) -> Any:
    """The text and the vision model."""
    return getattr(model, model.config.model_type)


def random_model(name: str, **settings: Any) -> Any:
    """The base model, or with `settings` for its config another, on seeded random weights."""
    prefix, side_px, patch_px = _FAMILIES[name]
    settings = {"vision_config": {"image_size": side_px, "patch_size": patch_px}, **settings}
    config = getattr(transformers, f"{prefix}Config")(**settings)
    with seeded():
        model = getattr(transformers, f"{prefix}ForObjectDetection")(config)
        for layer in (*model.class_head.modules(), *model.box_head.modules()):
            if isinstance(layer, torch.nn.Linear):
                layer.reset_parameters()  # The library's initialisation saturates every sigmoid.
    return model.eval().requires_grad_(False)


def load_library(config: DetectorConfig) -> Library:
    prefix = _FAMILIES[config.name][0]
    model_class = getattr(transformers, f"{prefix}ForObjectDetection")
    folder = None if config.weights == RANDOM else weights_folder(config)
    model = load_pretrained(model_class, folder) if folder else random_model(config.name)
    size = dict.fromkeys(("height", "width"), model.config.vision_config.image_size)
    processor = getattr(transformers, f"{prefix}ImageProcessor")(size=size)

    def image_encoder() -> Any:
        source = load_pretrained(model_class, folder) if folder else model
        return towers(source).vision_model.encoder.cpu()

    if folder is None:
        return Library(model, processor, hashed_clip_tokens, RANDOM, image_encoder)
    if not any((folder / name).is_file() for name in ("tokenizer.json", "vocab.json")):
        raise ModelError(f"{folder} holds no tokenizer; save the processor beside the model")
    tokenizer = transformers.CLIPTokenizer.from_pretrained(folder, local_files_only=True)
    tokenize = partial(tokenizer.encode, verbose=False)
    return Library(model, processor, tokenize, revision_of(folder), image_encoder, tokenizer)


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """One pass serves all prompts, since they do not affect each other."""
    library = load_library(config)
    model, processor = library.model.to(device), library.processor

    @torch.no_grad()
    def run(rgb: Pixels, threshold: float) -> list[tuple[Floats, Floats]]:
        pixels = processor(images=rgb, return_tensors="pt").to(device)
        ids, mask = library.token_ids(texts)
        outputs = model(input_ids=ids.to(device), attention_mask=mask.to(device), **pixels)
        [found] = processor.post_process_object_detection(outputs, threshold, [rgb.shape[:2]])
        return [(found["boxes"].float().cpu().numpy(), found["scores"].float().cpu().numpy())]

    return run
