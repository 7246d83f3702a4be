"""Fused operations: one Triton kernel where Triton can run, else the same in plain torch."""

import functools
import logging
import os
import shutil

import torch
from torch import Tensor, nn

logger = logging.getLogger(__name__)

CACHE_MANAGER = "ovood_ros.runtime.triton_cache:CheckedCache"


@functools.cache
def triton_usable(device: torch.device) -> bool:
    """Whether Triton can run. It needs a C compiler and Python's headers, which may be absent."""
    if device.type != "cuda" or torch.cuda.get_device_capability(device) < (7, 5):
        return False
    try:
        if not any(map(shutil.which, (os.environ.get("CC", "gcc"), "clang"))):
            raise RuntimeError("there is no C compiler")
        os.environ.setdefault("TRITON_CACHE_MANAGER", CACHE_MANAGER)
        from triton.runtime import driver

        driver.active.get_current_target()
    except Exception as error:  # An absent package, a failed build, no folder to write to.
        logger.info("Triton cannot run (%s); plain torch operations take its place", error)
        return False
    return True


def add_norm(
    x: Tensor, delta: Tensor | None, norm: nn.LayerNorm, dtype: torch.dtype, keep_sum: bool = True
) -> tuple[Tensor, Tensor]:
    """Returns `x + delta` in the type of `x`, and its layer norm in `dtype`.

    The norm is computed in float32, which must be the type of `norm`. `delta` has the shape of `x`.
    Without `keep_sum`, the first output must not be used.
    """
    if triton_usable(x.device):
        from ovood_ros.runtime.norm_kernel import launch

        return launch(x, delta, norm, dtype, keep_sum)
    total = x.float() if delta is None else x.float() + delta
    return total.to(x.dtype), norm(total).to(dtype)
