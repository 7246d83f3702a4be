"""Work on many tokens, cut into blocks on a CPU.

A block's intermediate results stay in the cache. Whole, they can also be so large that the
allocator maps them anew on each call, at a page fault for every 4 kB.
"""

from collections.abc import Callable

import torch
from torch import Tensor

ROWS = 1280


def in_blocks(function: Callable[..., Tensor], *inputs: Tensor, rows: int = 0) -> Tensor:
    """Applies `function` to inputs of (..., tokens, width). It must treat each token by itself."""
    tokens, rows = inputs[0].shape[-2], rows or ROWS
    if not inputs[0].is_cpu or tokens <= rows:
        return function(*inputs)
    blocks = (x.tensor_split(-(-tokens // rows), dim=-2) for x in inputs)
    return torch.cat(list(map(function, *blocks)), dim=-2)
