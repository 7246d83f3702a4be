"""Deformable sampling on the CPU in one loop, with nothing stored between its steps."""

import math
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ovood_ros.runtime.compiled import compiled


@cache
def _loop(depth: int) -> Any:
    """Compiled for one depth, so that the innermost loop becomes a few vector instructions."""

    def loop(values: Any, aims: Any, anchors: Any, table: Any, points: int, out: Any) -> None:
        heads, samples = values.shape[1], len(table) * points
        half, one = np.float32(0.5), np.float32(1)
        share = half / np.float32(points)
        weights, mixed = np.empty(samples, np.float32), np.empty(depth, np.float32)
        for query in range(len(aims)):
            aim, anchor = aims[query], anchors[query]
            for head in range(heads):
                first = (2 * heads + head) * samples
                top, total = aim[first], np.float32(0)
                for i in range(samples):
                    top = max(top, aim[first + i])
                for i in range(samples):
                    weights[i] = math.exp(aim[first + i] - top)
                    total += weights[i]
                for channel in range(depth):
                    mixed[channel] = 0
                for level in range(len(table)):
                    width, height, start = table[level, 0], table[level, 1], table[level, 2]
                    across, down = np.float32(width), np.float32(height)
                    step_x = anchor[2] * across * share if len(anchor) == 4 else one
                    step_y = anchor[3] * down * share if len(anchor) == 4 else one
                    for i in range(level * points, (level + 1) * points):
                        at = 2 * (head * samples + i)
                        x = anchor[0] * across + aim[at] * step_x - half
                        y = anchor[1] * down + aim[at + 1] * step_y - half
                        if not (-1 < x < width and -1 < y < height):  # NaN stops here too.
                            continue
                        left, upper = math.floor(x), math.floor(y)
                        dx, dy = x - np.float32(left), y - np.float32(upper)
                        x0, x1 = max(left, 0), min(left + 1, width - 1)
                        y0, y1 = max(upper, 0), min(upper + 1, height - 1)
                        wx0, wx1 = (one - dx) * (x0 == left), dx * (x1 > left)
                        wy0 = (one - dy) * (y0 == upper) * weights[i]
                        wy1 = dy * (y1 > upper) * weights[i]
                        a, b = values[start + y0 * width + x0], values[start + y0 * width + x1]
                        c, d = values[start + y1 * width + x0], values[start + y1 * width + x1]
                        for channel in range(depth):
                            above = wx0 * a[head, channel] + wx1 * b[head, channel]
                            below = wx0 * c[head, channel] + wx1 * d[head, channel]
                            mixed[channel] += wy0 * above + wy1 * below
                for channel in range(depth):
                    out[query, head, channel] = mixed[channel] / total

    return compiled(loop, fastmath={"contract", "arcp"})


def fused_sample(
    values: Tensor, aims: Tensor, anchors: Tensor, table: Tensor, points: int
) -> Tensor:
    """Threads of our own obey torch's limit, and keep a second OpenMP out of the process."""
    loop, threads = _loop(values.shape[-1]), torch.get_num_threads()
    out = torch.empty(*aims.shape[:2], *values.shape[2:])
    with ThreadPoolExecutor(threads) as pool:
        jobs = [
            pool.submit(loop, image.numpy(), a.numpy(), b.numpy(), table.numpy(), points, c.numpy())
            for image, *rows in zip(values.float(), aims.float(), anchors, out, strict=True)
            for a, b, c in zip(*(x.chunk(threads) for x in rows), strict=True)
        ]
    for job in jobs:
        job.result()
    return out.flatten(2)
