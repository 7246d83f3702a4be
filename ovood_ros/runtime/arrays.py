"""What the host does with a model's outputs, which are torch's tensors or a bundle's arrays."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from ovood_ros.detections import Floats

Array = Any
"""A tensor on the device, or a NumPy array."""


def on_host(array: Array) -> Floats:
    return np.asarray(array if isinstance(array, np.ndarray) else array.cpu())


def expanded_like(values: Floats, other: Array) -> Array:
    """`values` on the device of `other`, and repeated to its shape."""
    if isinstance(other, np.ndarray):
        return np.broadcast_to(values.astype(other.dtype), other.shape)
    return other.new_tensor(values).expand_as(other)


def alike(keys: Iterable[Hashable]) -> list[list[int]]:
    """Groups the indices of equal keys, in the order in which the keys first occur."""
    groups: dict[Hashable, list[int]] = {}
    for position, key in enumerate(keys):
        groups.setdefault(key, []).append(position)
    return list(groups.values())
