"""OWL-ViT: a box and an embedding for each patch, and a prompt is one dot product away."""

import zlib
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import elu, normalize
from transformers import AutoTokenizer, OwlViTConfig, OwlViTForObjectDetection

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.owl_tower import PackedEncoder
from ovood_ros.detectors.protocol import Patches, Proposals, View
from ovood_ros.errors import ConfigError
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.graphs import Graphed
from ovood_ros.runtime.pixels import cut_views, resize
from ovood_ros.runtime.weights import RANDOM, load_pretrained, revision_of, weights_folder

CLIP_MEAN = (0.48145466, 0.4578275, 0.40821073)
CLIP_STD = (0.26862954, 0.26130258, 0.27577711)


class Owl:
    def __init__(self, model: Any, tokenize: Callable[[str], list[int]], revision: str) -> None:
        self.model = model
        self.revision = revision
        self.max_side_px: int = model.config.vision_config.image_size
        self._patch_px: int = model.config.vision_config.patch_size
        self._tokenize = tokenize
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        self.runtime = runtime
        self.model.to(runtime.device)
        encoder = self.model.owlvit.vision_model.encoder
        self._mean = 255 * torch.tensor(CLIP_MEAN, device=runtime.device)[:, None, None]
        self._std = 255 * torch.tensor(CLIP_STD, device=runtime.device)[:, None, None]
        self._encoder: Callable[[Sequence[Tensor]], list[Tensor]] = (
            PackedEncoder(encoder, runtime)
            if runtime.fast
            else lambda groups: [encoder(inputs_embeds=x).last_hidden_state for x in groups]
        )
        self._forward = Graphed(self._see, runtime.device) if runtime.graphs else self._see

    @torch.no_grad()
    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Tensor:
        """Prompts never affect each other here, so `joint` changes nothing."""
        length = self.model.config.text_config.max_position_embeddings
        ids = torch.zeros(len(texts), length, dtype=torch.long)
        mask = torch.zeros_like(ids)
        for row, text in enumerate(texts):
            tokens = self._tokenize(text)
            if len(tokens) > length:
                raise ConfigError(
                    f"the prompt '{text}' has {len(tokens) - 2} tokens; the limit is {length - 2}"
                )
            ids[row, : len(tokens)] = torch.tensor(tokens)
            mask[row, : len(tokens)] = 1
        device = self.runtime.device
        features = self.model.owlvit.get_text_features(ids.to(device), mask.to(device))
        return normalize(features.pooler_output, dim=-1)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Patches]:
        sizes = [view.size_wh or (self.max_side_px, self.max_side_px) for view in views]
        crops = cut_views(views, self.runtime.device)
        rows_of = {size: [i for i, own in enumerate(sizes) if own == size] for size in sizes}
        outputs = self._forward(
            *(
                torch.stack([resize(crops[i], size, "bicubic") for i in rows])
                for size, rows in rows_of.items()
            )
        )
        widths = [
            4,
            self.model.class_head.dense0.out_features,
            1,
            1,
            self.model.class_head.query_dim,
        ]
        patches = {}
        for ((width, height), rows), output in zip(rows_of.items(), outputs, strict=True):
            for row, packed in zip(rows, output, strict=True):
                boxes, embeddings, shift, scale, hidden = packed.split(widths, dim=1)
                grid = (height // self._patch_px, width // self._patch_px)
                patches[row] = Patches(grid, boxes, embeddings, shift[:, 0], scale[:, 0], hidden)
        return [patches[row] for row in range(len(views))]

    def detect(self, features: Sequence[Patches], prompts: Tensor) -> list[Proposals]:
        return [
            Proposals(
                view.boxes_xyxy.cpu().numpy()[None],
                ((prompts @ view.embeddings.T + view.logit_shift) * view.logit_scale)
                .sigmoid()
                .cpu()
                .numpy(),
            )
            for view in features
        ]

    def _cropped(self, table: Tensor, grid_hw: Sequence[int]) -> Tensor:
        """The top left of a per-patch table. Interpolating it, as the library does, ruins AP."""
        side = self.max_side_px // self._patch_px
        return table.view(side, side, -1)[: grid_hw[0], : grid_hw[1]].flatten(0, 1)

    def _see(self, *groups: Tensor) -> list[Tensor]:
        """(views, 3, height, width) in 0..255 to (views, patches, the fields of `Patches`)."""
        grids = [[side // self._patch_px for side in group.shape[2:]] for group in groups]
        tokens = self._encoder(list(map(self._embed, groups, grids)))
        return list(map(self._heads, tokens, grids))

    def _embed(self, pixels: Tensor, grid_hw: Sequence[int]) -> Tensor:
        vision = self.model.owlvit.vision_model
        positions = vision.embeddings.position_embedding.weight
        patches = vision.embeddings.patch_embedding((pixels - self._mean) / self._std)
        patches = patches.flatten(2).transpose(1, 2) + self._cropped(positions[1:], grid_hw)
        first = (vision.embeddings.class_embedding + positions[0]).expand(len(pixels), 1, -1)
        tokens: Tensor = vision.pre_layernorm(torch.cat([first, patches], dim=1))
        return tokens

    def _heads(self, tokens: Tensor, grid_hw: Sequence[int]) -> Tensor:
        model, head = self.model, self.model.class_head
        tokens = model.owlvit.vision_model.post_layernorm(tokens)
        hidden = model.layer_norm(tokens[:, 1:] * tokens[:, :1])
        boxes = (model.box_head(hidden) + self._cropped(model.box_bias, grid_hw)).sigmoid()
        # The model's boxes span its full square, of which the view is the top left.
        x, y, width, height = (boxes * (self.max_side_px / self._patch_px)).unbind(-1)
        rows, columns = grid_hw
        corners = [(x - width / 2) / columns, (y - height / 2) / rows]
        corners += [(x + width / 2) / columns, (y + height / 2) / rows]
        embeddings = normalize(head.dense0(hidden), dim=-1)
        shift, scale = head.logit_shift(hidden), elu(head.logit_scale(hidden)) + 1
        return torch.cat([torch.stack(corners, -1), embeddings, shift, scale, hidden], dim=-1)


def _hashed_tokens(text: str) -> list[int]:
    """Stands in for the vocabulary, which random weights do not have."""
    return [49406, *(1 + zlib.crc32(word.encode()) % 49000 for word in text.split()), 49407]


def load(config: DetectorConfig) -> Owl:
    if config.weights == RANDOM:
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(0)
            model = OwlViTForObjectDetection(OwlViTConfig()).eval().requires_grad_(False)
            for head in (model.class_head, model.box_head):
                for layer in head.modules():
                    if isinstance(layer, torch.nn.Linear):
                        layer.reset_parameters()  # The library's own start saturates every sigmoid.
        return Owl(model, _hashed_tokens, RANDOM)
    folder = weights_folder(config)
    model = load_pretrained(OwlViTForObjectDetection, folder)
    tokenizer = AutoTokenizer.from_pretrained(folder, local_files_only=True)
    return Owl(model, lambda text: tokenizer.encode(text, verbose=False), revision_of(folder))
