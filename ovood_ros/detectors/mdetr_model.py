"""MDETR's network (Kamath et al. 2021) for inference, under the names in its checkpoints."""

import math
from collections.abc import Sequence
from typing import Any

import timm
import torch
from torch import Tensor, nn
from transformers import RobertaConfig, RobertaModel

from ovood_ros.detectors.short_side import corners

WIDTH = 256
HEADS = 8
LAYERS = 6
QUERIES = 100
POSITIONS = 255
"""A box points at positions in the caption; one more column means "no object"."""
BACKBONES = {2048: "resnet101", 384: "tf_efficientnet_b3", 512: "tf_efficientnet_b5"}
"""The backbones' names, by their number of output channels."""
ROBERTA: dict[str, Any] = {
    "vocab_size": 50265,
    "max_position_embeddings": 514,
    "type_vocab_size": 1,
    "layer_norm_eps": 1e-5,
}
"""Where roberta-base differs from the library's defaults."""


def _attend(attention: Any, query: Tensor, key: Tensor, value: Tensor, bias: Tensor | None) -> Any:
    return attention(query, key, value, key_padding_mask=bias, need_weights=False)[0]


class _Layer(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.self_attn = nn.MultiheadAttention(WIDTH, HEADS)
        self.norm1 = nn.LayerNorm(WIDTH)
        self.linear1 = nn.Linear(WIDTH, 8 * WIDTH)
        self.linear2 = nn.Linear(8 * WIDTH, WIDTH)

    def attend_to_self(self, x: Tensor, pos_embed: Tensor, bias: Tensor | None = None) -> Any:
        placed = x + pos_embed
        return self.norm1(x + _attend(self.self_attn, placed, placed, x, bias))

    def feed_forward(self, x: Tensor) -> Any:
        return x + self.linear2(self.linear1(x).relu_())


class _EncoderLayer(_Layer):
    def __init__(self) -> None:
        super().__init__()
        self.norm2 = nn.LayerNorm(WIDTH)

    def forward(self, x: Tensor, pos_embed: Tensor, bias: Tensor) -> Any:
        return self.norm2(self.feed_forward(self.attend_to_self(x, pos_embed, bias)))


class _DecoderLayer(_Layer):
    def __init__(self) -> None:
        super().__init__()
        self.cross_attn_image = nn.MultiheadAttention(WIDTH, HEADS)
        self.norm3 = nn.LayerNorm(WIDTH)
        self.norm4 = nn.LayerNorm(WIDTH)

    def forward(
        self, x: Tensor, pos_embed: Tensor, keys: Tensor, memory: Tensor, bias: Tensor
    ) -> Any:
        x = self.attend_to_self(x, pos_embed)
        x = self.norm3(x + _attend(self.cross_attn_image, x + pos_embed, keys, memory, bias))
        return self.norm4(self.feed_forward(x))


def _group(**children: nn.Module) -> Any:
    return nn.ModuleDict(children)


def _sine_positions(grid: Tensor) -> Tensor:
    """(rows x columns, WIDTH) for a (channels, rows, columns)."""
    (_, rows, columns), device = grid.shape, grid.device
    periods = 10000 ** (torch.arange(0, WIDTH // 2, 2, device=device) / (WIDTH // 2))

    def waves(count: int) -> Tensor:
        angles = (
            torch.arange(1, count + 1, device=device)[:, None] * (2 * math.pi / count) / periods
        )
        return torch.stack([angles.sin(), angles.cos()], dim=-1).flatten(1)

    return torch.cat(torch.broadcast_tensors(waves(rows)[:, None], waves(columns)), -1).flatten(
        0, 1
    )


class CaptionEncoder(nn.Module):
    """Its tensors are stored under `transformer.`."""

    def __init__(self) -> None:
        super().__init__()
        self.text_encoder = RobertaModel(RobertaConfig(**ROBERTA), add_pooling_layer=False)
        fc = nn.Linear(self.text_encoder.config.hidden_size, WIDTH)
        self.resizer = _group(fc=fc, layer_norm=nn.LayerNorm(WIDTH, eps=1e-12))

    def forward(self, ids: Tensor) -> Any:
        """(tokens,) to (tokens, WIDTH)."""
        hidden = self.text_encoder(ids[None]).last_hidden_state[0]
        return self.resizer.layer_norm(self.resizer.fc(hidden))


class MdetrModel(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        body = timm.create_model(BACKBONES[channels], features_only=True, out_indices=[4])
        for layer in body.modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.eps = 1e-5  # The authors' frozen batch norm; EfficientNet's own is 1e-3.
        self.backbone: Any = nn.ModuleList([_group(body=body)])
        self.input_proj = nn.Conv2d(channels, WIDTH, 1)
        self.query_embed = nn.Embedding(QUERIES, WIDTH)
        self.transformer = _group(
            encoder=_group(layers=nn.ModuleList(_EncoderLayer() for _ in range(LAYERS))),
            decoder=_group(
                layers=nn.ModuleList(_DecoderLayer() for _ in range(LAYERS)),
                norm=nn.LayerNorm(WIDTH),
            ),
        )
        self.class_embed = nn.Linear(WIDTH, POSITIONS + 1)
        self.bbox_embed = _group(
            layers=nn.ModuleList(nn.Linear(WIDTH, n) for n in (WIDTH, WIDTH, 4))
        )

    def encode_image(self, pixels: Tensor) -> list[Tensor]:
        """Maps normalised (1, 3, height, width) to features and positions, each (cells, WIDTH)."""
        grid = self.input_proj(self.backbone[0].body(pixels)[0])[0]
        return [grid.flatten(1).T.float(), _sine_positions(grid)]

    def decode(self, encoded_image: Sequence[Tensor], words: Tensor, bias: Tensor) -> Any:
        """Runs the transformer on the image and each caption. Returns (captions, QUERIES, WIDTH).

        `words` is (captions, tokens, WIDTH); `bias` is (captions, tokens), and -inf at padding.
        """
        (cells, pos_embed), (captions, tokens) = encoded_image, bias.shape
        memory = torch.cat([cells[:, None].expand(-1, captions, -1), words.transpose(0, 1)])
        pos_embed = nn.functional.pad(pos_embed, (0, 0, 0, tokens))[:, None]
        bias = nn.functional.pad(bias, (len(cells), 0))
        for layer in self.transformer.encoder.layers:
            memory = layer(memory, pos_embed, bias)
        queries, keys = self.query_embed.weight[:, None], memory + pos_embed
        hidden = queries.new_zeros(QUERIES, captions, WIDTH)
        for layer in self.transformer.decoder.layers:
            hidden = layer(hidden, queries, keys, memory, bias)
        return self.transformer.decoder.norm(hidden).transpose(0, 1)

    def heads(self, hidden: Tensor) -> tuple[Tensor, Tensor]:
        """Returns each box's corners in 0..1, and its probability for each caption position."""
        first, second, last = self.bbox_embed.layers
        boxes = last(second(first(hidden).relu()).relu()).sigmoid()
        return corners(boxes), self.class_embed(hidden).softmax(-1)[..., :POSITIONS]
