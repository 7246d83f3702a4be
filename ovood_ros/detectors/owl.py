"""OWL-ViT and OWLv2. Each patch has a box and an embedding, which a dot product scores."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import elu, normalize

from ovood_ros.config.schema import DetectorConfig
from ovood_ros.detectors.owl_library import Library, load_library, stock, towers
from ovood_ros.detectors.owl_tower import Encoder, encoder_for
from ovood_ros.detectors.patch_grid import encoded_size
from ovood_ros.detectors.protocol import Patches, Proposals
from ovood_ros.frames import View
from ovood_ros.runtime.arrays import alike
from ovood_ros.runtime.device import Runtime, release_memory
from ovood_ros.runtime.linear import Linear, linear_of
from ovood_ros.runtime.lowering import graphed
from ovood_ros.runtime.pixels import cut_views, resize, resize_all

__all__ = ["Owl", "load", "stock"]

MAX_SHRINK = 4
"""OWLv2's preprocessing blurs the padded square at full size, so far larger frames shrink first."""


def _blurred_square(planes: Tensor, side_px: int) -> Tensor:
    """OWLv2's padding, blur and resize, for which torch's convolution takes a CPU 0.1 to 0.5 s."""
    _, height, width = planes.shape
    square: Any = np.zeros((max(height, width), max(height, width), 3), np.float32)
    square[:height, :width] = planes.permute(1, 2, 0).numpy()
    if (sigma := (len(square) / side_px - 1) / 2) > 0:
        cv2.GaussianBlur(square, (2 * math.ceil(3 * sigma) + 1,) * 2, sigma, dst=square)
    return torch.from_numpy(cv2.resize(square, (side_px, side_px)))


class Owl:
    def __init__(self, library: Library) -> None:
        self.model = library.model
        self.revision = library.revision
        self.max_side_px: int = self.model.config.vision_config.image_size
        self.patch_px: int = self.model.config.vision_config.patch_size
        self._pads = self.model.config.model_type == "owlv2"
        self.library = library
        self._vision = towers(self.model).vision_model
        self.set_runtime(Runtime(torch.device("cpu")))

    def set_runtime(self, runtime: Runtime) -> None:
        self.runtime = runtime
        model, processor, vision = self.model, self.library.processor, self._vision
        # The text model seldom runs, and stays off the device.
        for part in (*vision.children(), model.layer_norm, model.class_head, model.box_head):
            if part is not vision.encoder:
                part.to(runtime.device)
        self._encoder: Encoder = list  # Frees the old encoder before the new one takes memory.
        release_memory()
        self._encoder = encoder_for(runtime, self.library.image_encoder())
        self._box_bias = model.box_bias.to(runtime.device)
        self._mean = 255 * torch.tensor(processor.image_mean, device=runtime.device)[:, None, None]
        self._std = 255 * torch.tensor(processor.image_std, device=runtime.device)[:, None, None]
        # The first and the last layers cost little, and suffer most from a coarse precision. So
        # they get the next finer one.
        outer = (
            replace(runtime, precision="float32") if runtime.precision == "bfloat16" else runtime
        )
        outer = outer.floating()
        kernel = self._vision.embeddings.patch_embedding.weight
        self._project = Linear(outer, linear_of(kernel.flatten(1)))
        self._class = Linear(outer, model.class_head.dense0)
        self._box0 = Linear(outer, model.box_head.dense0, activation="gelu")
        self._box1 = Linear(outer, model.box_head.dense1, activation="gelu")
        self._forward = graphed(self._encode_pixels, runtime)

    @torch.no_grad()
    def encode_prompts(self, texts: Sequence[str], joint: bool = False) -> Tensor:
        """Prompts never affect each other here, so `joint` changes nothing."""
        ids, mask = self.library.token_ids(texts)
        used = int(mask.sum(1).max())  # No token attends to the padding after it.
        return self.encode_tokens(ids[:, :used], mask[:, :used]).to(self.runtime.device)

    def encode_tokens(self, ids: Tensor, mask: Tensor) -> Tensor:
        return normalize(towers(self.model).get_text_features(ids, mask).pooler_output, dim=-1)

    @torch.no_grad()
    def encode_views(self, views: Sequence[View]) -> list[Patches]:
        pictures = self._pictures(views)
        groups = alike(picture.shape for picture in pictures)
        [packed] = self._forward(*(torch.stack([pictures[i] for i in group]) for group in groups))
        order = [i for group in groups for i in group]
        grids = [self._grid(pictures[i]) for i in order]
        parts = packed.split([rows * columns for rows, columns in grids])
        found = dict(zip(order, zip(grids, parts, strict=True), strict=True))
        return [self._patches(view, *found[i]) for i, view in enumerate(views)]

    def encode_picture(self, pixels: Tensor) -> Patches:
        """For one view that is already resized: (1, 3, height, width) in 0..255."""
        return self._unpacked(self._grid(pixels), self._encode_pixels(pixels)[0])

    def detect(self, features: Sequence[Patches], prompts: Tensor) -> list[Proposals]:
        proposals = []
        for view in features:
            both = torch.cat([view.boxes_xyxy.T, view.logits(prompts).sigmoid()]).cpu().numpy()
            proposals.append(Proposals(both[:4].T.copy()[None], both[4:]))
        return proposals

    def _pictures(self, views: Sequence[View]) -> list[Tensor]:
        """(3, height, width) in 0..255 for each view."""
        crops = cut_views(views, self.runtime.device)
        for i, view in enumerate(views):
            if view.size_wh is None and self._pads:
                crops[i] = self._padded(crops[i])
        sizes_wh = [encoded_size(view, self.max_side_px, self.patch_px) for view in views]
        return resize_all(crops, sizes_wh, "bicubic")

    def _padded(self, crop: Tensor) -> Tensor:
        """OWLv2's own preprocessing, on the device: (side, side, 3) in 0..255."""
        planes = crop.permute(2, 0, 1)
        if (shrink := MAX_SHRINK * self.max_side_px / max(crop.shape)) < 1:
            height, width = (math.ceil(side * shrink) for side in crop.shape[:2])
            planes = resize(crop, (width, height), "bilinear")
        if self.runtime.fast and planes.is_cpu:
            return _blurred_square(planes, self.max_side_px)
        square: Tensor = self.library.processor(
            planes.float(), input_data_format="channels_first", do_rescale=False, do_normalize=False
        ).pixel_values[0]
        return square.permute(1, 2, 0)

    def _grid(self, pictures: Tensor) -> tuple[int, int]:
        return pictures.shape[-2] // self.patch_px, pictures.shape[-1] // self.patch_px

    def _patches(self, view: View, grid_hw: tuple[int, int], packed: Tensor) -> Patches:
        if view.size_wh is None and self._pads:
            # The region is the top left of the square; patches of the padding are dropped.
            left, top, right, bottom = view.region_xyxy
            width, height = right - left, bottom - top
            rows, columns = (-(-grid_hw[0] * s // max(width, height)) for s in (height, width))
            packed = packed.unflatten(0, grid_hw)[:rows, :columns].flatten(0, 1)
            grid_hw = rows, columns
            packed[:, 0:4:2] *= max(width, height) / width
            packed[:, 1:4:2] *= max(width, height) / height
        return self._unpacked(grid_hw, packed)

    def _unpacked(self, grid_hw: tuple[int, int], packed: Tensor) -> Patches:
        starts = [4, 5, 6, 6 + self.model.class_head.dense0.out_features]
        boxes, shift, scale, embeddings, hidden = packed.tensor_split(starts, dim=1)
        return Patches(grid_hw, boxes, embeddings, shift[:, 0], scale[:, 0], hidden)

    def _cropped(self, table: Tensor, grid_hw: Sequence[int]) -> Tensor:
        """Crops a per-patch table to the grid. Interpolating it, as the library does, ruins AP."""
        side = self.max_side_px // self.patch_px
        return table.view(side, side, -1)[: grid_hw[0], : grid_hw[1]]

    def _encode_pixels(self, *groups: Tensor) -> list[Tensor]:
        """Groups of (views, 3, height, width) in 0..255 to (all patches, fields of `Patches`)."""
        model, head = self.model, self.model.class_head
        tokens = map(self._vision.post_layernorm, self._encoder(list(map(self._embed, groups))))
        hidden = model.layer_norm(torch.cat([(t[:, 1:] * t[:, :1]).flatten(0, 1) for t in tokens]))
        offsets = model.box_head.dense2(self._box1(self._box0(hidden)).float())
        grids = list(map(self._grid, groups))
        counts = [len(group) * math.prod(grid) for group, grid in zip(groups, grids, strict=True)]
        boxes = torch.cat(list(map(self._boxes, offsets.split(counts), grids)))
        shift, scale = head.logit_shift(hidden), elu(head.logit_scale(hidden)) + 1
        embeddings = normalize(self._class(hidden).float(), dim=-1)
        return [torch.cat([boxes, shift, scale, embeddings, hidden], dim=1)]

    def _embed(self, pixels: Tensor) -> Tensor:
        embeddings, (rows, columns) = self._vision.embeddings, self._grid(pixels)
        positions = embeddings.position_embedding.weight
        # The library's convolution is a matrix product with each patch, which is much faster.
        squares = ((pixels - self._mean) / self._std).reshape(
            -1, 3, rows, self.patch_px, columns, self.patch_px
        )
        patches = self._project(squares.permute(0, 2, 4, 1, 3, 5).flatten(3))
        patches = (patches + self._cropped(positions[1:], (rows, columns))).flatten(1, 2)
        first = (embeddings.class_embedding + positions[0]).expand(len(pixels), 1, -1)
        tokens: Tensor = self._vision.pre_layernorm(torch.cat([first, patches], dim=1))
        return tokens

    def _boxes(self, offsets: Tensor, grid_hw: tuple[int, int]) -> Tensor:
        """(views * patches, 4) from the box head to corners, in shares of the view."""
        boxes = offsets.view(-1, *grid_hw, 4) + self._cropped(self._box_bias, grid_hw)
        centre, size = boxes.sigmoid().view(-1, 4).chunk(2, dim=1)
        corners = torch.cat([centre.add(size, alpha=-0.5), centre.add(size, alpha=0.5)], dim=1)
        # The model's boxes span its full square, of which the view is the top left.
        corners[:, 0::2] *= self.max_side_px / (grid_hw[1] * self.patch_px)
        corners[:, 1::2] *= self.max_side_px / (grid_hw[0] * self.patch_px)
        return corners


def load(config: DetectorConfig) -> Owl:
    return Owl(load_library(config))
