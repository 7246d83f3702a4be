"""Loops compiled by numba, which needs no C compiler."""

from collections.abc import Callable
from typing import Any

import numba


def compiled(loop: Callable[..., Any], **options: Any) -> Any:
    """Kept on disk for the next start, if numba finds a folder that it may write to."""
    try:
        return numba.njit(loop, cache=True, nogil=True, error_model="numpy", **options)
    except RuntimeError:
        return numba.njit(loop, nogil=True, error_model="numpy", **options)
