# mypy: disable-error-code="no-untyped-def, untyped-decorator, misc"
"""Deformable sampling and window attention on CUDA, each in one kernel."""

import torch
import triton
import triton.language as tl
from torch import Tensor

QUERIES_PER_PROGRAM = 16


@triton.jit(do_not_specialize=["tokens", "queries"])
def _sample(
    values, offsets_logits, anchors, table, out, tokens, queries,
    HEADS: tl.constexpr, DEPTH: tl.constexpr, LEVELS: tl.constexpr, POINTS: tl.constexpr,
    ANCHOR: tl.constexpr, SPAN: tl.constexpr, BLOCK: tl.constexpr,
):  # fmt: skip
    head, image = tl.program_id(0) % HEADS, tl.program_id(1)
    query = tl.program_id(0) // HEADS * BLOCK + tl.arange(0, BLOCK)
    row = image * queries + tl.minimum(query, queries - 1)
    channel = head * DEPTH + tl.arange(0, DEPTH)[None, :]
    values += image * tokens * (HEADS * DEPTH) + channel
    offsets = offsets_logits + (row * 3 * HEADS + 2 * head) * (LEVELS * POINTS)
    logits = offsets_logits + (row * 3 * HEADS + 2 * HEADS + head) * (LEVELS * POINTS)
    centre_x, centre_y = tl.load(anchors + row * ANCHOR), tl.load(anchors + row * ANCHOR + 1)
    top = tl.max(tl.load(logits[:, None] + tl.arange(0, SPAN) % (LEVELS * POINTS)), 1)
    total = tl.zeros([BLOCK], tl.float32)
    mixed = tl.zeros([BLOCK, DEPTH], tl.float32)
    for level in range(LEVELS):
        width, height = tl.load(table + 3 * level), tl.load(table + 3 * level + 1)
        start = tl.load(table + 3 * level + 2)
        for point in tl.static_range(POINTS):
            at = level * POINTS + point
            x, y = tl.split(tl.load(offsets[:, None] + 2 * at + tl.arange(0, 2)).to(tl.float32))
            if ANCHOR == 4:
                x *= tl.load(anchors + row * 4 + 2) * width * (0.5 / POINTS)
                y *= tl.load(anchors + row * 4 + 3) * height * (0.5 / POINTS)
            x += centre_x * width - 0.5
            y += centre_y * height - 0.5
            weight = tl.exp(tl.load(logits + at).to(tl.float32) - top)
            total += weight
            sampled = tl.zeros([BLOCK, DEPTH], values.dtype.element_ty)
            for corner in tl.static_range(4):
                column, line = tl.floor(x) + corner % 2, tl.floor(y) + corner // 2
                inside = (column >= 0) & (column < width) & (line >= 0) & (line < height)
                token = start + line.to(tl.int32) * width + column.to(tl.int32)
                value = tl.load(values + token[:, None] * (HEADS * DEPTH), inside[:, None], 0.0)
                share = (1 - tl.abs(x - column)) * (1 - tl.abs(y - line))
                sampled += share.to(value.dtype)[:, None] * value
            mixed += weight[:, None] * sampled.to(tl.float32)
    out += row[:, None] * (HEADS * DEPTH) + channel
    tl.store(out, mixed / total[:, None], query[:, None] < queries)


def fused_sample(
    values: Tensor, offsets_logits: Tensor, anchors: Tensor, table: Tensor, points: int
) -> Tensor:
    images, tokens, heads, depth = values.shape
    queries = offsets_logits.shape[1]
    out = values.new_empty(images, queries, heads * depth)
    _sample[triton.cdiv(queries, QUERIES_PER_PROGRAM) * heads, images](
        *(values, offsets_logits, anchors, table, out, tokens, queries),
        *(heads, depth, len(table), points, anchors.shape[-1]),
        *(triton.next_power_of_2(len(table) * points), QUERIES_PER_PROGRAM),
        num_warps=2,
    )
    return out


@triton.jit(do_not_specialize=["tokens", "heads"])
def _windows(
    qkv, padding, slots, regions, bias, out, tokens, heads, apart,
    AREA: tl.constexpr, DEPTH: tl.constexpr, BLOCK: tl.constexpr, PRECISION: tl.constexpr,
):  # fmt: skip
    window, head = tl.program_id(0) // heads, tl.program_id(0) % heads
    slot, width = tl.arange(0, BLOCK), heads * DEPTH
    used = slot < AREA
    token = tl.load(slots + window * AREA + slot, used, other=tokens)[:, None]
    region = tl.load(regions + window * AREA + slot, used, other=0)
    channel = head * DEPTH + tl.arange(0, DEPTH)[None, :]
    real, at = token < tokens, qkv + token * 3 * width + channel
    q = tl.load(at, real, other=0.0)
    k = tl.where(real, tl.load(at + width, real), tl.load(padding + width + channel))
    v = tl.where(real, tl.load(at + 2 * width, real), tl.load(padding + 2 * width + channel))
    scores = tl.dot(q, tl.trans(k), input_precision=PRECISION) * DEPTH**-0.5
    scores += tl.load(bias + (head * BLOCK + slot[:, None]) * BLOCK + slot[None, :])
    scores += tl.where(region[:, None] == region[None, :], 0.0, apart)
    weights = tl.exp(scores - tl.max(scores, 1)[:, None])
    mixed = tl.dot(weights.to(v.dtype), v, input_precision=PRECISION) / tl.sum(weights, 1)[:, None]
    tl.store(out + token * width + channel, mixed, real)


def fused_windows(
    qkv: Tensor, padding: Tensor, slots: Tensor, regions: Tensor, bias: Tensor, apart: float
) -> Tensor:
    """`bias` is (heads, side, side): a power of two, filled up with minus infinity."""
    (tokens, width), heads = qkv.shape, len(bias)
    out = qkv.new_empty(tokens, width // 3)
    _windows[(len(slots) * heads,)](
        *(qkv, padding, slots, regions, bias, out, tokens, heads, apart),
        *(slots.shape[1], width // 3 // heads, bias.shape[-1]),
        "ieee" if qkv.dtype == torch.float32 else "tf32",
    )
    return out
