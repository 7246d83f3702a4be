"""OmDet-Turbo: its prompts meet the image only in the decoder, so a further one costs little."""

import string
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from transformers import (
    CLIPTokenizer,
    DetrImageProcessor,
    OmDetTurboConfig,
    OmDetTurboForObjectDetection,
    OmDetTurboProcessor,
)

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.deformable.detector import DeformableDetector
from ovood_ros.detectors.deformable.library import Library, Pass
from ovood_ros.detectors.deformable.omdet_network import OmDetNetwork
from ovood_ros.detectors.deformable.randomness import random_model
from ovood_ros.detectors.short_side import IMAGENET_MEAN, IMAGENET_STD
from ovood_ros.detectors.stock import Stock
from ovood_ros.errors import ConfigError
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime


def _run_batch_norms(model: Any, pixels: Tensor) -> None:
    pixels = torch.nn.functional.interpolate(4 * pixels - 2, model.config.image_size)
    model.decoder._get_encoder_input(model.encoder(model.vision_backbone(pixels)).extracted_states)


class OmDetTurbo(Library):
    model_class = OmDetTurboForObjectDetection
    processor_classes = OmDetTurboProcessor, DetrImageProcessor, CLIPTokenizer

    @staticmethod
    def random(**sizes: Any) -> tuple[Any, Any]:
        model = random_model(
            OmDetTurboForObjectDetection, OmDetTurboConfig(**sizes), _run_batch_norms
        )
        # As in a trained model, few scores are high.
        model.decoder.layers[-1].norm3.bias += 0.5
        model.decoder.decoder_class_head[-1].bias -= 0.6
        images = DetrImageProcessor(
            size=dict.fromkeys(("height", "width"), model.config.image_size),
            do_rescale=False,
            do_pad=False,
            image_mean=[255 * value for value in IMAGENET_MEAN],
            image_std=[255 * value for value in IMAGENET_STD],
        )
        # A vocabulary of single characters. The model takes the highest id for the end of a text.
        pieces = [sign + end for sign in string.printable.strip() for end in ("", "</w>")]
        pieces += ["<|startoftext|>", "<|endoftext|>"]
        tokenizer = CLIPTokenizer({piece: index for index, piece in enumerate(pieces)})
        return model, OmDetTurboProcessor(images, tokenizer)

    def size_wh(self, view: View) -> tuple[int, int]:
        """The backbone is built for one size, whatever the view asks for."""
        size = self.processor.image_processor.size
        return size["width"], size["height"]

    def tokens(self, texts: Pass) -> tuple[Tensor, Tensor]:
        """The ids of the processor's task sentence, and (prompts, tokens) those of the prompts."""
        tokenizer = self.processor.tokenizer
        limit = self.model.config.text_config.max_position_embeddings
        task = tokenizer.encode(f"Detect {', '.join(texts)}.", verbose=False)
        if len(task) > limit:
            what = "the joint prompt" if len(texts) > 1 else f"the prompt '{texts[0]}'"
            raise ConfigError(f"{what} makes a task of {len(task)} tokens; the limit is {limit}")
        names = tokenizer(list(texts), padding=True, return_tensors="pt").input_ids
        return torch.tensor(task), names

    def proposals(self, outputs: Any, texts: Pass) -> tuple[Tensor, Tensor]:
        return outputs.decoder_coord_logits, outputs.decoder_class_logits.mT

    def rewritten(self, runtime: Runtime) -> OmDetNetwork:
        return OmDetNetwork(runtime, self.model, self.tokens)


def load(config: DetectorConfig) -> DeformableDetector:
    return DeformableDetector(OmDetTurbo(config))


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    return OmDetTurbo(config).stock(texts, device)
