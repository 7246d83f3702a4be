"""A faster Grounding DINO: it encodes text once, shares the backbone and batches the passes."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import linear, pad
from transformers.models.grounding_dino import modeling_grounding_dino as upstream

from ovood_ros.detectors.deformable.fusion import ALIGNMENT, Fusion
from ovood_ros.detectors.deformable.layers import (
    BoxHead,
    DeformableAttention,
    FeedForward,
    Mlp,
    Norm,
    SelfAttention,
    additive,
    attend,
    best_rows,
    precise_runtime,
)
from ovood_ros.detectors.deformable.library import Pass
from ovood_ros.detectors.deformable.sampling import Levels, Pyramids
from ovood_ros.detectors.deformable.swin import BlockParts, Swin
from ovood_ros.detectors.deformable.text_positions import phrase_positions
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.graphs import streams_of
from ovood_ros.runtime.linear import Linear
from ovood_ros.runtime.lowering import lowered

LOGIT_EPS = 1e-5


def _swin(runtime: Runtime, backbone: Any) -> Swin:
    stem, stages = backbone.swin.embeddings, list(backbone.swin.encoder.layers)
    return Swin(
        runtime,
        (stem.patch_embeddings.projection, stem.norm),
        [
            [
                BlockParts(
                    (block.layernorm_before, block.layernorm_after),
                    (block.attention.q_proj, block.attention.k_proj, block.attention.v_proj),
                    block.attention.o_proj,
                    block.attention.relative_position_bias()[0],
                    block.mlp,
                    block.shift_size,
                )
                for block in stage.blocks
            ]
            for stage in stages
        ],
        [stage.downsample for stage in stages[:-1]],
        list(backbone.hidden_states_norms.values()),
        pad_first=True,
    )


class _SideStream:
    """On CUDA, lets the text's many tiny kernels run beside the image's large ones.

    What the forked work reads must stay referenced until `join`, or its memory may be reused.
    """

    def __init__(self, runtime: Runtime) -> None:
        self._stream = streams_of(runtime.device).urgent if runtime.graphs else None

    def fork(self) -> AbstractContextManager[None]:
        if self._stream is None:
            return nullcontext()
        self._stream.wait_stream(torch.cuda.current_stream())
        return torch.cuda.stream(self._stream)

    def join(self) -> None:
        if self._stream is not None:
            torch.cuda.current_stream().wait_stream(self._stream)


class _Projection:
    """A convolution and a group norm, which torch would run only with the channels first."""

    def __init__(self, runtime: Runtime, stock: Any) -> None:
        self._conv, self._norm = lowered(stock[:1], runtime), stock[1]

    def __call__(self, level: Tensor) -> Tensor:
        norm, level = self._norm, self._conv(level[None].permute(0, 3, 1, 2))[0].permute(1, 2, 0)
        groups = level.view(-1, norm.num_groups, level.shape[-1] // norm.num_groups)
        apart = groups.transpose(0, 1).to(torch.float32, memory_format=torch.contiguous_format)
        variance, mean = torch.var_mean(apart.flatten(1), 1, correction=0, keepdim=True)
        gain = norm.weight.view(groups.shape[1:]) * (variance + norm.eps).rsqrt()
        offset = torch.addcmul(norm.bias.view_as(gain), mean, gain, value=-1)
        return torch.addcmul(offset, groups, gain).view(level.shape)


class _EncoderLayer:
    def __init__(self, runtime: Runtime, stock: Any, activation: str) -> None:
        text, image = stock.text_enhancer_layer, stock.deformable_layer
        self.fuse = Fusion(runtime, stock.fusion_layer)
        self.text_attention = SelfAttention(runtime, text.self_attn, text.layer_norm_before)
        self.text_mlp = FeedForward(
            runtime, [text.fc1, text.fc2], activation, text.layer_norm_after
        )
        self.attention = DeformableAttention(runtime, image.self_attn, image.self_attn_layer_norm)
        self.mlp = FeedForward(runtime, [image.fc1, image.fc2], activation, image.final_layer_norm)


class _DecoderLayer:
    def __init__(self, runtime: Runtime, stock: Any, activation: str) -> None:
        self.to_itself = SelfAttention(runtime, stock.self_attn, stock.self_attn_layer_norm)
        text = stock.encoder_attn_text
        self._heads = text.num_attention_heads
        self._query, self._out = Linear(runtime, text.query), Linear(runtime, text.out_proj)
        self._key_value = Linear(runtime, text.key, text.value)
        self._norm = Norm(runtime, stock.encoder_attn_text_layer_norm)
        self.to_image = DeformableAttention(
            runtime, stock.encoder_attn, stock.encoder_attn_layer_norm
        )
        self.mlp = FeedForward(runtime, [stock.fc1, stock.fc2], activation, stock.final_layer_norm)

    def to_text(self, x: Tensor, positions: Tensor, text: Tensor, mask: Tensor) -> Tensor:
        q, (k, v) = self._query(x + positions), self._key_value(text).chunk(2, dim=-1)
        return self._norm(x, self._out(attend(q, k, v, self._heads, mask)))


class DinoNetwork:
    def __init__(
        self, runtime: Runtime, detector: Any, tokens: Callable[[Pass], tuple[Tensor, Tensor]]
    ) -> None:
        self._model = model = detector.model
        self._runtime, self._tokens, self._dtype = runtime, tokens, precise_runtime(runtime).dtype
        activation = model.config.activation_function
        self._swin = _swin(runtime, model.backbone.conv_encoder.model)
        self._projections = [_Projection(runtime, x) for x in model.input_proj_vision]
        self._pyramid, self._positions = Pyramids(runtime.device), cache(self._image_positions)
        self._side = _SideStream(runtime)
        self._encoder = [_EncoderLayer(runtime, x, activation) for x in model.encoder.layers]
        self._propose = Linear(precise_runtime(runtime), model.enc_output)
        self._propose_norm = Norm(runtime.plain(), model.enc_output_norm)
        self._queries = model.query_position_embeddings.weight.to(self._dtype)
        self._decoder = [_DecoderLayer(runtime, x, activation) for x in model.decoder.layers]
        heads = [model.encoder_output_bbox_embed, *model.decoder.bbox_embed[:-1]]
        self._box_heads = [BoxHead(runtime, head) for head in heads]
        self._last_norm = Norm(runtime.plain(), model.decoder.layer_norm)
        self._last_box_head = BoxHead(runtime, detector.bbox_embed[-1])
        self._place = Mlp(runtime, list(model.decoder.reference_points_head.layers), "relu")
        # The library's sine embedding of a box, as the sine of one matrix product.
        index = torch.arange(model.config.d_model // 2, device=runtime.device)
        rates = 2 * torch.pi / 10000 ** (index // 2 * 2 / len(index))
        self._rates = torch.block_diag(*[rates] * 4)[[1, 0, 2, 3]].T
        self._phases = (index % 2 * torch.pi / 2).repeat(4)

    def encode_text(self, passes: Sequence[Pass]) -> list[Tensor]:
        """Pads the text to a round length, so that a new prompt seldom needs a new CUDA graph."""
        captions = [self._tokens(texts) for texts in passes]
        length = -(-max(len(ids) for ids, _ in captions) // ALIGNMENT) * ALIGNMENT
        rows = [self._encode_pass(ids, spans, length - len(ids)) for ids, spans in captions]
        return [torch.cat(column) for column in zip(*rows, strict=True)]

    def _encode_pass(self, ids: Tensor, spans: Tensor, spare: int) -> list[Tensor]:
        model, device = self._model, self._runtime.device
        ids, spans = ids[None].to(device), spans[None].to(device)
        # Older versions of transformers keep the delimiters inside this function.
        split: Any = upstream.generate_masks_with_special_tokens_and_transfer_map
        delimiters = [model.special_tokens] if hasattr(model, "special_tokens") else []
        phrases, _ = split(ids, *delimiters)
        places = phrase_positions(phrases)
        hidden = model.text_backbone(ids, phrases[:, None], torch.zeros_like(ids), places)
        text = model.text_projection(hidden.last_hidden_state)
        positions = model.encoder.layers[0].get_text_position_embeddings(text, None, places.float())
        phrases = pad(phrases, (0, spare, 0, spare))
        phrases |= torch.eye(phrases.shape[-1], dtype=torch.bool, device=device)
        return [
            *(pad(x, (0, 0, 0, spare)).to(self._dtype) for x in (text, positions)),
            additive(phrases[:, None]).to(self._runtime.dtype),
            additive(pad(spans, (0, spare))),
        ]

    def encode_image(self, pixels: Tensor) -> list[Tensor]:
        maps = self._swin(pixels)
        return [
            project(level).to(self._dtype)
            for project, level in zip(self._projections, [*maps, maps[-1]], strict=True)
        ]

    def _image_positions(self, levels: Levels) -> Tensor:
        model, tables = self._model, []
        for shape_hw, own in zip(levels.shapes_hw, model.level_embed, strict=True):
            seen = torch.ones(1, *shape_hw, device=own.device)
            tables.append(model.backbone.position_embedding(seen, seen).flatten(2).mT + own)
        return torch.cat(tables, dim=1).to(self._dtype)

    def decode(self, maps: Sequence[Tensor], *prompt: Tensor) -> tuple[Tensor, Tensor]:
        text, text_positions, phrases, spans = prompt
        mask = spans.amax(1, keepdim=True)
        image, levels = self._pyramid(maps)
        image, centres = (x.expand(len(text), -1, -1).contiguous() for x in (image, levels.centres))
        fusion_mask, attention_mask = mask.to(self._dtype), mask[:, None].to(phrases.dtype)
        places = self._positions(levels)
        for layer in self._encoder:
            prepared = layer.fuse.prepare(image, text)
            with self._side.fork():
                text = layer.text_attention(layer.fuse.text(prepared), text_positions, phrases)
                text = layer.text_mlp(text)
            image = layer.fuse.image(prepared, fusion_mask)
            image = layer.mlp(layer.attention(image, places, centres, image, levels))
            self._side.join()

        words = text.float().mT
        hidden = self._propose_norm(self._propose(image * levels.inner))
        logits = torch.baddbmm(mask, hidden, words)
        hidden, box_logits = best_rows(logits, len(self._queries), hidden, levels.box_logits)
        x = self._queries.expand(len(text), -1, -1).contiguous()
        for step, box_head in zip(self._decoder, self._box_heads, strict=True):
            boxes = box_head(hidden, box_logits)
            positions = self._place(linear(boxes, self._rates, self._phases).sin())
            x = step.to_text(step.to_itself(x, positions), positions, text, attention_mask)
            hidden = x = step.mlp(step.to_image(x, positions, boxes, image, levels))
            box_logits = boxes.logit(LOGIT_EPS)
        x = self._last_norm(x)
        return self._last_box_head(x, box_logits), ((x @ words)[:, None] + spans[:, :, None]).amax(
            -1
        )
