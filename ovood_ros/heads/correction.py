"""What `ovood fit` adds to a prompt: a change of the logit for boxes that resemble labelled ones.

It is a support vector machine with a Gaussian kernel, so a box that is unlike all of its examples
keeps its score exactly. It is NumPy, since it judges a frame's final candidates, on the host.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np
from pydantic import Field

from ovood_ros.detections import Floats
from ovood_ros.parameters import Parameters, Positive

_GEOMETRY = 4
"""The last columns of a descriptor: the logarithms of width and height, and the centre."""


class CorrectionParameters(Parameters):
    sign: Literal[-1, 1]
    """Whether it lowers or raises scores."""
    appearance_scale: Positive
    """The kernel's standard deviation in the detector's embedding, which has unit length."""
    size_scale: Positive
    """The same in the logarithm of a side of the box."""
    place_scale: Positive | None
    """The same in the box's centre, in shares of the frame. With None, the place does not count."""
    dead_zone: float = Field(ge=0)
    """Taken off the change, so that a faint resemblance changes nothing."""


def descriptors_of(embeddings: Floats, unit_xyxy: Floats) -> Floats:
    """(N, D + 4), from each box's embedding and its corners in shares of the frame."""
    low, high = unit_xyxy[:, :2], unit_xyxy[:, 2:]
    geometry = np.log((high - low).clip(1e-3)), (low + high) / 2
    return np.hstack([embeddings, *geometry], dtype=np.float32)


def similarity(some: Floats, others: Floats, p: CorrectionParameters) -> Floats:
    """(N, M) in 0..1: the kernel between two sets of descriptors."""
    scales = np.full(some.shape[1], p.appearance_scale, np.float32)
    scales[-_GEOMETRY:] = np.repeat([p.size_scale, p.place_scale or np.inf], 2)
    a, b = some / scales, others / scales
    squared = np.square(a).sum(1)[:, None] + np.square(b).sum(1) - 2 * a @ b.T
    return np.asarray(np.exp(-squared.clip(0) / 2))


@dataclass(frozen=True)
class Correction:
    support: Floats
    """(M, D + 4) descriptors."""
    weights: Floats
    """(M,) positive for a box that is to move, and negative for one that is to keep its score."""
    p: CorrectionParameters

    def __call__(self, descriptors: Floats) -> Floats:
        """(N,) what is added to each box's logit."""
        strength = similarity(descriptors, self.support, self.p) @ self.weights
        return np.asarray(self.p.sign * (strength - self.p.dead_zone).clip(0))

    def check(self, embedding_width: int) -> None:
        """For a correction that comes from a file."""
        if self.support.shape != (*self.weights.shape, embedding_width + _GEOMETRY):
            raise ValueError("a correction does not match its detector")
