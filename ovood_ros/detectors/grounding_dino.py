"""Grounding DINO: the paper's best detector. Its prompts shape the image features."""

import itertools
import math
import string
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from torch import Tensor
from transformers import (
    BertTokenizer,
    GroundingDinoConfig,
    GroundingDinoForObjectDetection,
    GroundingDinoImageProcessor,
    GroundingDinoProcessor,
)

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.deformable.detector import DeformableDetector
from ovood_ros.detectors.deformable.dino_network import DinoNetwork
from ovood_ros.detectors.deformable.layers import additive
from ovood_ros.detectors.deformable.library import Library, Pass
from ovood_ros.detectors.deformable.randomness import random_model
from ovood_ros.detectors.deformable.text_positions import set_text_positions
from ovood_ros.detectors.short_side import ShortSide
from ovood_ros.detectors.stock import Stock
from ovood_ros.errors import ConfigError, FrameError
from ovood_ros.frames import View
from ovood_ros.runtime.device import Runtime

STRIDES = (8, 16, 32, 64)


def _phrase(text: str) -> str:
    """Ends the text with a full stop, without which its words would not attend to each other."""
    return f"{text.lower().rstrip('. ')}."


class GroundingDino(Library):
    model_class = GroundingDinoForObjectDetection
    processor_classes = GroundingDinoProcessor, GroundingDinoImageProcessor, BertTokenizer

    def __init__(self, config: DetectorConfig) -> None:
        super().__init__(config)
        set_text_positions(self.model.model)

    @staticmethod
    def random(**sizes: Any) -> tuple[Any, Any]:
        model = random_model(GroundingDinoForObjectDetection, GroundingDinoConfig(**sizes))
        # As in a trained model, few scores are high, and a query's rank matters little.
        width, last_norm = model.config.d_model, model.model.decoder.layer_norm
        model.model.encoder.layers[-1].text_enhancer_layer.layer_norm_after.bias += 1
        last_norm.weight *= 2 * width**-0.5
        last_norm.bias.fill_(-5.2 / width)
        queries = model.model.query_position_embeddings.weight
        queries.copy_(queries[0] + 0.02 * queries)
        # A vocabulary of letters and of runs of three, with BERT's ids for the special tokens.
        runs = map("".join, itertools.product(string.ascii_lowercase, repeat=3))
        pieces = [*string.ascii_lowercase, *(f"##{x}" for x in [*string.ascii_lowercase, *runs])]
        fixed = {0: "[PAD]", 100: "[UNK]", 101: "[CLS]", 102: "[SEP]", 103: "[MASK]", 1012: "."}
        for index, token in fixed.items():
            pieces.insert(index, token)
        tokenizer = BertTokenizer({piece: index for index, piece in enumerate(pieces)})
        return model, GroundingDinoProcessor(GroundingDinoImageProcessor(), tokenizer)

    @cached_property
    def _input(self) -> ShortSide:
        size = self.processor.image_processor.size
        return ShortSide(torch.device("cpu"), size["shortest_edge"], size["longest_edge"])

    def size_wh(self, view: View) -> tuple[int, int]:
        (width, height), queries = self._input.size_wh(view), self.model.config.num_queries
        if sum(math.ceil(width / step) * math.ceil(height / step) for step in STRIDES) < queries:
            raise FrameError(
                f"a view of {width}x{height} is too small for Grounding DINO's {queries} queries; "
                "raise views.side_px"
            )
        return width, height

    def text(self, texts: Pass) -> str:
        return " ".join(map(_phrase, texts))

    def tokens(self, texts: Pass) -> tuple[Tensor, Tensor]:
        """The caption's ids, and (prompts, tokens) the tokens whose logits count for each prompt.

        All prompts share the first and last token, so the best one has the library's score.
        """
        tokenizer, limit = self.processor.tokenizer, self.model.config.max_text_len - 2
        phrases = [
            tokenizer.encode(_phrase(text), add_special_tokens=False, verbose=False)
            for text in texts
        ]
        if (count := sum(map(len, phrases))) > limit:
            what = "the joint prompt" if len(texts) > 1 else f"the prompt '{texts[0]}'"
            raise ConfigError(f"{what} has {count} tokens; the limit is {limit}")
        ids = [tokenizer.cls_token_id, *itertools.chain(*phrases), tokenizer.sep_token_id]
        spans = torch.block_diag(*(torch.ones(len(phrase)) for phrase in phrases))
        return torch.tensor(ids), torch.nn.functional.pad(spans, (1, 1), value=1).bool()

    def proposals(self, outputs: Any, texts: Pass) -> tuple[Tensor, Tensor]:
        spans = additive(self.tokens(texts)[1].to(self.model.device))
        logits = outputs.logits[:, None, :, : spans.shape[1]] + spans[:, None]
        return outputs.pred_boxes, logits.amax(-1)

    def rewritten(self, runtime: Runtime) -> DinoNetwork:
        return DinoNetwork(runtime, self.model, self.tokens)


def load(config: DetectorConfig) -> DeformableDetector:
    return DeformableDetector(GroundingDino(config))


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    return GroundingDino(config).stock(texts, device)
