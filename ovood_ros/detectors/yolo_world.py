"""YOLO-World. The backbone runs once for all prompts, and the text-guided neck once for each."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import normalize
from transformers import CLIPConfig, CLIPTextConfig, CLIPTextModelWithProjection
from transformers.initialization import no_init_weights

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.passes import MAX_PASSES, proposals_of
from ovood_ros.detectors.protocol import Proposals
from ovood_ros.detectors.random_start import seeded
from ovood_ros.detectors.stock import Stock
from ovood_ros.detectors.tokens import Tokenize, check_length, hashed_tokens, load_tokenizer
from ovood_ros.detectors.yolo_library import (
    RELEASE,
    library,
    random_model,
    read_model,
    stock_predictor,
)
from ovood_ros.detectors.yolo_net import Letterbox, YoloNet, best_anchors, letterboxed
from ovood_ros.frames import View
from ovood_ros.runtime.checkpoints import load_tensors, read_checkpoint
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.lowering import graphed
from ovood_ros.runtime.model_config import read_config
from ovood_ros.runtime.stored import TextModel, stored_file, text_folder
from ovood_ros.runtime.weights import RANDOM, revision_of

URLS = {
    name: f"{RELEASE}/{name}"
    for name in (f"yolov8{scale}-world{version}.pt" for scale in "smlx" for version in ("", "v2"))
}
CLIP = TextModel(
    "openai/clip-vit-base-patch32",
    "3d74acf9a28c67741b2f4f2ea7635f0aaf6f0268",
    ["*.json", "*.txt", "*.safetensors", "pytorch_model.bin"],
)
TEXT_WIDTH = 512

Maps = tuple[Sequence[Tensor], Letterbox]


class YoloWorld:
    def __init__(self, model: Any, clip: Any, tokenize: Tokenize, revision: str) -> None:
        self.model = model
        self.revision = revision
        self._clip = clip
        self._tokenize = tokenize
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        """The text encoder runs seldom, and stays on the CPU."""
        self.runtime = runtime
        self._net = YoloNet(self.model, runtime)
        self._backbone = graphed(self._net.backbone, runtime)
        self._decode_graph = graphed(self._decode, runtime)

    @torch.no_grad()
    def embed(self, text: str) -> Tensor:
        """(TEXT_WIDTH,) of unit length."""
        config, ids = self._clip.config, self._tokenize(text)
        check_length(text, len(ids), config.max_position_embeddings - 2)
        # CLIP's start and end tokens are its last two ids; its published config names others.
        ids = [config.vocab_size - 2, *ids, config.vocab_size - 1]
        hidden = self._clip.text_model(torch.tensor([ids])).last_hidden_state[0, -1]
        return normalize(self._clip.text_projection(hidden), dim=0)

    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Sequence[Tensor]:
        """Batches of (passes, prompts of a pass, TEXT_WIDTH)."""
        vectors = torch.stack([self.embed(text) for text in texts]).to(self.runtime.device)
        batches: Sequence[Tensor] = vectors.unsqueeze(0 if joint else 1).split(MAX_PASSES)
        return batches

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Maps]:
        inputs = (letterboxed(view, self.model.side_px, self.runtime.device) for view in views)
        return [(self._backbone(rgb), letterbox) for rgb, letterbox in inputs]

    @torch.no_grad()
    def detect(self, features: Sequence[Maps], prompts: Sequence[Tensor]) -> list[Proposals]:
        return [
            letterbox.undone(proposals_of([self._decode_graph(text, *maps)[0] for text in prompts]))
            for maps, letterbox in features
        ]

    def _decode(self, text: Tensor, *maps: Tensor) -> list[Tensor]:
        return [best_anchors(*self._net.detect(maps, text))]


def _load_clip(folder: Path) -> tuple[Any, Tokenize]:
    """The published file is a pickle, and holds the image tower too."""
    config = read_config(CLIPConfig, folder).text_config
    config.projection_dim = TEXT_WIDTH
    with no_init_weights():
        clip = CLIPTextModelWithProjection(config).eval()
    if not (path := folder / "model.safetensors").is_file():
        path = folder / "pytorch_model.bin"
    spare = r"^(vision_model|visual_projection|logit_scale)|\.position_ids$"
    load_tensors(clip.state_dict(), read_checkpoint(path), path, spare)
    return clip, load_tokenizer(folder, config.vocab_size)


def load(config: DetectorConfig) -> YoloWorld:
    if config.weights == RANDOM:
        with seeded():
            clip = CLIPTextModelWithProjection(CLIPTextConfig()).eval()
        return YoloWorld(random_model("yolov8l-worldv2"), clip, hashed_tokens, RANDOM)
    library()  # A missing extra is named before missing weights.
    path = stored_file(config, URLS)
    model = read_model(path, world=True)
    return YoloWorld(model, *_load_clip(text_folder(config, CLIP)), revision_of(path))


def fetch(config: DetectorConfig) -> None:
    if config.weights != RANDOM:
        text_folder(config, CLIP, download=True)
        stored_file(config, URLS, download=True)


def stock(config: DetectorConfig, texts: Sequence[str], device: torch.device) -> Stock:
    """Text is embedded once, as the library's `set_classes` does."""
    detector = load(config)
    detector.model.names, detector.model.model[-1].nc = {0: "prompt"}, 1
    passes = [{"txt_feats": detector.embed(text).to(device)[None, None]} for text in texts]
    vars(detector.model).update(passes[0])
    return stock_predictor(detector.model, device, passes)
