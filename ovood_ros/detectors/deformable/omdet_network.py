"""A faster OmDet-Turbo: it encodes text once, shares backbone and neck, and batches the passes."""

import copy
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize, pad
from torch.nn.utils.fusion import fuse_conv_bn_eval

from ovood_ros.detectors.deformable.layers import (
    BoxHead,
    DeformableAttention,
    FeedForward,
    Mlp,
    Norm,
    SelfAttention,
    additive,
    best_rows,
    precise_runtime,
)
from ovood_ros.detectors.deformable.library import Pass
from ovood_ros.detectors.deformable.sampling import Pyramids
from ovood_ros.detectors.deformable.swin import BlockParts, Swin
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.linear import Linear
from ovood_ros.runtime.lowering import lowered

LOGIT_EPS = 1e-5
TEMPERATURE = 0.07
ALIGNMENT = 16


def _swin(runtime: Runtime, backbone: Any) -> Swin:
    stem, *stages = backbone.vision_backbone._backbone.children()
    return Swin(
        runtime,
        (stem.proj, stem.norm),
        [
            [
                BlockParts(
                    (block.norm1, block.norm2),
                    (block.attn.qkv,),
                    block.attn.proj,
                    block.attn._get_rel_pos_bias()[0],
                    block.mlp,
                    block.shift_size[0],
                )
                for block in stage.blocks
            ]
            for stage in stages
        ],
        [stage.downsample for stage in stages[1:]],
        list(backbone.layer_norms),
        pad_first=False,
    )


def _single_branched(neck: Any) -> Any:
    """Returns a copy with each parallel 1x1 convolution merged into its 3x3 one, as in RepVGG."""
    neck = copy.deepcopy(neck)
    for layer in [*neck.fpn_blocks, *neck.pan_blocks]:
        for index, block in enumerate(layer.bottlenecks):
            wide, point = (fuse_conv_bn_eval(x.conv, x.norm) for x in (block.conv1, block.conv2))
            wide.weight += pad(point.weight, (1, 1, 1, 1))
            wide.bias += point.bias
            layer.bottlenecks[index] = nn.Sequential(wide, block.activation)
    return neck


class _Layer:
    def __init__(self, runtime: Runtime, stock: Any, activation: str) -> None:
        self.to_itself = SelfAttention(runtime, stock.self_attn, stock.norm1)
        self.to_image = DeformableAttention(runtime, stock.cross_attn, stock.norm2)
        self.mlp = FeedForward(runtime, [stock.linear1, stock.linear2], activation, stock.norm3)


class OmDetNetwork:
    def __init__(
        self, runtime: Runtime, model: Any, tokens: Callable[[Pass], tuple[Tensor, Tensor]]
    ) -> None:
        decoder, activation = model.decoder, model.config.decoder_activation
        self._model, self._runtime, self._tokens = model, runtime, tokens
        self._queries, self._dtype = decoder.num_queries, precise_runtime(runtime).dtype
        self._swin = _swin(runtime, model.vision_backbone)
        self._neck = lowered(_single_branched(model.encoder), runtime).to(runtime.dtype)
        # The library would compute this table on every call, and in the neck's own precision.
        build = model.encoder.build_2d_sincos_position_embedding
        self._neck.build_2d_sincos_position_embedding = cache(
            lambda *size, device, dtype: build(*size, device).to(dtype)
        )
        self._project = lowered(decoder.channel_projection_layers, runtime)
        self._pyramid = Pyramids(runtime.device)
        self._propose = Linear(precise_runtime(runtime), decoder.encoder_vision_features[0])
        self._propose_norm = Norm(runtime.plain(), decoder.encoder_vision_features[1])
        self._layers = [_Layer(runtime, layer, activation) for layer in decoder.layers]
        self._first_box_head = BoxHead(runtime, decoder.encoder_bbox_head)
        self._box_heads = [BoxHead(runtime, head) for head in decoder.decoder_bbox_head]
        self._place = Mlp(
            precise_runtime(runtime), list(decoder.query_position_head.layers), "relu"
        )

    def encode_text(self, passes: Sequence[Pass]) -> list[Tensor]:
        """Pads the text to a round length, so that a new prompt seldom needs a new CUDA graph."""
        tokens = [self._tokens(texts) for texts in passes]
        longest = max(len(task) for task, _ in tokens)
        length = longest + -(self._queries + longest) % ALIGNMENT
        rows = [self._encode_pass(task, classes, length - len(task)) for task, classes in tokens]
        return [torch.stack(column) for column in zip(*rows, strict=True)]

    def _encode_pass(self, task: Tensor, classes: Tensor, spare: int) -> list[Tensor]:
        language, decoder = self._model.language_backbone, self._model.decoder
        task, classes = task[None].to(self._runtime.device), classes.to(self._runtime.device)
        words = decoder.task_project(decoder.task_encoder(language.model(task)[0][0]))
        names = language(classes, encode_type="class")
        visible = torch.ones(1, 1, self._queries + len(words), dtype=torch.bool, device=task.device)
        return [
            pad(words, (0, 0, 0, spare)).to(self._dtype),
            additive(pad(visible, (0, spare))).to(self._runtime.dtype),
            *(
                normalize(head(names), dim=-1).T / TEMPERATURE
                for head in (decoder.encoder_class_head, decoder.decoder_class_head[-1])
            ),
        ]

    def encode_image(self, pixels: Tensor) -> list[Tensor]:
        maps = self._neck([level[None].permute(0, 3, 1, 2) for level in self._swin(pixels)])
        return [
            project(level)[0].permute(1, 2, 0)
            for project, level in zip(self._project, maps.extracted_states, strict=True)
        ]

    def decode(self, maps: Sequence[Tensor], *prompt: Tensor) -> tuple[Tensor, Tensor]:
        task, mask, first_names, last_names = prompt
        image, levels = self._pyramid(maps)
        hidden = self._propose_norm(self._propose(image * levels.inner))
        logits = normalize(hidden, dim=-1) @ first_names
        x, box_logits = best_rows(logits, self._queries, hidden, levels.box_logits)
        boxes, x = self._first_box_head(x, box_logits), x.to(self._dtype)
        for layer, box_head in zip(self._layers, self._box_heads, strict=True):
            positions = self._place(boxes)
            both = torch.cat([x, task], dim=1)
            both = layer.to_itself(both, pad(positions, (0, 0, 0, task.shape[1])), mask)
            x, task = both[:, : self._queries], both[:, self._queries :]
            x = layer.mlp(layer.to_image(x.contiguous(), positions, boxes, image, levels))
            boxes = box_head(x, boxes.logit(LOGIT_EPS))
        return boxes, (normalize(x.float(), dim=-1) @ last_names).mT
