"""MDETR: one backbone pass for all prompts, then a joint transformer pass for each caption."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor
from transformers import DetrImageProcessor
from transformers.initialization import no_init_weights

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detections import Floats, Pixels
from ovood_ros.detectors.mdetr_model import (
    BACKBONES,
    POSITIONS,
    ROBERTA,
    WIDTH,
    CaptionEncoder,
    MdetrModel,
)
from ovood_ros.detectors.passes import MAX_PASSES, proposals_of
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.random_start import randomise, seeded
from ovood_ros.detectors.short_side import ShortSide
from ovood_ros.detectors.stock import Stock
from ovood_ros.detectors.tokens import Tokenize, check_length, hashed_tokens, load_tokenizer
from ovood_ros.errors import ModelError
from ovood_ros.frames import View
from ovood_ros.runtime.checkpoints import load_tensors, read_checkpoint
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import autocast, graphed, lowered, lowered_input
from ovood_ros.runtime.stored import TextModel, stored_file, text_folder
from ovood_ros.runtime.weights import RANDOM, revision_of

URLS = {
    name: f"https://zenodo.org/record/4721981/files/{name}"
    for name in (f"pretrained_{size}_checkpoint.pth" for size in ("resnet101", "EB3", "EB5"))
}
TOKENIZER = TextModel(
    "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", ["*.json", "*.txt"]
)
START, END = 0, 2
LENGTH_STEP = 16
"""Captions are padded to a multiple of this, so that a new prompt seldom needs a new graph."""
_TRAINING_ONLY = r"^contrastive_align_|\.pooler\.|\.position_ids$"


class Mdetr:
    def __init__(
        self, model: MdetrModel, captions: CaptionEncoder, tokenize: Tokenize, revision: str
    ) -> None:
        self.model = model.eval().requires_grad_(False)
        self.captions = captions.eval().requires_grad_(False)
        self.tokenize = tokenize
        self.revision = revision
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        """The caption encoder runs seldom, and stays on the CPU."""
        self.runtime = runtime
        self._input = ShortSide(runtime.device)
        self._body = lowered(self.model.to(runtime.device), runtime)
        self._encode_graph = graphed(self._encode_image, runtime)
        self._decode_graph = graphed(self._decode, runtime)

    @torch.no_grad()
    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> list[tuple[Tensor, ...]]:
        """Batches of words, their attention bias, and the positions that count for each prompt."""
        if joint and len(texts) > 1:
            ids, spans = self._joint_caption(texts)
            captions = [ids]
        else:
            captions = [self.tokenize(text) for text in texts]
            for text, ids in zip(texts, captions, strict=True):
                check_length(text, len(ids), POSITIONS - 2)
            spans = torch.ones(len(texts), POSITIONS, 1)
        length = -(-(max(map(len, captions)) + 2) // LENGTH_STEP) * LENGTH_STEP
        words = torch.zeros(len(captions), length, WIDTH)
        bias = torch.full((len(captions), length), -torch.inf)
        for row, ids in enumerate(captions):
            words[row, : len(ids) + 2] = self.captions(torch.tensor([START, *ids, END]))
            bias[row, : len(ids) + 2] = 0
        parts = (part.to(self.runtime.device).split(MAX_PASSES) for part in (words, bias, spans))
        return list(zip(*parts, strict=True))

    def _joint_caption(self, texts: Sequence[str]) -> tuple[list[int], Tensor]:
        """Builds the caption "a. b.". A prompt's score is the probability of its own tokens."""
        ids: list[int] = []
        spans = torch.zeros(1, POSITIONS, len(texts))
        for column, text in enumerate(texts):
            phrase = self.tokenize(f" {text}" if ids else text)
            spans[0, 1 + len(ids) : 1 + len(ids) + len(phrase), column] = 1
            ids += phrase + self.tokenize(".")
        check_length(". ".join(texts), len(ids), POSITIONS - 2)
        return ids, spans

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Sequence[Tensor]]:
        return [self._encode_graph(pixels) for pixels in self._input.resized(views)]

    @torch.no_grad()
    def detect(
        self, features: Sequence[Sequence[Tensor]], prompts: Sequence[Sequence[Tensor]]
    ) -> list[Proposals]:
        return [
            proposals_of([self._decode_graph(*batch, *view)[0] for batch in prompts])
            for view in features
        ]

    def _encode_image(self, pixels: Tensor) -> Sequence[Tensor]:
        encoded_image: list[Tensor] = self._body.encode_image(
            lowered_input(self._input.normalised(pixels), self.runtime)
        )
        return encoded_image

    def _decode(
        self, words: Tensor, bias: Tensor, spans: Tensor, *encoded_image: Tensor
    ) -> list[Tensor]:
        with autocast(self.runtime):
            hidden = self._body.decode(encoded_image, words, bias)
        boxes, pointers = self.model.heads(hidden)
        return [torch.cat([boxes, (pointers @ spans).clamp(max=1)], dim=-1)]


def random_models(channels: int = 512) -> tuple[MdetrModel, CaptionEncoder]:
    with seeded():
        model, captions = MdetrModel(channels), CaptionEncoder().eval()
        words, bias = captions(torch.tensor([START, 9, END]))[None], torch.zeros(1, 3)
        randomise(
            model,
            lambda pixels: model.heads(
                model.decode(model.encode_image(4 * pixels - 2), words, bias)
            ),
            {
                model.input_proj: (0, 0.3),
                model.class_embed: (0, 1),
                model.bbox_embed.layers[-1]: (-1, 0.2),
            },
        )
        model.class_embed.bias[-1] += 7  # As in a trained model, most boxes mean "no object".
    return model, captions


def _read_models(path: Path) -> tuple[MdetrModel, CaptionEncoder]:
    checkpoint = read_checkpoint(path)
    # The authors evaluate the moving average.
    tensors = checkpoint.get("model_ema") or checkpoint.get("model", checkpoint)
    try:
        channels = tensors["input_proj.weight"].shape[1]
        with no_init_weights():
            model, captions = MdetrModel(channels), CaptionEncoder()
    except (AttributeError, LookupError, TypeError):
        raise ModelError(
            f"{path} is no MDETR checkpoint with a backbone of {', '.join(BACKBONES.values())}"
        ) from None
    targets = model.state_dict() | captions.state_dict(prefix="transformer.")
    load_tensors(targets, tensors, path, _TRAINING_ONLY)
    return model, captions


def load(config: DetectorConfig) -> Mdetr:
    if config.weights == RANDOM:
        return Mdetr(*random_models(), hashed_tokens, RANDOM)
    path = stored_file(config, URLS)
    folder = text_folder(config, TOKENIZER)
    tokenize = load_tokenizer(folder, ROBERTA["vocab_size"])
    return Mdetr(*_read_models(path), tokenize, revision_of(path))


def fetch(config: DetectorConfig) -> None:
    if config.weights != RANDOM:
        text_folder(config, TOKENIZER, download=True)
        stored_file(config, URLS, download=True)


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """No library has MDETR: these are the steps of its authors' forward, on the plain network."""
    detector, processor = load(config), DetrImageProcessor()
    model, captions = detector.model.to(device), detector.captions.to(device)

    @torch.no_grad()
    def run(rgb: Pixels, threshold: float, text: str) -> tuple[Floats, Floats]:
        pixels = processor(images=rgb, return_tensors="pt").pixel_values.to(device)
        words = captions(torch.tensor([START, *detector.tokenize(text), END], device=device))[None]
        hidden = model.decode(model.encode_image(pixels), words, torch.zeros_like(words[..., 0]))
        boxes, pointers = model.heads(hidden[0])
        boxes, scores = boxes.float().cpu(), pointers.sum(-1).float().cpu()
        boxes *= torch.tensor(rgb.shape[1::-1] * 2)
        return boxes[scores > threshold].numpy(), scores[scores > threshold].numpy()

    return lambda rgb, threshold: [run(rgb, threshold, text) for text in texts]
