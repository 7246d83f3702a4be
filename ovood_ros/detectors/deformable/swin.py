"""The Swin backbone. Tokens stay in reading order; a table says which of them share a window."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import pad

from ovood_ros.detectors.deformable.layers import Mlp, Norm, attend
from ovood_ros.runtime.device import Runtime
from ovood_ros.runtime.kernels import add_norm, triton_usable
from ovood_ros.runtime.linear import Linear, linear_of

TILE = 64
"""The most tokens in a window that the fused kernel holds in registers."""
APART = -100.0
"""Added to the logit of two tokens that only the shift has brought into one window."""


@dataclass(frozen=True)
class BlockParts:
    """The layers of one Swin block, which transformers and timm hold under different names."""

    norms: tuple[nn.LayerNorm, nn.LayerNorm]
    qkv: Sequence[nn.Linear]
    out: nn.Linear
    bias: Tensor
    """(heads, area, area)"""
    mlp: Any
    shift: int


class Windows:
    def __init__(
        self, shape_hw: Sequence[int], side: int, shift: int, pad_first: bool, device: torch.device
    ) -> None:
        """transformers pads a map to whole windows and then shifts it; timm shifts it first."""
        (height, width), shifts = shape_hw, (-shift, -shift)
        grid = torch.arange(height * width).view(height, width)
        grid = grid if pad_first else grid.roll(shifts, (0, 1))
        grid = pad(grid, (0, -width % side, 0, -height % side), value=height * width)
        grid = grid.roll(shifts, (0, 1)) if pad_first else grid
        below, beyond = (torch.arange(size) >= size - shift for size in grid.shape)
        slots, regions = (
            x.unfold(0, side, side).unfold(1, side, side).reshape(-1, side * side).int().to(device)
            for x in (grid, 2 * below[:, None] + beyond)
        )
        self.slots, self.regions = slots, regions
        """(windows, area): each slot's token (one past the last for padding), and its region."""
        self.slot_of = slots.flatten().argsort()[: height * width]
        self.at_seam = regions.any(1).nonzero()[:, 0]


class _Block:
    def __init__(self, runtime: Runtime, parts: BlockParts) -> None:
        self.shift, self.side = parts.shift, round(parts.bias.shape[-1] ** 0.5)
        self._norms, self._dtype = parts.norms, runtime.dtype
        self._qkv, self._out = Linear(runtime, *parts.qkv), Linear(runtime, parts.out)
        self._mlp = Mlp(runtime, [parts.mlp.fc1, parts.mlp.fc2], "gelu")
        # Padding is zero after the norm, so its key and value are the layer's bias.
        self._padding = torch.cat([layer.bias for layer in parts.qkv]).to(runtime.dtype)
        spare = TILE - self.side**2
        self._fused = spare >= 0 and triton_usable(runtime.device)
        self._bias = parts.bias.to(runtime.dtype)
        if self._fused:
            self._bias = pad(pad(self._bias, (0, spare), value=-torch.inf), (0, 0, 0, spare))

    def __call__(self, x: Tensor, delta: Tensor | None, windows: Windows) -> tuple[Tensor, Tensor]:
        """Takes and returns the residual stream as two terms, which the next norm adds for free."""
        x, normed = add_norm(x, delta, self._norms[0], self._dtype)
        delta = self._out(self._attend(self._qkv(normed), windows))
        x, normed = add_norm(x, delta, self._norms[1], self._dtype)
        return x, self._mlp(normed)

    def _attend(self, qkv: Tensor, windows: Windows) -> Tensor:
        if self._fused:
            from ovood_ros.detectors.deformable.triton_kernels import fused_windows

            return fused_windows(
                qkv, self._padding, windows.slots, windows.regions, self._bias, APART
            )
        qkv = torch.cat([qkv, self._padding[None]]).index_select(0, windows.slots.flatten())
        qkv, heads = qkv.unflatten(0, windows.slots.shape), len(self._bias)
        q, k, v = qkv.chunk(3, dim=-1)
        mixed = attend(q, k, v, heads, self._bias[None])
        if self.shift:  # Only the few windows at the seam need a mask of their own.
            regions = windows.regions[windows.at_seam, None]
            mask = self._bias + APART * (regions[..., None] != regions[..., None, :]).to(qkv.dtype)
            q, k, v = qkv[windows.at_seam].chunk(3, dim=-1)
            mixed[windows.at_seam] = attend(q, k, v, heads, mask)
        return mixed.flatten(0, 1).index_select(0, windows.slot_of)


def _cells(grid: Tensor, side: int) -> Tensor:
    """(rows, columns, channels) to squares of `side`, each read column by column."""
    rows, columns = grid.shape[:2]
    if rows % side or columns % side:
        grid = pad(grid, (0, 0, 0, -columns % side, 0, -rows % side))
    return grid.unfold(1, side, side).unfold(0, side, side).movedim(2, -1).flatten(2)


class Swin:
    def __init__(
        self,
        runtime: Runtime,
        stem: tuple[nn.Conv2d, nn.LayerNorm],
        stages: Sequence[Sequence[BlockParts]],
        merges: Sequence[Any],
        out_norms: Sequence[nn.LayerNorm],
        pad_first: bool,
    ) -> None:
        """`out_norms` belong to the last stages, whose maps are the result."""
        patches, norm = stem
        self._dtype, self._patch_px = runtime.dtype, patches.stride[0]
        weight = patches.weight.permute(0, 3, 2, 1).flatten(1)
        self._stem = Linear(runtime, linear_of(weight, patches.bias))
        self._stem_norm = Norm(runtime.plain(), norm)
        self._stages = [[_Block(runtime, parts) for parts in stage] for stage in stages]
        self._merges = [(Norm(runtime, x.norm), Linear(runtime, x.reduction)) for x in merges]
        self._out_norms = [None] * (len(stages) - len(out_norms)) + list(out_norms)
        self._windows = cache(partial(Windows, pad_first=pad_first, device=runtime.device))

    def __call__(self, pixels: Tensor) -> list[Tensor]:
        """(3, height, width) to maps (rows, columns, channels). The stream stays in float32."""
        grid = self._stem_norm(self._stem(_cells(pixels.permute(1, 2, 0), self._patch_px)))
        maps = []
        for index, (blocks, out_norm) in enumerate(zip(self._stages, self._out_norms, strict=True)):
            if index:
                norm, reduce = self._merges[index - 1]
                grid = reduce(norm(_cells(grid, 2))).float()
            x, delta = grid.flatten(0, 1), None
            for block in blocks:
                x, delta = block(x, delta, self._windows(grid.shape[:2], block.side, block.shift))
            if out_norm is None:
                x = x if delta is None else x + delta
            else:
                x, normed = add_norm(x, delta, out_norm, self._dtype)
                maps.append(normed.view(grid.shape))
            grid = x.view(grid.shape)
        return maps
